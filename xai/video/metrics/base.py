"""What a video metric is."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.video.case import Case
from attriscope.xai.video.maps import Explanation

Explain = Callable[[Case], Explanation]
FLAT = Score(None, "the map is flat")


class Measured(NamedTuple):
    score: Score
    curve: Tensor | None = None  # The values behind the score, which are saved.


class Metric(NamedTuple):
    info: MetricInfo
    # Takes the method too, for checks that explain again. None means that it does not apply.
    measure: Callable[[Case, Explanation, Explain], Measured | None]
    runs_model: bool = False
