"""Where text methods and metrics are declared, and which of them run by default."""

from attriscope.xai.catalogue import Catalogue
from attriscope.xai.score import MetricInfo

TEXT = Catalogue(
    "text",
    [f"attriscope.xai.text.{kind}" for kind in ("methods", "metrics")],
    default_methods=["gutek", "adaptive", "random", "overlap", "longest"],
    default_metrics=["saco", "deletion"],
    costs={
        "calls": MetricInfo("Calls", "Texts sent through the model.", False, "mean", "cost"),
        "tokens": MetricInfo("Tokens", "Tokens sent through the model.", False, "mean", "cost"),
    },
    reserved=["model", "probability", "accuracy"],
)
