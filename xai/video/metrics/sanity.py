"""Checks that explain again: with randomised weights, mirrored, or with noise."""

from collections.abc import Callable

import torch
from torch import Tensor

from attriscope.xai.declarations import Function
from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.statistics import spearman
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.maps import FLAT, Map, is_flat

NOISE = 0.01  # Of the clip's deviation: about half a grey level.
ALIKE = 0.5  # Maps with a higher rank correlation count as the same map.
SHUFFLE_SEED = 0  # Every clip meets the same randomised model.


def similarity(original: Tensor, other: Tensor) -> Score:
    if is_flat(original):
        return FLAT
    if is_flat(other):
        return Score(0.0, "the second map is flat")
    return Score(spearman(original.flatten(), other.flatten()).rho)


def randomised(case: ClipCase, explanation: Map, stage: str) -> Score:
    """Returns the rank correlation of the map with that of a model with shuffled weights.

    Adebayo et al. 2018, https://arxiv.org/abs/1810.03292
    """
    model = case.model.randomised(stage, SHUFFLE_SEED)
    if model is None:
        return Score(None, "this model has no levels; see randomised_all")
    shuffled = case.varied(stage, lambda: {"model": model})
    return similarity(explanation.map, shuffled.explain(explanation.method).map)


for _stage, _what in {
    "level3": "level 3 and the head",
    "level2": "levels 2 and 3 and the head",
    "level1": "all levels and the head",
    "all": "the whole model",
}.items():
    _info = MetricInfo(
        f"Randomised: {_what}",
        f"The map's rank correlation with the one made after shuffling the weights of {_what}. "
        "A map that stays the same does not depend on what was learned there.",
        higher_is_better=False,
        kind="check",
        threshold=ALIKE if _stage == "all" else None,
    )
    _traits = {"needs": ("weights",), "runs_model": True, "among": "checks"}
    VIDEO.metric(_info, f"randomised_{_stage}", {"stage": _stage}, **_traits)(randomised)


def _stability(title: str, change: str) -> Callable[[Function], Function]:
    meaning = f"The map's rank correlation with the one made for {change}."
    info = MetricInfo(title, meaning, higher_is_better=True, kind="check", threshold=ALIKE)
    return VIDEO.metric(info, runs_model=True, among="checks")


@_stability("Flip stability", "the mirrored clip, mirrored back")
def flip_stability(case: ClipCase, explanation: Map) -> Score:
    """Returns the rank correlation of the map with the mirrored clip's, mirrored back."""
    mirrored = case.varied("flip", lambda: case.showing(case.picture.flip(-1)))
    return similarity(explanation.map, mirrored.explain(explanation.method).map.flip(-1))


@_stability("Noise stability", "the clip with slight noise")
def noise_stability(case: ClipCase, explanation: Map) -> Score:
    """Returns the rank correlation of the map with that of the clip with slight noise."""

    def add_noise() -> dict[str, Tensor]:
        frames, generator = case.picture, torch.Generator().manual_seed(case.seed + 1)
        noise = torch.randn(frames.shape, generator=generator).to(frames)
        return case.showing(frames + NOISE * frames.std() * noise)

    noisy = case.varied("noise", add_noise)
    return similarity(explanation.map, noisy.explain(explanation.method).map)
