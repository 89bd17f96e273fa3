"""Scores against the known place and time of a rendered pulse."""

from collections.abc import Callable

import numpy as np
import torch.nn.functional as F
from scipy.stats import rankdata
from torch import Tensor

from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.video.case import Case
from attriscope.xai.video.maps import Explanation, is_flat, ranked_cells
from attriscope.xai.video.metrics.base import FLAT, Explain, Measured, Metric


def _planted_cells(shares: Tensor) -> np.ndarray:
    """Those at least half as full of the pulse as the fullest."""
    return (shares >= shares.max() / 2).flatten().numpy()


def mass(salience: Tensor, shares: Tensor) -> float:
    """`shares` is how much of each cell has the pulse, so a uniform map scores the area's share."""
    return float((salience * shares).sum())


def iou(salience: Tensor, shares: Tensor) -> float:
    planted = _planted_cells(shares)
    hits = planted[ranked_cells(salience)[: planted.sum()]].sum()
    return float(hits / (2 * planted.sum() - hits))


def rank(salience: Tensor, shares: Tensor) -> float:
    planted = _planted_cells(shares)
    inside, outside = planted.sum(), (~planted).sum()
    wins = rankdata(salience.flatten().numpy())[planted].sum() - inside * (inside + 1) / 2
    return float(wins / (inside * outside)) if outside else float("nan")


def _in_space(title: str, meaning: str, score: Callable[[Tensor, Tensor], float]) -> Metric:
    def measure(case: Case, explanation: Explanation, _: Explain) -> Measured:
        if case.planted_area is None or not case.planted_area.any():
            return Measured(Score(None, "no pulse was planted in this clip"))
        if is_flat(explanation.map):
            return Measured(FLAT)
        shares = F.adaptive_avg_pool2d(case.planted_area[None], len(explanation.map))[0]
        return Measured(Score(score(explanation.map, shares)))

    return Metric(MetricInfo(title, meaning, higher_is_better=True, average="mean"), measure)


def _time_mass(case: Case, explanation: Explanation, _: Explain) -> Measured | None:
    if case.planted_time is None or case.planted_time.min() > 0.5 or explanation.in_time is None:
        return None
    shares = F.adaptive_avg_pool1d(case.planted_time[None], len(explanation.in_time))[0]
    return Measured(Score(mass(explanation.in_time.sum((1, 2)), shares)))


PLANTED_MASS = _in_space(
    "Planted mass",
    "The share of the map that lies where the pulse was planted. That part's share of the "
    "picture is chance.",
    mass,
)
PLANTED_IOU = _in_space(
    "Planted IoU", "The overlap of the planted cells with as many of the map's top cells.", iou
)
PLANTED_RANK = _in_space(
    "Planted rank", "How often a planted cell outranks another cell. 0.5 is chance.", rank
)
PLANTED_TIME_MASS = Metric(
    MetricInfo(
        "Planted time",
        "Where the pulse was planted for only a stretch of time, the share of the map in that "
        "stretch. The controls, which are steady, show chance.",
        higher_is_better=True,
        average="mean",
    ),
    _time_mass,
)
