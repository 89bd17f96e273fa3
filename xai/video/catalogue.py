"""Where video methods and metrics are declared, and which of them run by default."""

from attriscope.xai.catalogue import Catalogue
from attriscope.xai.score import MetricInfo

PARTS = ("raw_pre", "rollout_pre", "flow_pre", "bi_perception", "bi_feedback")
VIDEO = Catalogue(
    "video",
    [f"attriscope.xai.video.{kind}" for kind in ("methods", "metrics", "inspections")],
    default_methods=[
        "timing_share",
        *("raw", "rollout", "flow", "beyond_intuition", "pulse_evidence", "pulse_gradient"),
        *("grad_cam", "gutek"),
        *PARTS,
        *("random", "centre"),
    ],
    default_metrics=["saco", "skin_coverage", "leakage", "cues", "regions"],
    method_sets={"audit": ["timing_share", "gutek"]},
    costs={
        "total": MetricInfo(
            "Total of the shares",
            "A check on the explanation itself: the signed shares should sum to 1.",
            higher_is_better=None,
            kind="cost",
        )
    },
    parts=PARTS,
    timeless=["pulse_evidence"],
    reserved=[
        *("model", "mask", "planted", "leakage", "cue", "cue_test", "cue_time"),
        *("waveform", "label", "face", "movie", "file", "loss"),
    ],
)
