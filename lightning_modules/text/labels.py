"""Matching the data's labels, and the user's choice, to a model's classes."""

from collections.abc import Collection, Sequence

import numpy as np

from attriscope.datamodules.text.labels import class_name
from attriscope.errors import InputError


def class_names(own: list[str], given: Sequence[str]) -> list[str]:
    """The user's names for a model's outputs, if there are any."""
    if given and len(set(given)) != len(own):
        cause = f"the model has {len(own)} outputs, and {len(set(given))} names are given"
        raise InputError("classes", cause, "Give one name for each, in the model's order")
    return list(given) or own


def match_labels(labels: Sequence[str], wanted: Collection[str]) -> dict[str, int]:
    """Each wanted label's class: all by name, in any case, or else all by index; or none.

    One at a time, the 1 of data labelled 1 and 2 would pass for the second class.
    """
    labels = [class_name(label) for label in labels]
    for names in (labels, [label.lower() for label in labels], map(str, range(len(labels)))):
        classes = {name: index for index, name in enumerate(names)}
        found = {label: classes.get(label, classes.get(label.lower(), -1)) for label in wanted}
        if -1 not in found.values():
            return found
    return {}


def require_label(labels: Sequence[str], wanted: str | int) -> int:
    name = class_name(str(wanted))
    if len(labels) == 1 and name == "1":  # A reranker's score stands for class 1 of two.
        return 0
    if not (found := match_labels(labels, [name])):
        remedy = f"Choose from {', '.join(labels)}"
        raise InputError("label", f"the model has no class {wanted!r}", remedy)
    return found[name]


def choose_label(
    labels: Sequence[str], wanted: str | int | None, is_question: bool, log_odds: np.ndarray
) -> int:
    """The wanted class; else class 1 of two for a question, and otherwise the predicted one."""
    if wanted is not None:
        return require_label(labels, wanted)
    return 1 if is_question and len(labels) == 2 else int(log_odds.argmax())
