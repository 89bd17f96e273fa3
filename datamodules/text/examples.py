"""One text, whatever its source, and the record of how a source was read."""

import hashlib
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings

ANSWERABILITY = ["unanswerable", "answerable"]  # The labels of questions, by class.
MAX_CHARACTERS = 1_000_000  # Of one text: a long novel.
MAX_TEXTS = 5_000_000
LINE_BREAK = re.compile(r"\r\n?|<br\s*/?>", re.IGNORECASE)


class TextExample(NamedTuple):
    """Offsets are into `text`. The lists and the dictionary are never changed in place."""

    id: str
    group: str  # The article, or else the text itself. It stays the same in any file.
    text: str
    question: str = ""  # The first text of any pair.
    label: str = ""
    answer_starts: list[int] = []  # noqa: RUF012
    source: str = ""  # The data set's name.
    skipped: str = ""  # Why it cannot be used.
    is_question: bool = False  # Else `question` is a premise, a query or the like.
    labels: list[str] | None = None  # In place of `label`, where a text may have several.
    rationale: list[tuple[int, int]] = []  # noqa: RUF012  What the user marked as mattering.
    spans: list[tuple[int, int]] = []  # noqa: RUF012  The user's own segments.
    columns: dict[str, str] = {}  # noqa: RUF012  The rest of its row.

    @property
    def target(self) -> float | None:
        return as_number(self.label)


@dataclass
class ReadContext:
    """What every reader is given, and where it says what it did."""

    settings: CorpusSettings
    for_training: bool = False
    as_written: bool = False  # Texts keep their spacing, for a caller who gets offsets back.
    notes: list[str] = field(default_factory=list)  # Whatever was chosen or left out.
    skipped_inputs: dict[str, str] = field(default_factory=dict)  # File to reason.
    # What was doubtful but still usable, and whether a text or a file is counted.
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)
    declared_classes: set[str] = field(default_factory=set)  # Never missing values or lists.


def as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in label else None


def check_count(count: int, source: str | Path) -> None:
    if count > MAX_TEXTS:
        raise InputError(source, f"it has over {MAX_TEXTS:,} texts", "Split it into parts")


def plain_line_breaks(text: str) -> str:
    """The only change made to a text, so that every way of saving it gives the same spans."""
    return LINE_BREAK.sub("\n", text)


def original_offsets(text: str) -> list[int]:
    """For each offset into `plain_line_breaks(text)`, the one into `text`."""
    gone = {at for mark in LINE_BREAK.finditer(text) for at in range(mark.start() + 1, mark.end())}
    return [offset for offset in range(len(text) + 1) if offset not in gone]


def fingerprint(text: str) -> str:
    """A name for a text that does not depend on its file, its position or its spacing."""
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:16]


def plain_example(name: str, text: str, question: str = "", label: str = "") -> TextExample:
    """A text that belongs to no article."""
    text = plain_line_breaks(text).strip()
    skipped = "" if text else "the text is empty"
    return TextExample(name, fingerprint(text), text, question.strip(), label, skipped=skipped)
