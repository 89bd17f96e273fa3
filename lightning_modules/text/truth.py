"""A model's answer held against the data's label."""

from collections.abc import Mapping

import numpy as np

from attriscope.datamodules.text.examples import TextExample
from attriscope.lightning_modules.text.model import TextModel
from attriscope.xai.samples import TextSample
from attriscope.xai.score import MetricInfo

MODEL_METRICS = {
    "probability": MetricInfo("Probability", "Of the explained class.", None, "mean"),
    "score": MetricInfo("Score", "The explained output, on the model's own scale.", None, "mean"),
    "accuracy": MetricInfo(
        "Accuracy", "The share of labelled texts predicted right.", True, "mean"
    ),
    "error": MetricInfo("Absolute error", "From the text's true score.", False, "mean"),
    "f1": MetricInfo("F1", "Of the labels given to a text, against its true ones.", True, "mean"),
}


def model_metrics(model: TextModel) -> dict[str, MetricInfo]:
    """Those that its samples may have."""
    names = [model.scale, "accuracy", *{"score": ["error"], "labels": ["f1"]}.get(model.kind, [])]
    return {name: MODEL_METRICS[name] for name in names}


def true_labels(example: TextExample) -> list[str] | None:
    """None where the text is unlabelled."""
    return [example.label] if example.label else example.labels


def judge(
    sample: TextSample, model: TextModel, example: TextExample, classes: Mapping[str, int]
) -> dict[str, float]:
    """Set a sample's predicted and true labels, and give its marks where they can be compared."""
    log_odds, named = np.array(sample.log_odds), true_labels(example)
    best = int(log_odds.argmax())
    truth = {classes.get(name, -1) for name in named} if classes and named is not None else {-1}
    sample.predicted_label, sample.true_label = model.labels[best], " | ".join(named or ())
    if model.kind == "classes" and example.label in classes:
        sample.true_class = model.labels[classes[example.label]]
    elif model.kind == "score" and example.label in classes:
        sample.true_class = example.label
    chosen = {best}
    if model.kind == "labels":
        chosen = set(np.flatnonzero(log_odds > 0).tolist())
        sample.predicted_labels = [model.labels[index] for index in sorted(chosen)]
        sample.predicted_label, sample.true_labels = " | ".join(sample.predicted_labels), named
    elif model.kind == "score" and classes:  # A reranker, on pairs that match or do not.
        chosen = {int(log_odds[0] > 0)}
        sample.predicted_label = str(*chosen)
    elif model.kind == "score":
        value = example.target if len(log_odds) == 1 else None
        sample.predicted_label, sample.true_value = f"{log_odds[best]:.4g}", value
        return {} if value is None else {"error": abs(float(log_odds[0]) - value)}
    if -1 in truth:
        return {}
    marks = {"accuracy": float(chosen == truth)}
    if model.kind == "labels":
        both = len(chosen) + len(truth)
        marks["f1"] = 2 * len(chosen & truth) / both if both else 1.0
    return marks
