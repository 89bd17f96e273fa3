"""How to call a scikit-learn model, or one like it, so that its best class is its own `predict`."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from attriscope.errors import InputError


def entry_point(model: Any, outputs: str) -> tuple[Callable[..., Any], str]:
    """What to call, and what that gives."""
    margins = getattr(model, "decision_function", None)
    # An SVC's probabilities are fitted apart from its margins, and often favour another class.
    is_svc = hasattr(_last_step(model), "decision_function_shape")
    wants_probabilities = outputs == "labels" or (outputs == "auto" and not is_svc)
    if hasattr(model, "predict_proba") and (margins is None or wants_probabilities):
        return lambda texts: _one_column_a_label(model.predict_proba(texts), model), outputs
    if margins is not None:
        return _votes(model) if is_svc else margins, "logits" if outputs == "logits" else "scores"
    if hasattr(model, "predict") and not callable(model):
        is_regressor = outputs == "auto" and not hasattr(model, "classes_")
        return model.predict, "scores" if is_regressor else outputs
    if not callable(model):
        raise InputError(
            "model",
            f"a {type(model).__name__} has no `predict_proba` or margins, and cannot be called",
            "Give a function from a list of texts to their probabilities",
        )
    return partial(model), outputs  # Bare, a torch module would become a part of ours.


def own_classes(model: Any) -> list[str]:
    """scikit-learn's `classes_`, or SetFit's `labels`."""
    classes = getattr(model, "classes_", None)
    if classes is None and hasattr(model, "predict_proba"):
        classes = getattr(model, "labels", None)
    if classes is None:
        return []
    return [str(index if np.ndim(one) else one) for index, one in enumerate(classes)]


def is_multilabel(model: Any) -> bool:
    by_setfit = getattr(model, "multi_target_strategy", None)
    return bool(by_setfit or getattr(_last_step(model), "multilabel_", False))


def _last_step(model: Any) -> Any:
    """The estimator at the end of any pipelines and searches."""
    if hasattr(model, "best_estimator_"):
        return _last_step(model.best_estimator_)
    return _last_step(model.steps[-1][1]) if hasattr(model, "named_steps") else model


def _votes(model: Any) -> Callable[[list[str]], np.ndarray]:
    """An SVC's margin for each class, where it may have been set to give one for each pair."""
    if len(model.classes_) == 2:
        return model.decision_function
    model = copy.deepcopy(model)
    (svc := _last_step(model)).decision_function_shape = "ovr"

    def margins(texts: list[str]) -> np.ndarray:
        found = model.decision_function(texts)  # Votes, and a confidence within a third of a vote.
        if not svc.break_ties:  # `predict` gives a tie in votes to the first class.
            rows, winners = np.arange(len(found)), found.round().argmax(1)
            found[rows, winners] = np.where(
                winners == found.argmax(1), found.max(1), found.max(1) + 1e-3
            )
        return found

    return margins


def _one_column_a_label(output: Any, model: Any) -> Any:
    """scikit-learn gives a list of [n, 2] where it has a classifier for each label."""
    classes = getattr(model, "classes_", [])
    if isinstance(output, list) and len(classes) and np.ndim(classes[0]):
        return np.stack([one[:, -1] for one in output], axis=1)
    return output
