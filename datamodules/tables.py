"""The cells of a table, for texts and pulse labels alike. CleverCSV tells the separator."""

import csv
import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Container, Iterable, Iterator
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
MAX_TITLE_ROWS = 20
MARK = re.compile(r'[\t;|,]|(?<=") (?=")')  # R sets its quoted cells apart by a space.
Rows = list[list[str]]


class Dialect(NamedTuple):
    separator: str
    quoting: str = "double"


def find_separator(sample: str, candidates: Iterable[str]) -> str:
    """The first of those that give the most regular rows (van den Burg et al. 2019)."""
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    return max(candidates, key=lambda one: pattern_score(sample, SimpleDialect(one, '"', "")))


def separator_of_header(sample: str, names: Container[str]) -> str:
    """Cells have commas of their own, so the marks of a line with one of these names come first."""
    headers = [
        line
        for line in sample.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
        if any(cell.strip().strip("\"'").casefold() in names for cell in MARK.split(line))
    ]
    marks = MARK.findall("\n".join(headers)) or MARK.findall(sample)
    return find_separator(sample, [one for one in f"{SEPARATORS} " if one in marks] or ",")


def read_cells(
    lines: Iterable[str], dialect: Dialect, strict: Path | None = None, advice: str = ""
) -> Iterator[list[str]]:
    """With `strict`, the lines' file, a misplaced quotation mark is refused, with any `advice`."""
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
        raise InputError(strict or "the table", cause, remedy + advice) from error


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
        dialect = Dialect(separator_of_header(file.read(SAMPLE), {key}))
        tables = [read_cells(file.lines(), dialect, path)]
    for table in tables:
        rows = ([cell.strip() for cell in row] for row in table)
        for row in rows:
            if key in (names := [cell.casefold() for cell in row]):
                below = (one + [""] * len(names) for one in rows if any(one) and one != row)
                return [{name: one[at] for at, name in enumerate(names) if name} for one in below]
    raise InputError(path, f"it has no column {key!r}", "Name the columns in a row above them")
