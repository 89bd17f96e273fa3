"""Metrics that change the clip and watch the waveform."""

from attriscope.xai import faithfulness
from attriscope.xai.score import MetricInfo
from attriscope.xai.video.catalogue import VIDEO

VIDEO.metric(
    MetricInfo(
        "SaCo",
        "Does hiding the cells that the map ranks higher change the waveform more? "
        "1 is always, 0 is chance, and -1 is the reverse.",
        higher_is_better=True,
    ),
    runs_model=True,
)(faithfulness.saco)
VIDEO.metric(
    MetricInfo(
        "Deletion",
        "How much of the waveform survives, as its mean correlation with the original, while "
        "cells are hidden from the most salient down. Lower is better.",
        higher_is_better=False,
    ),
    runs_model=True,
)(faithfulness.deletion)
VIDEO.metric(
    MetricInfo(
        "Insertion",
        "How much of the waveform returns, as its mean correlation with the original, while "
        "cells are shown from the most salient down.",
        higher_is_better=True,
    ),
    runs_model=True,
)(faithfulness.insertion)
