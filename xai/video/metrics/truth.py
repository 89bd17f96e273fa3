"""Scores against what is known of a clip: its skin, or the place and time of a planted pulse."""

from collections.abc import Callable

import numpy as np
import torch.nn.functional as F
from scipy.stats import rankdata
from torch import Tensor

from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.maps import FLAT, Map, is_flat, ranked_cells


def coverage(salience: Tensor, skin: Tensor) -> float:
    """Eq. 6."""
    scaled = (salience - salience.min()) / (salience.max() - salience.min())
    heat = F.interpolate(scaled[None, None], skin.shape, mode="bicubic")[0, 0].clamp(0, 1)
    return float((heat * skin).sum() / heat.sum())


@VIDEO.metric(
    MetricInfo(
        "Skin coverage",
        "The share of the map that lies on skin. The mask's share of the picture is chance.",
        higher_is_better=True,
    )
)
def skin_coverage(case: ClipCase, explanation: Map) -> Score:
    """Returns the share of the map that lies on skin, from 0 to 1.

    Chen and Nordling 2026, https://arxiv.org/abs/2606.13839
    """
    maps = explanation.map[None] if explanation.levels is None else explanation.levels
    if case.skin is None or not case.skin.any():
        return Score(None, "there is no skin mask, or it is empty")
    if any(is_flat(one) for one in maps):
        return FLAT
    return Score(sum(coverage(one, case.skin) for one in maps) / len(maps))


def _planted_cells(shares: Tensor) -> np.ndarray:
    """Those at least half as full of the pulse as the fullest."""
    return (shares >= shares.max() / 2).flatten().numpy()


def mass(salience: Tensor, shares: Tensor) -> float:
    """Returns the map's share in the planted part. `shares` is each cell's part in it."""
    return float((salience * shares).sum())


def iou(salience: Tensor, shares: Tensor) -> float:
    """Returns the intersection over union of the planted cells and as many top cells."""
    planted = _planted_cells(shares)
    hits = planted[ranked_cells(salience)[: planted.sum()]].sum()
    return float(hits / (2 * planted.sum() - hits))


def rank(salience: Tensor, shares: Tensor) -> float:
    """Returns how often a planted cell outranks another: the area under the ROC curve."""
    planted = _planted_cells(shares)
    inside, outside = planted.sum(), (~planted).sum()
    wins = rankdata(salience.flatten().numpy())[planted].sum() - inside * (inside + 1) / 2
    return float(wins / (inside * outside)) if outside else float("nan")


def _in_space(case: ClipCase, explanation: Map, score: Callable[[Tensor, Tensor], float]) -> Score:
    if case.planted_area is None or not case.planted_area.any():
        return Score(None, "no pulse was planted in this clip")
    if is_flat(explanation.map):
        return FLAT
    shares = F.adaptive_avg_pool2d(case.planted_area[None], explanation.scores.shape)[0]
    return Score(score(explanation.map, shares))


for _score, _title, _meaning in (
    (
        mass,
        "Planted mass",
        "The share of the map that lies where the pulse was planted. That part's share of the "
        "picture is chance.",
    ),
    (iou, "Planted IoU", "The overlap of the planted cells with as many of the map's top cells."),
    (rank, "Planted rank", "How often a planted cell outranks another cell. 0.5 is chance."),
):
    VIDEO.metric(
        MetricInfo(_title, _meaning, higher_is_better=True, average="mean"),
        f"planted_{_score.__name__}",
        {"score": _score},
        among="planted",
    )(_in_space)


@VIDEO.metric(
    MetricInfo(
        "Planted time",
        "Where the pulse was planted for only a stretch of time, the share of the map in that "
        "stretch. The controls, which are steady, show chance.",
        higher_is_better=True,
        average="mean",
    ),
    among="planted",
)
def planted_time_mass(case: ClipCase, explanation: Map) -> Score | None:
    """Returns the map's share in the planted stretch of time; None for a pulse throughout."""
    if case.planted_time is None or case.planted_time.min() > 0.5 or explanation.in_time is None:
        return None
    shares = F.adaptive_avg_pool1d(case.planted_time[None], len(explanation.in_time))[0]
    return Score(mass(explanation.in_time.sum((1, 2)), shares))
