"""The `corpus` section of the settings."""

from dataclasses import dataclass
from typing import Literal

from attriscope.errors import InputError

LabelKind = Literal["class", "multi", "number"]


@dataclass
class CorpusSettings:
    """How texts are read."""

    text_column: str | None = None
    """The column that holds the texts. Needed only where that is ambiguous."""
    label_column: str | None = None
    """The column of labels, or 0/1 columns as a,b,c; empty for none. By default like `label`."""
    question_column: str | None = None
    """The column with a question about each text. By default any `question`; empty for none."""
    subset: str | None = None
    """The configuration of a Hugging Face data set that has several."""
    split: str | None = None
    """The split of a Hugging Face data set. By default train, or a held-out one to evaluate."""
    held_out: float = 0.2
    """The share of texts, or of SQuAD articles, that training keeps back to measure accuracy."""
    pair_column: str | None = None
    """The column with the first text of a pair, where that is no question."""
    rationale_column: str | None = None
    """The column that marks what matters in each text: quotations from it, or offsets."""
    spans_column: str | None = None
    """The column with your own segments of each text: quotations from it, or offsets."""
    label_kind: Literal["auto", "class", "multi", "number"] = "auto"
    """One class a text, any number of labels a text, or a number to predict."""
    missing_labels: list[str] | None = None
    """The spellings of a missing label. By default NA, NaN, NULL and the like; [] for none."""
    sheet: str | None = None
    """The sheet of a workbook. By default the only one with texts."""
    encoding: str | None = None
    """The files' encoding, such as cp1252. Needed only where letters come out wrong."""
    separator: str | None = None
    """Between cells: one character, tab, space, or none for a text a line. By default detected."""
    quoting: Literal["double", "backslash", "single", "none"] | None = None
    """How a cell with quotation marks or separators in it is written. By default detected."""
    header: int | None = None
    """The row that names the columns, from 1, or 0 for none. By default detected."""

    def __post_init__(self) -> None:
        if not 0 <= self.held_out < 1:
            cause = f"{self.held_out} is no share"
            raise InputError("--corpus.held_out", cause, "Give 0 or more, and less than 1")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            cause = f"{self.encoding!r} is no encoding"
            raise InputError("--corpus.encoding", cause, "Give one such as cp1252") from error
        if self.separator not in (None, "tab", "space", "none") and (
            len(self.separator or "") != 1 or self.separator in ('"', "'", "\\", "\n", "\r")
        ):
            cause = f"{self.separator!r} is no separator"
            raise InputError("--corpus.separator", cause, "Give one character, tab, space or none")
        if (self.header or 0) < 0:
            cause = f"{self.header} is no row"
            raise InputError("--corpus.header", cause, "Count from 1, or give 0 for none")
        if self.question_column and self.pair_column:
            cause = "--corpus.question_column names the first text too"
            raise InputError("--corpus.pair_column", cause, "Give only one of them")
