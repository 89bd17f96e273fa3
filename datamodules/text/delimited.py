"""Tables of texts as spreadsheets and scripts save them: finding the header, then streaming."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from attriscope.datamodules.encoding import TextFile
from attriscope.datamodules.tables import Dialect, rank_dialects, read_sheets
from attriscope.datamodules.text import examples
from attriscope.datamodules.text.columns import LABEL_NAMES, PAIR_NAMES, TEXT_NAMES, normalise
from attriscope.datamodules.text.examples import Intake, check_count
from attriscope.datamodules.text.rows import ROWS_LOOKED_AT, BadRow, Row
from attriscope.errors import InputError

ONE_COLUMN = "\x1f"  # A separator that no text holds, for files whose commas are only commas.
SEPARATORS = "\t;,|"
SAMPLE = 100_000  # Characters that decide the dialect.
MAX_CELL = 16_000_000  # Characters. A cell this long is a quote that was never closed.
MAX_TITLE_ROWS = 20
MAX_NAME = 60  # Characters in a column's name.
COLUMN_NAME = re.compile(r"[^\W\d][^.!?。]{0,39}\??|Unnamed: \d+|#|")
NOT_PROSE = re.compile(r'[,;]\S|\S *[\t|]|" "')
EVEN = 0.75  # Of a table's rows have the same number of cells.
ROW_NAME = re.compile(r"[\w.-]*\d[\w.-]*")
CODE_FENCE = re.compile(r"```\w*")  # Around a table that was copied from Markdown.
Rows = list[list[str]]


def read_delimited(file: TextFile, reading: Intake) -> Iterator[Row]:
    sample = _sample(file)
    dialect = _whole_dialect(file, _dialects(sample, _known_names(reading)), reading)
    with file.open() as lines:
        yield from _named_rows(_reader(lines, dialect), str(file.path), reading)


def is_table(file: TextFile, reading: Intake) -> bool:
    """Whether a file whose name does not say so has a header, or a column of labels."""
    sample, known = _sample(file), _known_names(reading)
    lines = list(filter(str.strip, sample.split("\n")))
    if len(lines) < 3 or sum(bool(NOT_PROSE.search(line)) for line in lines) <= len(lines) / 2:
        return False
    if (dialect := _dialects(sample, known)[0]).separator == ONE_COLUMN:
        return False
    rows = _first_rows(sample, dialect)
    header = _named_header(rows, known)
    return _has_labels(rows) if header is None else _evenness(rows[header + 1 :]) >= EVEN


def read_workbook(path: Path, reading: Intake) -> Iterator[Row]:
    sheets, known, wanted = read_sheets(path), _known_names(reading), reading.settings.sheet
    tops = {name: list(islice(_filled(rows), ROWS_LOOKED_AT)) for name, rows in sheets.items()}
    headed = [name for name, top in tops.items() if _named_header(top, known) is not None]
    found = [name for name in sheets if wanted and normalise(name) == normalise(wanted)]
    found = found if wanted else [name for name in headed if len(tops[name]) > 1] or list(sheets)
    if sheets and len(found) != 1:
        cause = f"it has no sheet {wanted!r}" if wanted else "several of its sheets may hold texts"
        raise InputError(path, cause, f"Give --corpus.sheet, one of {', '.join(map(repr, sheets))}")
    if len(sheets) > 1:
        reading.notes.append(f"{path}: of its {len(sheets)} sheets, {found[0]!r} was read.")
    return _named_rows(sheets[found[0]] if sheets else [], str(path), reading)


def _sample(file: TextFile) -> str:
    start = file.read(SAMPLE)
    whole_lines = start if len(start) < SAMPLE else start.rpartition("\n")[0] or start
    return "\n".join(whole_lines.split("\n")[: 2 * ROWS_LOOKED_AT])


def _dialects(sample: str, known: set[str]) -> list[Dialect]:
    """The ways of quoting, best first, for the best separator that makes a table of the sample."""
    spaced = " " if re.match(r'("[^"\n]*" )+"', sample) else ""  # As R writes a table.
    rows = {one: _first_rows(sample, Dialect(one)) for one in SEPARATORS + spaced + ONE_COLUMN}
    headers = {one: _named_header(rows[one], known) for one in rows}
    widths = {one: len(rows[one][at]) for one, at in headers.items() if at is not None}
    separators = [one for one, width in widths.items() if width > 1]
    if not separators and ONE_COLUMN not in widths:
        separators = [one for one in rows if _sets_columns_apart(one, sample, rows[one])]
    dialects = [
        Dialect(separator, *way)
        for separator in separators or ONE_COLUMN
        for way in [('"', ""), ('"', "\\"), *[("", "")] * (separator in ("\t", ONE_COLUMN))]
    ]
    if not separators:
        return dialects
    if '"' not in sample and re.search(r"(?m)^'|'$", sample):
        dialects += [Dialect(separator, "'") for separator in separators]
    shown = [one for one in dialects if one.escape in sample and (one.quote or '"' in sample)]
    best, *_ = ranked = rank_dialects(sample, shown)
    # Quoting as spreadsheets do it is believed wherever the whole file bears it out.
    first = best if best.quote == "'" else Dialect(best.separator)
    alike = [one for one in ranked + dialects if one.separator == best.separator]
    return list(dict.fromkeys([first, *alike]))


def _sets_columns_apart(separator: str, sample: str, rows: Rows) -> bool:
    """Prose has commas too: a space follows each, and they set no column of labels apart."""
    if not rows or _usual_width(rows) == 1 or _evenness(rows) < EVEN:
        return False
    return sample.count(separator) != sample.count(f"{separator} ") or _has_labels(rows)


def _whole_dialect(file: TextFile, dialects: list[Dialect], reading: Intake) -> Dialect:
    """The first under which the whole file parses, so that no row is lost."""
    failed_at = []
    for dialect in dialects:
        with file.open() as lines:
            reader, count, line = _reader(lines, dialect, strict=True), 0, 0
            try:
                for _ in islice(filter(any, reader), examples.MAX_TEXTS + 2 * MAX_TITLE_ROWS):
                    count, line = count + 1, reader.line_num
            except csv.Error:
                failed_at.append(line + 1)
                continue
        check_count(count - MAX_TITLE_ROWS, file.path)
        if dialect.separator == "\t" and line > count and (whole := _rows_a_line(file)) > count:
            reading.notes.append(
                f"{file.path}: quotation marks join its {whole:,} lines into {count:,} rows. "
                "If each line is a row, save it with its texts quoted."
            )
        return dialect
    raise InputError(
        file.path,
        f"the row at line {failed_at[0]} has a quotation mark that is not closed or doubled",
        'Write a quotation mark inside a quoted text as "", as spreadsheets do',
    )


def _rows_a_line(file: TextFile) -> int:
    """How many lines there are if each is a whole row, whatever its quotation marks; else 0."""
    with file.open() as lines:
        widths = Counter(map(len, _filled(_reader(lines, Dialect("\t", "")))))
    return widths.total() if len(widths) == 1 and 1 not in widths else 0


def _reader(lines: Iterable[str], dialect: Dialect, strict: bool = False) -> Any:
    csv.field_size_limit(MAX_CELL)
    return csv.reader(
        lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape or None,
        skipinitialspace=dialect.separator != " ",
        strict=strict,
    )


def _first_rows(sample: str, dialect: Dialect) -> Rows:
    rows = islice(_filled(_reader(io.StringIO(sample), dialect)), ROWS_LOOKED_AT)
    return [[cell.strip() for cell in row] for row in rows]


def _filled(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """The rows that hold anything, less their trailing empty cells."""
    for cells in rows:
        while cells and not cells[-1].strip(" \t\n\xa0\x1a"):
            cells.pop()
        if cells and not (len(cells) == 1 and CODE_FENCE.fullmatch(cells[0])):
            yield cells


def _named_rows(cells: Iterable[list[str]], source: str, reading: Intake) -> Iterator[Row]:
    rest, known = _filled(cells), _known_names(reading)
    if not (first := list(islice(rest, ROWS_LOOKED_AT))):
        return
    start, header = _header([[cell.strip() for cell in row] for row in first], known)
    if titles := start - bool(header):
        reading.notes.append(f"{source}: {titles} title row(s) above the table were left out.")
    names = [""] * _has_row_names(first[start:], len(header)) + header
    if not header:
        names = [str(number + 1) for number in range(_usual_width(first))]
        reading.notes.append(f"{source}: no header was found, so the columns are numbered from 1.")
    elif len(names) == 1 and normalise(names[0]) not in known:
        reading.notes.append(f"{source}: the line {names[0]!r} was taken as the column's name.")
    keys = [
        name if name and name not in names[:place] else f"{name}({place + 1})"
        for place, name in enumerate(names)
    ]
    for row in chain(first[start:], rest):
        if len(row) > len(names):
            yield BadRow("the row has more cells than the header; a text may lack its quotes")
        elif [cell.strip('\ufeff" ') for cell in row] != header:  # Joined files repeat it.
            yield dict(zip(keys, row, strict=False))


def _known_names(reading: Intake) -> set[str]:
    settings = reading.settings
    given = (settings.text_column, settings.label_column, settings.question_column)
    usual = {*TEXT_NAMES, "question", *(first for first, _ in PAIR_NAMES)} - {"anchor", "claim"}
    return usual | {normalise(name) for name in given if name and not name.isdigit()}


def _header(rows: Rows, known: set[str]) -> tuple[int, list[str]]:
    """The index of the first row of data, and the columns' names if it has any."""
    if (named := _named_header(rows, known)) is not None:
        return named + 1, rows[named]
    width = _usual_width(rows)
    start = next(index for index, row in enumerate(rows) if len(row) >= width)
    if _looks_like_header(rows, start):
        return start + 1, rows[start]
    is_short = start and _has_row_names(rows[start:], len(rows[start - 1]))
    if is_short and _looks_like_header(rows, start - 1):
        return start, rows[start - 1]
    # A title is no sentence: that is a text which lacks its label.
    return next((index for index in range(start) if rows[index][-1][-1:] in ".!?。"), start), []


