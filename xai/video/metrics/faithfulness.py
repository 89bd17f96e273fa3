"""Metrics that change the clip and watch the waveform."""

import torch
import torch.nn.functional as F

from attriscope.xai import faithfulness
from attriscope.xai.case import NoExplanation
from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.maps import Map
from attriscope.xai.video.timing import region_delays

FORECAST_SIDE = 4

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


@VIDEO.metric(
    MetricInfo(
        "Forecast",
        "Each of 16 regions is made a frame late. How well does the map foresee the waveform's "
        "delay? This is timing share's own finite form, so it favours that method.",
        higher_is_better=True,
    ),
    runs_model=True,
)
def forecast(case: ClipCase, explanation: Map) -> Score:
    """Returns Pearson's r between the regions' shares of the map and the delays that they cause."""
    size, count = case.picture.shape[-2:], FORECAST_SIDE**2
    masks = F.interpolate(torch.eye(count).view(1, count, FORECAST_SIDE, -1), size)[0]
    try:
        delays = case.work.once(
            "delays", lambda: region_delays(case, masks.bool().to(case.picture.device)).cpu()
        )
    except NoExplanation as reason:
        return Score(None, str(reason))
    by_pixel = F.interpolate(explanation.map[None, None], size, mode="area")[0, 0]
    return faithfulness.forecast_agreement((masks * by_pixel).sum((1, 2)), delays)
