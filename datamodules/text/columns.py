"""Which columns of a table hold the text, the question, the label and the id."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from attriscope.datamodules.text.examples import Reading
from attriscope.errors import InputError

# The first name of each kind wins over the others.
TEXT_NAMES = (
    "text", "review", "sentence", "content", "context", "passage", "document", "body", "comment",
    "message", "tweet", "texts", "reviews",
)  # fmt: skip
LABEL_NAMES = ("label", "labels", "class", "sentiment", "category", "target", "polarity")
PROSE_LENGTH = 12  # Characters, on average.
PROSE = re.compile(r"[^\W\d]\W*\s\W*[^\W\d]|[^\x00-\u0dff]{4}")  # Two words, or unspaced script.


class Columns(NamedTuple):
    text: str
    question: str | None
    label: str | None
    id: str | None


def normalise(name: str) -> str:
    return name.strip().casefold()


def choose_columns(rows: Sequence[dict[str, Any]], source: str, reading: Reading) -> Columns:
    """From the settings, else the names, else the first rows; never from among several."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    values = {
        name: [str(row[name]) for row in rows if row.get(name) not in (None, "")] for name in names
    }

    def named(*wanted: str) -> list[str]:
        best = [name for name in names if normalise(name) == normalise(wanted[0])]
        return best or [name for name in names if normalise(name) in wanted]

    def ask(kind: str, cause: str) -> InputError:
        choices = ", ".join(map(repr, names[:20]))
        return InputError(source, cause, f"Give --corpus.{kind}_column, one of {choices}")

    def given(kind: str) -> str | None:
        wanted = getattr(reading.settings, f"{kind}_column")
        if wanted is not None and not named(wanted):
            raise ask(kind, f"it has no column {wanted!r}")
        return None if wanted is None else named(wanted)[0]

    text, question, label = given("text"), given("question"), given("label")
    identifier = _only(named("id", "idx"))
    free = [name for name in names if name not in (text, question, label, identifier)]
    if text is None:
        worded = [name for name in free if any(map(str.isalpha, "".join(values[name])))]
        known = [name for name in named(*TEXT_NAMES) if name in free]
        others = [name for name in worded if normalise(name) not in LABEL_NAMES]
        prose = [name for name in others if _is_prose(values[name])]
        # `review` may hold stars, and `comment` a rare remark: then a column of prose comes first.
        fullest = max((len(values[name]) for name in prose), default=0)
        filled = [name for name in known if name in worded and 2 * len(values[name]) >= fullest]
        text = _only(filled or prose or known or others)
        if text is None:
            raise ask("text", "it is not clear which column holds the texts")
    free = [name for name in free if name != text]
    question = question or _only([name for name in named("question") if name in free])
    free = [name for name in free if name != question]
    if label is None:
        label = _only([name for name in named(*LABEL_NAMES) if name in free])
    if label is None and len(free) == 1 and 0 < len(set(values[free[0]])) <= len(rows) / 2:
        label = free[0]
    if label is None and reading.for_training:
        raise ask("label", "it is not clear which column holds the labels to learn")

    columns = Columns(text, question, label, identifier)
    used = ", ".join(f"{kind} from {name!r}" for kind, name in columns._asdict().items() if name)
    if len(names) > 1:
        reading.notes.append(f"{source}: {used}.")
    return columns


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None


def _is_prose(values: list[str]) -> bool:
    worded = fmean(bool(PROSE.search(value)) for value in values)
    return worded >= 0.5 and fmean(map(len, values)) >= PROSE_LENGTH
