"""Prints a workbook's sheets as JSON, or null if it is broken: `workbook_reader.py FILE BYTES`.

It runs as a process of its own, under a cap on memory. A small file can ask for any amount, by one
far cell or a much repeated one, and calamine then ends the process that it is in.
"""

import json
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def read(path: Path) -> dict[str, list[list[str]]] | None:
    try:
        with path.open("rb") as file:  # So that its content decides the format, not its suffix.
            book = CalamineWorkbook.from_filelike(file)
        return {
            one.name: _cells(book.get_sheet_by_name(one.name))
            for one in book.sheets_metadata
            if (one.typ, one.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        }
    except (CalamineError, OSError) as error:
        if "limit exceeded" in str(error):
            raise
        return None


def _cells(sheet: Any) -> list[list[str]]:
    """A cell that is merged down several rows belongs to each."""
    rows = [list(map(_spelled, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _spelled(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Windows has no such cap; a lower one may be set.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[2]),) * 2)
    print(json.dumps(read(Path(sys.argv[1]))))
