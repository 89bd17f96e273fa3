"""The text metrics by name, and how to read each."""

from collections.abc import Callable, Sequence

import numpy as np

from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.text.case import Case
from attriscope.xai.text.metrics import faithfulness, quackie

GOLD_METRICS: dict[str, tuple[Callable[[np.ndarray, Sequence[int]], Score], MetricInfo]] = {
    "iou": (
        quackie.iou,
        MetricInfo(
            "IoU",
            "How often, in percent, the top segment holds the answer. Tied segments share the hit.",
            True,
            "mean",
        ),
    ),
    "hpd": (
        quackie.hpd,
        MetricInfo(
            "HPD",
            "As the paper's tables compute it: IoU, but a miss scores 100 over the segment count.",
            True,
            "mean",
        ),
    ),
    "snr": (
        quackie.snr,
        MetricInfo(
            "SNR",
            "As the paper's tables compute it. It exists almost only for misses, so it says "
            "nothing of quality.",
            None,
            "mean",
        ),
    ),
    "hpd_rank": (
        quackie.hpd_rank,
        MetricInfo("HPD by rank", "100 over the rank of the answer's segment.", True, "mean"),
    ),
    "snr_scores": (
        quackie.snr_scores,
        MetricInfo(
            "SNR of scores",
            "The squared gap between the answer's segment and the others over their variance, "
            "times 100.",
            True,
        ),
    ),
}

REMOVAL_METRICS: dict[str, tuple[Callable[[Case, np.ndarray], Score], MetricInfo]] = {
    "saco": (
        faithfulness.saco,
        MetricInfo(
            "SaCo",
            "From -1 to 1: whether removing higher-scored segments lowers the probability more.",
            True,
        ),
    ),
    "deletion": (
        faithfulness.deletion,
        MetricInfo(
            "Deletion",
            "The mean probability while segments are removed from the highest score down.",
            False,
            "mean",
        ),
    ),
}

COSTS = {
    "calls": MetricInfo("Calls", "Texts sent through the model.", False, "mean", "cost"),
    "tokens": MetricInfo("Tokens", "Tokens sent through the model.", False, "mean", "cost"),
}

METRIC_INFO = {name: info for name, (_, info) in {**GOLD_METRICS, **REMOVAL_METRICS}.items()}
