"""The explanation scores as `torchmetrics.Metric`s, for a loop of your own.

`update` takes a batch: tensors whose first axis is the sample, or lists of a tensor a sample.
`compute` pools the samples as `summary.json` does, over all devices. A sample that has no score,
such as one with a flat map, is left out; with none left the result is NaN.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torchmetrics
from torch import Tensor
from torchmetrics.utilities import dim_zero_cat

from attriscope.errors import InputError
from attriscope.xai.faithfulness import area_under, forecast_agreement, salience_agreement
from attriscope.xai.text.metrics.quackie import hpd, iou
from attriscope.xai.video.maps import is_flat
from attriscope.xai.video.metrics.truth import coverage

__all__ = ["Deletion", "Forecast", "Insertion", "QuackieHPD", "QuackieIoU", "SaCo", "SkinCoverage"]

Batch = Tensor | Sequence[Tensor]


class _Pooled(torchmetrics.Metric):
    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    by_median = True
    same_shapes = True
    values: list[Tensor]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("values", default=[], dist_reduce_fx="cat")

    @abstractmethod
    def _score(self, *sample: Any) -> float | None: ...

    def update(self, *batches: Batch) -> None:
        scores = []
        for sample in zip(*batches, strict=True):
            shapes = [tuple(one.shape) for one in sample]
            if () in shapes or (self.same_shapes and len(set(shapes)) > 1):
                cause = f"a sample has the shapes {shapes}"
                raise InputError(type(self).__name__, cause, "Give batches, as its docstring shows")
            scores.append(self._score(*(one.detach().cpu().double() for one in sample)))
        kept = [torch.nan if one is None else one for one in scores]
        self.values.append(torch.tensor(kept, dtype=torch.float32, device=self.device))

    def compute(self) -> Tensor:
        values = dim_zero_cat(self.values if len(self.values) else [torch.tensor(torch.nan)])
        return values.nanquantile(0.5) if self.by_median else values.nanmean()


class SaCo(_Pooled):
    """The median SaCo, from each group's salience and the impact of masking it, both `[B, K]`.

    >>> SaCo()(torch.tensor([[3.0, 2.0, 1.0]]), torch.tensor([[0.9, 0.1, 0.4]]))
    tensor(0.5000)
    """

    def _score(self, *sample: Tensor) -> float | None:
        return salience_agreement(*(one.numpy() for one in sample)).value


class Forecast(_Pooled):
    """The median r between the foreseen and the measured effects of M changes, both `[B, M]`.

    >>> Forecast()(torch.tensor([[1.0, 2.0, 3.0]]), torch.tensor([[1.0, 3.0, 2.0]]))
    tensor(0.5000)
    """

    def _score(self, *sample: Tensor) -> float | None:
        return forecast_agreement(*(one.numpy() for one in sample)).value


class Insertion(_Pooled):
    """The median area under curves `[B, K + 1]`: the model's answer as groups are added.

    >>> Insertion()(torch.tensor([[0.0, 1.0, 1.0]]))
    tensor(0.7500)
    """

    def _score(self, *sample: Tensor) -> float | None:
        (curve,) = sample
        return area_under(curve.numpy()).value


class Deletion(Insertion):
    """The median area under curves `[B, K + 1]`: the model's answer as groups are removed.

    >>> Deletion()(torch.tensor([[1.0, 0.0, 0.0]]))
    tensor(0.2500)
    """

    higher_is_better = False


class SkinCoverage(_Pooled):
    """The median share of maps `[B, h, w]` that lies on skin masks `[B, H, W]`.

    >>> SkinCoverage()(torch.tensor([[[3.0, 1.0], [0.0, 0.0]]]), torch.eye(2)[None])
    tensor(0.7500)
    """

    same_shapes = False

    def _score(self, *sample: Tensor) -> float | None:
        salience, skin = sample
        return None if is_flat(salience) or not skin.any() else coverage(salience, skin)


class QuackieIoU(_Pooled):
    """The mean IoU in percent, from segments' scores and a mask of the gold ones, both `[B, n]`.

    >>> QuackieIoU()(torch.tensor([[0.1, 0.7, 0.7]]), torch.tensor([[0, 1, 0]]))
    tensor(50.)
    """

    by_median = False
    _against_gold = staticmethod(iou)

    def _score(self, *sample: Tensor) -> float | None:
        scores, gold = (one.numpy() for one in sample)
        places = np.flatnonzero(gold).tolist()
        return self._against_gold(scores, places).value if places else None


class QuackieHPD(QuackieIoU):
    """The mean HPD as the paper's tables compute it, from the same.

    >>> QuackieHPD()(torch.tensor([[0.9, 0.1, 0.2, 0.0]]), torch.tensor([[0, 1, 0, 0]]))
    tensor(25.)
    """

    _against_gold = staticmethod(hpd)