def _named_header(rows: Rows, known: set[str]) -> int | None:
    """The widest row near the top that names a column: a title can be "Reviews" too."""
    naming = [
        index
        for index, row in enumerate(rows[:MAX_TITLE_ROWS])
        if _names_a_column(row, known) and not (index and _recurs(rows, index))
    ]
    if not naming:
        return None
    best = max(naming, key=lambda index: len(rows[index]))
    below = rows[best + 1 :]
    is_title = len(below) > 1 and len(rows[best]) < len(below[0]) == _usual_width(below)
    return best + 1 if is_title and _looks_like_header(rows, best + 1) else best


def _names_a_column(row: list[str], known: set[str]) -> bool:
    known = known.union(LABEL_NAMES if len(row) > 1 else ())
    short = all(len(cell) <= MAX_NAME and len(cell.split()) <= 5 for cell in row)
    return short and not known.isdisjoint(normalise(cell.strip("'")) for cell in row)


def _recurs(rows: Rows, index: int) -> bool:
    """A label's value comes again in its column, and a column's name does not."""
    cells = {(place, cell) for place, cell in enumerate(rows[index]) if cell}
    others = (row for row in rows if row != rows[index] and len(row) == len(rows[index]))
    return any(not cells.isdisjoint(enumerate(row)) for row in others)


def _looks_like_header(rows: Rows, index: int) -> bool:
    row = rows[index]
    if len(row) == 1:  # Two words are more likely the first text.
        return row[0].isascii() and row[0].isidentifier() and row not in rows[index + 1 :]
    short = all(COLUMN_NAME.fullmatch(cell) and len(cell.split()) <= 3 for cell in row)
    return short and not _recurs(rows, index)


def _has_row_names(rows: Rows, named: int) -> bool:
    """R begins each row with its name, and gives that column no heading."""
    names = [row[0] for row in rows]
    wider = bool(rows) and max(map(len, rows)) == _usual_width(rows) == named + 1
    return wider and len(set(names)) == len(names) and all(map(ROW_NAME.fullmatch, names))


def _has_labels(rows: Rows) -> bool:
    width = _usual_width(rows)
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    short = (cells for cells in columns if 0 < max(map(len, cells)) <= MAX_NAME)
    return any(len(set(cells)) <= len(cells) / 2 for cells in short)


def _evenness(rows: Rows) -> float:
    return max(Counter(map(len, rows)).values()) / len(rows) if rows else 0


def _usual_width(rows: Rows) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))
