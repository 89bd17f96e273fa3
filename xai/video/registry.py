"""The video methods and metrics, by name."""

from functools import partial
from typing import NamedTuple

from attriscope.xai.video.methods import controls
from attriscope.xai.video.methods.beyond_intuition import beyond_intuition, feedback, perception
from attriscope.xai.video.methods.flow import flow
from attriscope.xai.video.methods.gradient_rollout import gradient_rollout
from attriscope.xai.video.methods.gutek import gutek
from attriscope.xai.video.methods.pulse_correlation import pulse_correlation
from attriscope.xai.video.methods.pulse_evidence import pulse_evidence
from attriscope.xai.video.methods.pulse_gradient import pulse_gradient
from attriscope.xai.video.methods.raw import raw
from attriscope.xai.video.methods.rollout import rollout
from attriscope.xai.video.metrics import curves, planted, sanity
from attriscope.xai.video.metrics.base import Explain, Metric
from attriscope.xai.video.metrics.saco import SACO
from attriscope.xai.video.metrics.skin_coverage import SKIN_COVERAGE


class Method(NamedTuple):
    explain: Explain
    meaning: str
    needs_attention: bool = True
    array: str = ""  # Its name in a sample's arrays, where that differs.


METHODS = {
    "raw": Method(
        partial(raw, stage="refined"), "The attention that each cell receives.", array="raw_refined"
    ),
    "rollout": Method(
        partial(rollout, stage="refined"),
        "Attention multiplied through all six layers.",
        array="rollout_refined",
    ),
    "flow": Method(
        partial(flow, stage="refined"),
        "The most attention that can flow from each cell to the outputs.",
        array="flow_refined",
    ),
    "raw_pre": Method(partial(raw, stage="pre"), "Raw attention between regions, before top-k."),
    "rollout_pre": Method(partial(rollout, stage="pre"), "Rollout between regions, before top-k."),
    "flow_pre": Method(partial(flow, stage="pre"), "Flow between regions, before top-k."),
    "beyond_intuition": Method(
        beyond_intuition, "Value-weighted rollout (P) times the loss's integrated gradient (F)."
    ),
    "bi_perception": Method(perception, "Beyond Intuition's P alone."),
    "bi_feedback": Method(feedback, "Beyond Intuition's F alone."),
    "beyond_intuition_level1": Method(
        partial(beyond_intuition, level=1), "Beyond Intuition up to the end of level 1."
    ),
    "beyond_intuition_level2": Method(
        partial(beyond_intuition, level=2), "Beyond Intuition up to the end of level 2."
    ),
    "beyond_intuition_black": Method(
        partial(beyond_intuition, baseline="black"), "Beyond Intuition, starting from black."
    ),
    "beyond_intuition_noise": Method(
        partial(beyond_intuition, baseline="noise"), "Beyond Intuition, starting from noise."
    ),
    "gradient_rollout": Method(
        gradient_rollout, "Rollout of the attention that strengthens the pulse."
    ),
    "pulse_gradient": Method(
        pulse_gradient, "Where a change to the video would change the waveform most.", False
    ),
    "pulse_evidence": Method(
        pulse_evidence,
        "Where the video beats with the waveform and the model responds. It does not show when.",
        False,
    ),
    "pulse_correlation": Method(
        pulse_correlation, "Where the video beats with the waveform, whether used or not.", False
    ),
    "gutek": Method(gutek, "How much hiding each of 16 regions changes the waveform.", False),
    "random": Method(controls.random, "A control: random values.", False),
    "centre": Method(controls.centre, "A control: a fixed blob in the middle.", False),
}
CONTROLS = ["random", "centre"]
# The paper gives these only a skin coverage, so by default they cost no further passes.
SIDE_MAPS = ["raw_pre", "rollout_pre", "flow_pre", "bi_perception", "bi_feedback"]
DEFAULT_METHODS = [
    *("raw", "rollout", "flow", "beyond_intuition", "pulse_evidence", "pulse_gradient"),
    *SIDE_MAPS,
    *CONTROLS,
]

METRICS: dict[str, Metric] = {
    "saco": SACO,
    "skin_coverage": SKIN_COVERAGE,
    "deletion": curves.DELETION,
    "insertion": curves.INSERTION,
    "planted_mass": planted.PLANTED_MASS,
    "planted_iou": planted.PLANTED_IOU,
    "planted_rank": planted.PLANTED_RANK,
    "planted_time_mass": planted.PLANTED_TIME_MASS,
    "randomised_level3": sanity.randomised("level3", "level 3 and the head"),
    "randomised_level2": sanity.randomised("level2", "levels 2 and 3 and the head"),
    "randomised_level1": sanity.randomised("level1", "all levels and the head"),
    "randomised_all": sanity.randomised("all", "the whole model"),
    "flip_stability": sanity.FLIP_STABILITY,
    "noise_stability": sanity.NOISE_STABILITY,
}
LEAKAGE = "leakage"  # Asked for as a metric, but it describes the model and not a map.
DEFAULT_METRICS = ["saco", "skin_coverage", LEAKAGE]
METRIC_SETS = {
    "planted": [name for name in METRICS if name.startswith("planted")],
    "checks": [name for name, metric in METRICS.items() if metric.info.kind == "check"],
}
