"""SaCo for a waveform (Eq. 4 and 5)."""

from attriscope.xai.saco import saco
from attriscope.xai.score import MetricInfo
from attriscope.xai.video.case import Case
from attriscope.xai.video.maps import Explanation, is_flat, ranked_groups
from attriscope.xai.video.metrics.base import FLAT, Explain, Measured, Metric


def measure(case: Case, explanation: Explanation, _: Explain) -> Measured:
    if is_flat(explanation.map):
        return Measured(FLAT)
    groups = ranked_groups(explanation.map, case.settings.groups)
    impacts = case.impacts(groups)
    salience = [float(explanation.map[group].mean()) for group in groups]
    return Measured(saco(salience, impacts.numpy()), impacts)


SACO = Metric(
    MetricInfo(
        "SaCo",
        "Does hiding the cells that the map ranks higher change the waveform more? "
        "1 is always, 0 is chance, and -1 is the reverse.",
        higher_is_better=True,
    ),
    measure,
    runs_model=True,
)
