"""Metrics that need no gold segment: remove what a method ranks high, and watch the model."""

from attriscope.xai import faithfulness
from attriscope.xai.score import MetricInfo
from attriscope.xai.text.catalogue import TEXT

TEXT.metric(
    MetricInfo(
        "SaCo",
        "From -1 to 1: whether removing higher-scored segments lowers the probability more.",
        True,
    ),
    runs_model=True,
)(faithfulness.saco)
TEXT.metric(
    MetricInfo(
        "Deletion",
        "The mean probability while segments are removed from the highest score down.",
        False,
        "mean",
    ),
    runs_model=True,
)(faithfulness.deletion)
TEXT.metric(
    MetricInfo(
        "Insertion",
        "The mean probability while segments are added from the highest score down.",
        True,
        "mean",
    ),
    runs_model=True,
)(faithfulness.insertion)
