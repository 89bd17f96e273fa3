"""Checks that explain again: with randomised weights (Adebayo et al. 2018), flipped, with noise."""

import torch
from scipy.stats import spearmanr
from torch import Tensor

from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.video.case import Case
from attriscope.xai.video.maps import Explanation, is_flat
from attriscope.xai.video.metrics.base import FLAT, Explain, Measured, Metric

NOISE = 0.01  # Of the clip's deviation: about half a grey level.
ALIKE = 0.5  # Maps with a higher rank correlation count as the same map.
SHUFFLE_SEED = 0  # Every clip meets the same randomised model.


def similarity(original: Tensor, other: Tensor) -> Measured:
    if is_flat(original):
        return Measured(FLAT)
    if is_flat(other):
        return Measured(Score(0.0, "the second map is flat"))
    return Measured(Score(float(spearmanr(original.flatten(), other.flatten()).statistic)))


def randomised(stage: str, what: str) -> Metric:
    def measure(case: Case, explanation: Explanation, explain: Explain) -> Measured:
        model = case.model.randomised(stage, SHUFFLE_SEED)
        if model is None:
            return Measured(Score(None, "this model has no levels; see randomised_all"))
        return similarity(
            explanation.map, explain(case.varied(stage, lambda: {"model": model})).map
        )

    info = MetricInfo(
        f"Randomised: {what}",
        f"The map's rank correlation with the one made after shuffling the weights of {what}. "
        "A map that stays the same does not depend on what was learned there.",
        higher_is_better=False,
        kind="check",
        threshold=ALIKE if stage == "all" else None,
    )
    return Metric(info, measure, runs_model=True)


def _flipped(case: Case, explanation: Explanation, explain: Explain) -> Measured:
    mirrored = case.varied("flip", lambda: {"clip": case.clip.flip(-1)})
    return similarity(explanation.map, explain(mirrored).map.flip(-1))


def _noisy(case: Case, explanation: Explanation, explain: Explain) -> Measured:
    def add_noise() -> dict[str, Tensor]:
        noise = torch.randn(case.clip.shape, generator=torch.Generator().manual_seed(case.seed + 1))
        return {"clip": case.clip + NOISE * case.clip.std() * noise.to(case.clip)}

    return similarity(explanation.map, explain(case.varied("noise", add_noise)).map)


def _stability(title: str, change: str) -> MetricInfo:
    meaning = f"The map's rank correlation with the one made for {change}."
    return MetricInfo(title, meaning, higher_is_better=True, kind="check", threshold=ALIKE)


FLIP_STABILITY = Metric(
    _stability("Flip stability", "the mirrored clip, mirrored back"), _flipped, runs_model=True
)
NOISE_STABILITY = Metric(
    _stability("Noise stability", "the clip with slight noise"), _noisy, runs_model=True
)
