"""A model that returns only its answer's name or number, as a prompted language model does."""

from collections.abc import Collection, Sequence

import numpy as np

from attriscope.errors import InputError

Reply = np.ndarray | str | None  # For one input: a row of numbers, an answer's name, or nothing.
OTHER = "another answer"
AROUND_A_NAME = " .!。\"'`*“”‘’"


class NamedAnswers:
    """Turns replies into one-hot rows."""

    def __init__(self, labels: Sequence[str], by_index: bool = False, is_open: bool = False):
        """With `is_open`, the last label stands for every other answer."""
        self.labels, self.is_open = list(labels), is_open
        names = map(str, range(len(labels))) if by_index else labels
        self._columns = {_plain(name): column for column, name in enumerate(names)}
        if len(self._columns) < len(labels):
            cause = "two of them differ only in case, spaces or punctuation"
            raise InputError("classes", cause, "Give each answer once")
        self.unknown = 0  # Replies that were none of the labels.

    def row(self, reply: Reply) -> np.ndarray:
        """NaN for no answer, or one outside the labels."""
        name = _name(reply)
        column = self._columns.get(name)
        if column is None and name:
            self.unknown += 1
            column = len(self.labels) - 1 if self.is_open else None
        if column is None:
            return np.full(len(self.labels), np.nan)
        return (np.arange(len(self.labels)) == column).astype(float)


def named_answers(
    first: Sequence[Reply], given: Sequence[str], in_data: Collection[str]
) -> NamedAnswers | None:
    """From a model's first replies, the names that were given, and the data's labels.

    None where the replies are probabilities or scores. So are 0 and 1, for two classes.
    """
    replies = [one for one in first if one is not None]
    said = {_name(one) for one in replies} - {""}
    names = list(given) or sorted(in_data)
    known = {_plain(name) for name in names}
    if any(isinstance(one, str) for one in replies):
        if given and not said & known:
            cause = f"it answers {min(said, default='')[:60]!r}, and never {' or '.join(given)}"
            raise InputError("model", cause, "Let it return only one of those names for each text")
        if given or (len(known) == len(names) > 1 and said & known):
            return NamedAnswers(names)
        return NamedAnswers([*sorted(said - {OTHER}), OTHER], is_open=True)
    are_whole = all(np.size(one) == 1 and np.asarray(one).dtype.kind in "iu" for one in replies)
    if (
        not replies
        or not are_whole
        or (len(names) <= 2 and said <= {"0", "1"} and not said <= known)
    ):
        return None
    if len(names) > 1 and said <= known:
        return NamedAnswers(names)
    if len(given) > 2 and said <= set(map(str, range(len(given)))):
        return NamedAnswers(given, by_index=True)
    return None


def _name(reply: Reply) -> str:
    if isinstance(reply, np.ndarray):
        return f"{reply[0]:g}" if np.isfinite(reply[0]) else ""
    return _plain(reply or "")


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").split()).strip(AROUND_A_NAME).casefold()
