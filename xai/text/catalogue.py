"""Where text methods and metrics are declared, and which of them run by default."""

from attriscope.xai.catalogue import Catalogue
from attriscope.xai.score import MetricInfo

TEXT = Catalogue(
    "text",
    [f"attriscope.xai.text.{kind}" for kind in ("methods", "metrics")],
    default_methods=["presence", "surrogate", "gutek", "adaptive", "random", "overlap", "longest"],
    default_metrics=["forecast", "saco", "deletion", "token_f1", "auprc"],
    costs={
        "calls": MetricInfo("Calls", "Texts sent through the model.", False, "mean", "cost"),
        "tokens": MetricInfo("Tokens", "Tokens sent through the model.", False, "mean", "cost"),
        "completeness_gap": MetricInfo(
            "Completeness gap",
            "How far the scores' sum is from the model's change, on the scores' own scale.",
            False,
            "median",
            "cost",
        ),
    },
    reserved=["model", "probability", "accuracy", "score", "error", "f1"],
)
