"""Where the cells of a table are, for texts and pulse labels alike: dialects and workbooks."""

from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from attriscope.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LARGEST_WORKBOOK = 200_000_000  # Bytes. It is read whole.


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'
    escape: str = ""


def rank_dialects(sample: str, dialects: list[Dialect]) -> list[Dialect]:
    """The most consistent first, by CleverCSV's measure. Equals keep their order."""
    if len(dialects) < 2:
        return dialects
    from clevercsv import field_size_limit
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    sample = sample.replace("\0", "")
    theirs = {dialect: SimpleDialect(*dialect) for dialect in dialects}
    field_size_limit(max(field_size_limit(), len(sample) + 1))
    scores = ConsistencyDetector().compute_consistency_scores(sample, list(theirs.values()))
    return sorted(theirs, key=lambda dialect: -(scores[theirs[dialect]].Q or 0))


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The cells of each sheet that is in view and holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if path.stat().st_size > LARGEST_WORKBOOK:
            cause = f"is over the limit of {LARGEST_WORKBOOK // 10**6} MB for a workbook"
            raise InputError(path, cause, "Save it as CSV")
        with path.open("rb") as file:  # So that its content decides the format, not its suffix.
            book = CalamineWorkbook.from_filelike(file)
        sheets = {
            one.name: _cells(book.get_sheet_by_name(one.name))
            for one in book.sheets_metadata
            if (one.typ, one.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        }
    except (CalamineError, OSError) as error:
        cause = "is cut, locked by a password or no workbook"
        raise InputError(path, cause, "Copy it again, or save it as CSV") from error
    return {name: rows for name, rows in sheets.items() if any(map(any, rows))}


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
