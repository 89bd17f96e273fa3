"""Skin coverage (Eq. 6)."""

import torch.nn.functional as F
from torch import Tensor

from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.video.case import Case
from attriscope.xai.video.maps import Explanation, is_flat
from attriscope.xai.video.metrics.base import FLAT, Explain, Measured, Metric


def coverage(salience: Tensor, skin: Tensor) -> float:
    scaled = (salience - salience.min()) / (salience.max() - salience.min())
    heat = F.interpolate(scaled[None, None], skin.shape, mode="bicubic")[0, 0].clamp(0, 1)
    return float((heat * skin).sum() / heat.sum())


def measure(case: Case, explanation: Explanation, _: Explain) -> Measured:
    maps = explanation.map[None] if explanation.levels is None else explanation.levels
    if case.skin is None or not case.skin.any():
        return Measured(Score(None, "there is no skin mask, or it is empty"))
    if any(is_flat(one) for one in maps):
        return Measured(FLAT)
    return Measured(Score(sum(coverage(one, case.skin) for one in maps) / len(maps)))


SKIN_COVERAGE = Metric(
    MetricInfo(
        "Skin coverage",
        "The share of the map that lies on skin. The mask's share of the picture is chance.",
        higher_is_better=True,
    ),
    measure,
)
