"""Matching the data's labels, and the user's choice, to a model's classes."""

from collections.abc import Collection, Sequence

import numpy as np

from attriscope.errors import InputError


def match_labels(labels: Sequence[str], wanted: Collection[str]) -> dict[str, int]:
    """Each wanted label's class: all by name, in any case, or else all by index; or none.

    One at a time, the 1 of data labelled 1 and 2 would pass for the second class.
    """
    for names in (labels, [label.lower() for label in labels], map(str, range(len(labels)))):
        classes = {name: index for index, name in enumerate(names)}
        found = {label: classes.get(label, classes.get(label.lower(), -1)) for label in wanted}
        if -1 not in found.values():
            return found
    return {}


def require_label(labels: Sequence[str], wanted: str | int) -> int:
    if not (found := match_labels(labels, [str(wanted)])):
        remedy = f"Choose from {', '.join(labels)}"
        raise InputError("label", f"the model has no class {wanted!r}", remedy)
    return found[str(wanted)]


def choose_label(
    labels: Sequence[str], wanted: str | int | None, question: str, probabilities: np.ndarray
) -> int:
    """The wanted class; else class 1 of two for a question, and otherwise the predicted one."""
    if wanted is not None:
        return require_label(labels, wanted)
    return 1 if question and len(labels) == 2 else int(probabilities.argmax())
