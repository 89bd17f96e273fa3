"""Deletion and insertion curves (Petsiuk et al. 2018): groups are masked cumulatively."""

from functools import partial

import torch

from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.video.case import Case, standardise
from attriscope.xai.video.maps import Explanation, is_flat, ranked_groups
from attriscope.xai.video.metrics.base import FLAT, Explain, Measured, Metric


def measure(case: Case, explanation: Explanation, _: Explain, *, deleting: bool) -> Measured:
    if is_flat(explanation.map):
        return Measured(FLAT)
    groups = ranked_groups(explanation.map, case.settings.groups)
    top = torch.cat([torch.zeros_like(groups[:1]), groups]).cumsum(0).bool()
    waveforms = case.masked_waveforms(top if deleting else ~top)
    curve = (waveforms @ standardise(case.waveform) / (len(case.waveform) - 1)).cpu()
    return Measured(Score(float(torch.trapezoid(curve, dx=1 / len(groups)))), curve)


DELETION = Metric(
    MetricInfo(
        "Deletion",
        "How much of the waveform survives, as its mean correlation with the original, while "
        "cells are hidden from the most salient down. Lower is better.",
        higher_is_better=False,
    ),
    partial(measure, deleting=True),
    runs_model=True,
)
INSERTION = Metric(
    MetricInfo(
        "Insertion",
        "How much of the waveform returns, as its mean correlation with the original, while "
        "cells are shown from the most salient down.",
        higher_is_better=True,
    ),
    partial(measure, deleting=False),
    runs_model=True,
)
