"""The cells of a table, for texts and pulse labels alike. CleverCSV tells the separator."""

import csv
import json
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from attriscope.datamodules.encoding import MAX_LINE, TextFile
from attriscope.datamodules.unpacking import check_unpacked
from attriscope.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LARGEST_WORKBOOK = 500_000_000  # Bytes, unpacked. It is read whole.
SEPARATORS = "\t;|,"
ONE_COLUMN = "\x1f"  # A separator that no text holds.
QUOTINGS = {"double": ('"', ""), "backslash": ('"', "\\"), "single": ("'", ""), "none": ("", "")}
SAMPLE = 1_000_000  # Characters that decide the dialect.
Rows = list[list[str]]


class Dialect(NamedTuple):
    separator: str
    quoting: str = "double"


def find_separator(sample: str, candidates: Iterable[str]) -> str:
    """The first of those that give the most regular rows (van den Burg et al. 2019)."""
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    return max(candidates, key=lambda one: pattern_score(sample, SimpleDialect(one, '"', "")))


def read_cells(
    lines: Iterable[str], dialect: Dialect, strict: Path | None = None
) -> Iterator[list[str]]:
    """With `strict`, the lines' file, a misplaced quotation mark is refused."""
    csv.field_size_limit(MAX_LINE)
    quote, escape = QUOTINGS[dialect.quoting]
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        escapechar=escape or None,
        skipinitialspace=True,
        strict=bool(strict),
    )
    line = 0
    try:
        for cells in reader:
            line = reader.line_num
            yield cells
    except csv.Error as error:
        cause = f"the row at line {line + 1} has a quotation mark that is not closed or doubled"
        remedy = 'Write a quotation mark inside a quoted cell as "", as spreadsheets do'
        raise InputError(strict or "the table", cause, remedy) from error


def read_sheets(path: Path) -> dict[str, Rows]:
    """The cells of each sheet that is in view and holds anything."""
    broken = InputError(
        path, "is cut, locked by a password or no workbook", "Copy it again, or save it as CSV"
    )
    try:
        size = path.stat().st_size
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
    except (OSError, zipfile.BadZipFile) as error:
        raise broken from error
    check_unpacked(path, size, "Save it as CSV")
    if size > LARGEST_WORKBOOK:
        cause = f"it unpacks to over {LARGEST_WORKBOOK // 10**6} MB, the limit for a workbook"
        raise InputError(path, cause, "Save it as CSV")
    memory = 500_000_000 + 10 * size
    reader = [sys.executable, "-P", str(Path(__file__).with_name("workbook_reader.py"))]
    done = subprocess.run([*reader, str(path), str(memory)], capture_output=True, check=False)
    if done.returncode:
        cause = f"its cells fill over {memory / 1e6:,.0f} MB, the limit for a workbook of its size"
        raise InputError(path, cause, "Delete any cell far from the table, or save it as CSV")
    if (sheets := json.loads(done.stdout)) is None:
        raise broken
    return {name: rows for name, rows in sheets.items() if any(map(any, rows))}


def read_records(path: Path, key: str) -> list[dict[str, str]]:
    """A small table's rows below the first that has the cell `key`, by lower-case column name."""
    tables: Iterable[Iterable[list[str]]]
    if path.suffix.lower() in WORKBOOKS:
        tables = read_sheets(path).values()
    else:
        file = TextFile(path)
        sample = file.read(SAMPLE)
        header = next((line for line in sample.casefold().split("\n") if key in line), "")
        marks = [mark for mark in SEPARATORS if mark in header] or SEPARATORS
        tables = [read_cells(file.lines(), Dialect(find_separator(sample, marks)), path)]
    for table in tables:
        rows = ([cell.strip() for cell in row] for row in table)
        for row in rows:
            if key in (names := [cell.casefold() for cell in row]):
                return [
                    {
                        name: cell
                        for name, cell in zip(names, one + [""] * len(names), strict=False)
                        if name
                    }
                    for one in rows
                    if any(one) and one != row
                ]
    raise InputError(path, f"it has no column {key!r}", "Name the columns in a row above them")
