"""What an analysis hands to the report, the terminal, the files and W&B."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from markupsafe import Markup

from attriscope.report.findings import Finding

Cell = str | float | int | None


@dataclass
class Table:
    """Saved as `tables/<name>.csv` and logged to W&B as `tables/<name>`."""

    name: str
    caption: str
    columns: list[str]
    rows: list[list[Cell]]
    in_terminal: bool = False
    folded: bool = False  # The page shows only its caption until that is clicked.

    def without_empty_columns(self) -> "Table":
        kept = [
            index
            for index in range(len(self.columns))
            if any(row[index] not in (None, "") for row in self.rows)
        ]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)

    def numeric_columns(self) -> list[bool]:
        return [
            any(isinstance(row[index], int | float) for row in self.rows)
            for index in range(len(self.columns))
        ]


@dataclass
class Figure:
    """A file in `figures/`, logged to W&B as `figures/<its stem>`."""

    path: Path
    caption: str


# A plain string is a paragraph, and is escaped. Markup comes from an auto-escaping template.
Block = str | Markup | Table | Figure


@dataclass
class Section:
    """One with no blocks is left out."""

    title: str
    blocks: list[Block]


@dataclass
class Analysis:
    summary: dict[str, Any] = field(default_factory=dict)  # Flat keys, shared with W&B.
    sections: list[Section] = field(default_factory=list)
    attachments: list[Figure] = field(default_factory=list)  # For W&B, and not for the page.
    findings: list[Finding] = field(default_factory=list)

    def __add__(self, other: "Analysis") -> "Analysis":
        return Analysis(
            {**self.summary, **other.summary},
            [section for section in self.sections + other.sections if section.blocks],
            self.attachments + other.attachments,
            self.findings + other.findings,
        )

    def tables(self) -> list[Table]:
        return [one for part in self.sections for one in part.blocks if isinstance(one, Table)]

    def figures(self) -> list[Figure]:
        shown = [one for part in self.sections for one in part.blocks if isinstance(one, Figure)]
        return shown + self.attachments
