"""CSV and TSV as spreadsheets and scripts save them, read as a stream."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from attriscope.datamodules.encoding import detect_encoding
from attriscope.datamodules.text.columns import LABEL_NAMES, TEXT_NAMES, normalise
from attriscope.datamodules.text.examples import Reading
from attriscope.datamodules.text.rows import ROWS_LOOKED_AT, BadRow, Row
from attriscope.errors import InputError

ONE_COLUMN = "\x1f"  # A separator that no text holds, for files whose commas are only commas.
SEPARATORS = ["\t", ";", ",", "|", ONE_COLUMN]
MAX_CELL = 16_000_000  # Characters. A cell this long is a quote that was never closed.
MAX_TITLE_ROWS = 20
MAX_NAME = 60  # Characters in a column's name.
COLUMN_NAME = re.compile(r"[^\W\d][^.!?。]{0,39}\??|Unnamed: \d+|#|")


def read_delimited(path: Path, reading: Reading) -> Iterator[Row]:
    csv.field_size_limit(MAX_CELL)
    table = _Table(path, reading)
    separator = max(SEPARATORS, key=table.fit)
    dialect = table.quoting(separator)
    first = list(islice(table.rows(**dialect), ROWS_LOOKED_AT))
    if not first:
        return
    start, names = table.header(first)
    if titles := start - bool(names):
        reading.notes.append(f"{path}: {titles} title row(s) above the table were left out.")
    if not names:
        names = [str(number + 1) for number in range(_usual_width(first))]
        reading.notes.append(f"{path}: no header was found, so the columns are numbered from 1.")
    elif len(names) == 1 and normalise(names[0]) not in table.known_names:
        reading.notes.append(f"{path}: the line {names[0]!r} was taken as the column's name.")
    keys = [
        name if name and name not in names[:place] else f"{name}({place + 1})"
        for place, name in enumerate(names)
    ]
    for cells in islice(table.rows(**dialect), start, None):
        if len(cells) > len(names):
            yield BadRow("the row has more cells than the header; a text may lack its quotes")
        elif cells != names:  # Files that were joined repeat their header.
            yield dict(zip(keys, cells, strict=False))


class _Table:
    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.notes = path, reading.notes
        self.encoding = detect_encoding(path)
        settings = reading.settings
        given = (settings.text_column, settings.label_column, settings.question_column)
        self.known_names = {*TEXT_NAMES, "question"} | {
            normalise(name) for name in given if name and not name.isdigit()
        }
        self.line = 0

    def rows(self, **dialect: Any) -> Iterator[list[str]]:
        """The rows that hold anything, less their trailing empty cells."""
        with self.path.open(encoding=self.encoding) as file:
            reader = csv.reader(file, skipinitialspace=True, **dialect)
            self.line = 1
            for row in reader:
                self.line = reader.line_num + 1
                cells = [cell.strip() for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield cells

    def fit(self, separator: str) -> tuple[bool, float, int]:
        """Best is a separator that shows a known column name, then one that gives even rows."""
        try:
            rows = list(islice(self.rows(delimiter=separator), ROWS_LOOKED_AT))
        except csv.Error:
            return False, 0, 0
        if not rows:
            return False, 0, 0
        named = self._named_header(rows)
        width = _usual_width(rows) if named is None else len(rows[named])
        even = sum(len(row) == width for row in rows) / len(rows)
        if width == 1:  # Any file is even as one column, so a real separator need not be quite.
            even = 0.75 if separator == ONE_COLUMN else 0
        elif named is None and self._only_punctuates(separator, rows):
            even = 0
        return named is not None, even + (named is not None and width > 1), width

    def _only_punctuates(self, separator: str, rows: list[list[str]]) -> bool:
        """A space always follows it, as in prose, and it sets no column of labels apart."""
        with self.path.open(encoding=self.encoding) as file:
            start = "".join(islice(file, ROWS_LOOKED_AT))
        has_labels = any(len(set(column)) <= len(rows) / 2 for column in zip(*rows, strict=False))
        return start.count(separator) == start.count(f"{separator} ") and not has_labels

    def quoting(self, separator: str) -> dict[str, Any]:
        """The first way of quoting under which the whole file parses, so that no row is lost."""
        ways: list[dict[str, Any]] = [{}, {"escapechar": "\\"}]
        if separator in ("\t", ONE_COLUMN):
            ways.append({"quoting": csv.QUOTE_NONE})
        failed_at = []
        for way in ways:
            dialect = {"delimiter": separator, "strict": True, **way}
            try:
                count = sum(1 for _ in self.rows(**dialect))
            except csv.Error:
                failed_at.append(self.line)
            else:
                if separator == "\t" and (lines := self._whole_rows_a_line()) > count:
                    self.notes.append(
                        f"{self.path}: quotation marks join its {lines:,} lines into {count:,} "
                        "rows. If each line is a row, save it with its texts quoted."
                    )
                return dialect
        raise InputError(
            self.path,
            f"the row at line {failed_at[0]} has a quotation mark that is not closed or doubled",
            'Write a quotation mark inside a quoted text as "", as spreadsheets do',
        )

    def _whole_rows_a_line(self) -> int:
        """How many lines there are if each is a whole row, whatever its quotation marks; else 0."""
        widths = Counter(map(len, self.rows(delimiter="\t", quoting=csv.QUOTE_NONE)))
        return widths.total() if len(widths) == 1 and 1 not in widths else 0

    def header(self, rows: list[list[str]]) -> tuple[int, list[str]]:
        """The index of the first row of data, and the columns' names if it has any."""
        if (named := self._named_header(rows)) is not None:
            return named + 1, rows[named]
        width = _usual_width(rows)
        start = next(index for index, row in enumerate(rows) if len(row) >= width)
        return (start + 1, rows[start]) if _looks_like_header(rows, start) else (start, [])

    def _named_header(self, rows: list[list[str]]) -> int | None:
        """The widest row near the top that names a column: a title can be "Reviews" too."""
        naming = [
            index
            for index, row in enumerate(rows[:MAX_TITLE_ROWS])
            if self._names_a_column(row) and not (index and _recurs(rows, index))
        ]
        if not naming:
            return None
        best = max(naming, key=lambda index: len(rows[index]))
        below = rows[best + 1 :]
        is_title = len(below) > 1 and len(rows[best]) < len(below[0]) == _usual_width(below)
        return best + 1 if is_title and _looks_like_header(rows, best + 1) else best

    def _names_a_column(self, row: list[str]) -> bool:
        known = self.known_names.union(LABEL_NAMES if len(row) > 1 else ())
        short = all(len(cell) <= MAX_NAME and len(cell.split()) <= 5 for cell in row)
        return short and not known.isdisjoint(map(normalise, row))


def _recurs(rows: list[list[str]], index: int) -> bool:
    """A label's value comes again in its column, and a column's name does not."""
    cells = {(place, cell) for place, cell in enumerate(rows[index]) if cell}
    others = (row for row in rows if row != rows[index] and len(row) == len(rows[index]))
    return any(not cells.isdisjoint(enumerate(row)) for row in others)


def _looks_like_header(rows: list[list[str]], index: int) -> bool:
    row = rows[index]
    if len(row) == 1:  # Two words are more likely the first text.
        return row[0].isascii() and row[0].isidentifier() and row not in rows[index + 1 :]
    short = all(COLUMN_NAME.fullmatch(cell) and len(cell.split()) <= 3 for cell in row)
    return short and not _recurs(rows, index)


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))
