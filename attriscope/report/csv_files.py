"""CSV files that a spreadsheet opens without running anything in them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from attriscope.files import atomic_path
from attriscope.report.blocks import Cell
from attriscope.runs.folder import RunFolder

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
RECORD_COLUMNS = ["sample", "group", "method", "metric", "value", "note"]


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        _write(file, columns, rows)


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    _write(text := io.StringIO(), columns, rows)
    return text.getvalue()


def _write(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_inert, columns))
    writer.writerows(map(_inert, row) for row in rows)


def record_rows(run: RunFolder) -> Iterable[list[Cell]]:
    return ([one.id, one.group, *record] for one in run.samples for record in one.records)


def from_csv(cell: str) -> str:
    """A text as it was before `write_csv` made it safe."""
    return cell[1:] if cell[:1] == "'" and _inert(cell[1:]) == cell else cell


def _inert(cell: Cell) -> Cell:
    """A leading apostrophe is how spreadsheets mark text that only looks like a formula."""
    if isinstance(cell, str):
        return f"'{cell}" if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell
    return cell if cell is None or math.isfinite(cell) else None
