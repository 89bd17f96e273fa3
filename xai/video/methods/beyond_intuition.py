"""Beyond Intuition (Chen et al. 2023): attention perception times reasoning feedback."""

from typing import Literal

import torch
from torch import Tensor

from attriscope.xai.attention import rollout
from attriscope.xai.video.case import Case, standardise
from attriscope.xai.video.maps import Explanation

Baseline = Literal["mean", "black", "noise"]
LAST_LEVEL = 3
NO_LABEL = "no label: the target is the model's own waveform"


def perception_matrix(case: Case, level: int) -> Tensor:
    """P: rollout up to the level's end, with each key weighted by the size of its value."""
    return case.work.once(
        ("perception", level),
        lambda: rollout(
            [one.value_weighted().refined(case.bins) for one in case.layers()[: 2 * level]]
        ),
    )


def feedback_matrix(case: Case, level: int, baseline: Baseline) -> Tensor:
    """F (Eq. 3): the loss's integrated gradient with respect to the level's last attention."""

    def integrate() -> Tensor:
        loss, steps = case.loss, case.settings.steps
        assert loss is not None
        target = standardise(case.waveform) if case.label is None else case.label
        gradients = case.attentive.gradients_on_path(
            case.clip, _start(case, baseline), steps, lambda y: loss(y, target), 2 * level - 1
        )
        return torch.as_tensor(sum(one.refined(case.bins) for one in gradients) / steps).relu()

    return case.work.once(("feedback", level, baseline), integrate)


def _start(case: Case, baseline: Baseline) -> Tensor:
    if baseline == "black":  # Normalising has lost true black; the darkest value stands for it.
        return case.clip.amin((0, 2, 3))[:, None, None]
    if baseline == "noise":
        noise = torch.randn(case.clip.shape, generator=torch.Generator().manual_seed(case.seed))
        return case.mean_colour + noise.to(case.clip) * case.clip.std((0, 2, 3))[:, None, None]
    return case.mean_colour


def _with_target_note(case: Case, matrix: Tensor) -> Explanation:
    return Explanation.of_columns(matrix, case.bins, NO_LABEL if case.label is None else "")


def beyond_intuition(
    case: Case, level: int = LAST_LEVEL, baseline: Baseline = "mean"
) -> Explanation:
    """Eq. 2: T = P ⊙ F."""
    product = perception_matrix(case, level) * feedback_matrix(case, level, baseline)
    return _with_target_note(case, product)


def perception(case: Case) -> Explanation:
    return Explanation.of_columns(perception_matrix(case, LAST_LEVEL), case.bins)


def feedback(case: Case) -> Explanation:
    return _with_target_note(case, feedback_matrix(case, LAST_LEVEL, "mean"))
