"""What an analysis hands to the report, the terminal, the files and W&B.

W&B and a private page get only what is declared `shareable`: its name, caption, titles, labels and
paragraphs hold no face, and no text, id, file, column or class name of the user's. A table or a
figure that does hold one may give, as `shareable`, another to go in its place. See `privacy.py`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from markupsafe import Markup

from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result

if TYPE_CHECKING:
    import matplotlib.figure

Cell = str | float | int | None
Canvas: TypeAlias = "matplotlib.figure.Figure"
BOUND = re.compile(r"[≤>] [\d.]+")
Chapter = Literal["model", "methods", "papers", "notes"]


@dataclass
class Table:
    """Saved as `tables/<name>.csv` and `.tex`, and logged to W&B as `tables/<name>`."""

    name: str
    caption: str
    columns: list[str]
    rows: list[list[Cell]]
    in_terminal: bool = False
    folded: bool = False  # The page shows only its caption until that is clicked.
    shareable: "bool | Table" = False  # Of its columns, numbers and methods' names then go,
    words: Sequence[str] = ()  # and these, whose wording is always our own.
    in_paper: Sequence[str] = ()  # The columns of its LaTeX, where that should not have them all.

    @classmethod
    def shared(
        cls, name: str, caption: str, columns: list[str], rows: list[list[Cell]], **fields: Any
    ) -> list["Table"]:
        """One that is declared shareable, without its empty columns; none if it has no rows."""
        table = cls(name, caption, columns, rows, shareable=True, **fields)
        return [table.without_empty_columns()] if rows else []

    def keeping(self, kept: list[int]) -> "Table":
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)

    def without_empty_columns(self) -> "Table":
        places = range(len(self.columns))
        return self.keeping([i for i in places if any(r[i] not in (None, "") for r in self.rows)])

    def numeric_columns(self) -> list[bool]:
        """A bound, such as "> 10", counts as a number."""
        return [
            any(
                isinstance(row[index], int | float) or BOUND.fullmatch(str(row[index]))
                for row in self.rows
            )
            for index in range(len(self.columns))
        ]


@dataclass
class Figure:
    """Not yet drawn. It is saved as `figures/<name>.*`, and logged as `figures/<name>`."""

    name: str
    caption: str
    draw: Callable[[Canvas], None]
    height: float = 2.4  # Inches. Every figure is as wide as a paper's column.
    shareable: "bool | Figure" = False
    film: Callable[[Path], None] | None = None  # Writes it in motion, as a GIF.


def figure(
    name: str, caption: str, height: float = 2.4, shareable: bool = False
) -> Callable[[Callable[[Canvas], None]], Figure]:
    """Make a `Figure` of the function that draws it.

    @figure("loss", "The loss by epoch.")
    def curve(canvas: Canvas) -> None:
        canvas.subplots().plot(losses)
    """
    return partial(Figure, name, caption, height=height, shareable=shareable)


# A plain string is a paragraph, and is escaped. Markup comes from an auto-escaping template.
Block = str | Markup | Table | Figure


@dataclass
class Section:
    """One with no blocks is left out."""

    title: str
    blocks: list[Block]
    chapter: Chapter = "methods"
    shareable: bool = False  # Its title and paragraphs. Tables and figures speak for themselves.


@dataclass
class Analysis:
    summary: dict[str, Any] = field(default_factory=dict)  # Flat keys, shared with W&B.
    sections: list[Section] = field(default_factory=list)
    attachments: list[Table | Figure] = field(default_factory=list)  # Saved, but not on the page.
    findings: list[Finding] = field(default_factory=list)
    tests: list[Result] = field(default_factory=list)  # Besides the audit's: slices.

    def __add__(self, other: "Analysis") -> "Analysis":
        return Analysis(
            {**self.summary, **other.summary},
            [section for section in self.sections + other.sections if section.blocks],
            self.attachments + other.attachments,
            self.findings + other.findings,
            self.tests + other.tests,
        )

    def tables(self) -> list[Table]:
        return [one for one in self._blocks() if isinstance(one, Table)]

    def figures(self) -> list[Figure]:
        return [one for one in self._blocks() if isinstance(one, Figure)]

    def _blocks(self) -> list[Block]:
        return [*(one for part in self.sections for one in part.blocks), *self.attachments]
