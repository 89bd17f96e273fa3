"""One text, whatever its source, and the record of how a source was read."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from attriscope.settings.text_data import CorpusSettings

ANSWERABILITY = ["unanswerable", "answerable"]  # The labels of questions, by class.
MAX_CHARACTERS = 1_000_000  # Of one text: a long novel.
LINE_BREAK = re.compile(r"\r\n?|<br\s*/?>", re.IGNORECASE)


class TextExample(NamedTuple):
    id: str
    group: str  # The article, or else the text itself. It stays the same in any file.
    text: str
    question: str = ""
    label: str = ""
    answer_starts: list[int] = []  # noqa: RUF012  Offsets into `text`; never changed in place.
    source: str = ""  # The data set's name.
    skipped: str = ""  # Why it cannot be used.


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


@dataclass
class Reading:
    settings: CorpusSettings
    for_training: bool = False
    notes: list[str] = field(default_factory=list)  # Whatever was chosen or left out.
    skipped_inputs: dict[str, str] = field(default_factory=dict)  # File to reason.
