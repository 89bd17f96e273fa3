"""The numeric columns of a label file or a sheet, with the headings and titles above them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from attriscope.datamodules.encoding import TextFile
from attriscope.datamodules.pulse.cells import (
    MISSING,
    Cells,
    are_values,
    holds_clock,
    is_value,
    is_word,
    matching,
    to_numbers,
)
from attriscope.datamodules.tables import (
    ONE_COLUMN,
    SEPARATORS,
    WORKBOOKS,
    Dialect,
    find_separator,
    read_cells,
    read_sheets,
)
from attriscope.errors import InputError

LARGEST_FILE = 100_000_000  # Bytes, unpacked: an hour at 1000 Hz fits.
FEWEST_VALUES = 16
SAMPLE = 200  # Lines that decide the layout.
BLOCK = 1 << 20  # Characters.
ROWS = pa.list_(pa.string())
REMEDY = "Give a table with one pulse sample a line, and its time if you have it"
PADDING = " \t\"'\x1a\ufeff"
# In "0,5 1,25" and "0,5;1" the commas are decimal, but not in "0, 5".
DECIMAL_COMMAS = re.compile(
    r"^(?!.*(\D,|,\D)).*(\d,\d+([eE][-+]\d+)? +\S|\d +[-+]?\d+,\d+$)"
    r"|\d *[\t;|] *[-+−]?\d"
)
DECIMAL_LINE = r"(?m)^([-+−]?\d+(?:\.\d{3})*),\d+(?:[eE][-+]?\d+)?\s*$"
TWO_NAMES = r"(?m)^(?=[^,\n]*[^\W\d])[^,\n]*,\S[^,\n]*\n\s*[-+−]?[\d.]+,\d"
# As pandas and the csv module write an empty cell in a table of one column.
EMPTY_CELLS = re.compile(r'(?m)^(""\n)+(?P<number>"?[-+.\d])?')
UNIT = re.compile(
    r"(?i)[\[(].*[\])]|[munkμ]?(s|v|g|hz|ohms?|ω|pa)|sec(ond)?s?|min(ute)?s?|millis\w*|msecs?|bpm|%"
    r"|a\.?u\.?|counts?|m?volts?|ticks|no_units|none|(un)?cal|raw|unix|[hmsf:.]{5,}|-*"
)
_plain = partial(unicodedata.normalize, "NFKC")


class Column(NamedTuple):
    number: int  # From 1.
    headings: list[str]  # Its name, and any units below that.
    values: np.ndarray
    is_clock: bool  # Written as times of day.

    @property
    def name(self) -> str:
        return " ".join(self.headings)


class LabelTable(NamedTuple):
    columns: list[Column]
    titles: list[str]  # The lines above the numbers.
    corner: str  # The first number, as it was written.
    sheet: str  # Empty for a text file.


def read_tables(path: Path) -> list[LabelTable]:
    """A text file's table, or those of a workbook's sheets. None of them is empty."""
    sheets: Iterable[tuple[str, Iterable[pa.Array]]]
    if path.suffix.lower() in WORKBOOKS:
        sheets = (
            (name, [pa.array([list(map(_plain, row)) for row in rows], ROWS)])
            for name, rows in read_sheets(path).items()
        )
    else:
        sheets = [("", _file_blocks(path))]
    tables = [table for name, blocks in sheets if (table := _table(blocks, name, path))]
    pa.default_memory_pool().release_unused()
    if not tables:
        raise too_few(path)
    return tables


def too_few(path: Path) -> InputError:
    return InputError(path, f"holds fewer than {FEWEST_VALUES} numbers in a column", REMEDY)


def _file_blocks(path: Path) -> Iterator[pa.Array]:
    """Of rows, a line each. Arrow splits them, since an hour of pulse has millions of cells."""
    file = TextFile(path)
    if file.size > LARGEST_FILE:
        cause = f"is over the limit of {LARGEST_FILE // 10**6} MB for a label file"
        raise InputError(path, cause, "Keep only the time and pulse columns")
    dialect = _dialect(_plain(file.read(BLOCK)))
    with file.open() as text:
        while block := _plain(text.read(BLOCK) + text.readline()):
            if dialect.separator == ONE_COLUMN and '""' in block:
                block = EMPTY_CELLS.sub(_as_missing, block)
            lines = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").flatten()
            if '"' in block or dialect.separator == " ":
                # A stray quotation mark must join no lines.
                whole = (s.replace('"', "") if s.count('"') % 2 else s for s in lines.to_pylist())
                yield pa.array(read_cells(whole, dialect), ROWS)
            else:
                yield pc.split_pattern(lines, dialect.separator)


def _as_missing(found: re.Match[str]) -> str:
    """Above a number, they are samples that keep its place in time."""
    return found[0].replace('""', "NaN") if found["number"] else found[0]


def _dialect(start: str) -> Dialect:
    """By the lines of numbers, less their decimal commas."""
    written = [line.strip(" ") for line in start.split("\n") if re.search(r"\d", line)]
    sample = [line[:2000] for line in written[:: len(written) // SAMPLE + 1]]
    if 0 < len(sample) < FEWEST_VALUES <= len(re.findall(r"\d+", max(sample, key=len))):
        sample = [max(sample, key=len)]
    lines = [re.sub(r'"[^"]*"', "0", line) for line in sample]
    lines = [line.replace(",", ".") if DECIMAL_COMMAS.search(line) else line for line in lines]
    usual = [one for one in f"{SEPARATORS} " if sum(one in s for s in lines) > 0.6 * len(lines)]
    if usual == [","] and _is_one_decimal_column(sample, start):
        usual = []
    # Beside another separator, a space is padding or part of a date.
    marks = [one for one in usual if one != " "] or usual or ONE_COLUMN
    return Dialect(find_separator("\n".join(lines), marks))


def _is_one_decimal_column(sample: list[str], start: str) -> bool:
    """Is 12,5 one number? Not under a header of two names, nor if the 12 is a rising time."""
    wholes = re.findall(DECIMAL_LINE, "\n".join(sample))
    if len(wholes) < 0.8 * sum("," in line for line in sample) or re.search(TWO_NAMES, start):
        return False
    numbers = to_numbers(pa.chunked_array([wholes], pa.string()))
    return bool(np.sum(np.diff(numbers) < 0) > 1) or len(set(wholes)) < 4


def _filled_rows(blocks: Iterable[pa.Array]) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Lists of cells, a sample each, and the line of each from 1."""
    rows = pa.chunked_array(list(blocks), ROWS)
    filled = ~matching(pc.binary_join(rows, ""), f"[{PADDING},;|]*")
    rows = rows if filled.all() else rows.filter(filled)
    if len(rows) < FEWEST_VALUES:  # One signal a line, as in UBFC-rPPG.
        signals = [row for row in rows.to_pylist() if sum(map(bool, row)) >= FEWEST_VALUES]
        if signals:
            samples = pa.array(list(zip_longest(*signals, fillvalue="")), ROWS)
            return pa.chunked_array([samples]), np.arange(1, len(samples) + 1)
    return rows, np.flatnonzero(filled) + 1


def _column(rows: pa.ChunkedArray, index: int) -> Cells:
    """Empty where a row ends before it."""
    blocks = []
    for block in rows.chunks:
        offsets = block.offsets.to_numpy()
        places = offsets[:-1] + index
        cells = block.values.take(pa.array(places, mask=places >= offsets[1:]))
        blocks.append(pc.utf8_trim(cells.fill_null(""), PADDING))
    return pa.chunked_array(blocks, pa.string())


def _table(blocks: Iterable[pa.Array], sheet: str, path: Path) -> LabelTable | None:
    """None if it holds next to no numbers, as a sheet of notes does. A bad sample is refused."""
    rows, lines = _filled_rows(blocks)
    numeric = _numeric_columns(rows)
    columns = [_column(rows, index) for index in numeric]
    filled, worded = np.zeros((2, len(rows)), bool)
    for cells in columns:
        values = are_values(cells)
        others = cells.filter(~values)
        worded[~values] |= ~matching(others, MISSING)
        # A line of dashes under the header is a rule, or says that there are no units.
        values[~values] = ~matching(others, "-*")
        filled |= values
    is_data = filled & ~worded
    if is_data.sum() < 3:
        return None

    def cells_at(row: int) -> list[str]:
        return [cells[row].as_py() for cells in columns]

    first = _first_sample([cells_at(row) for row in range(min(len(rows), SAMPLE))], is_data)
    end = len(rows) - int(is_data[::-1].argmax())
    titles = [cells_at(row) for row in range(max(0, first - SAMPLE), first)]
    for row in map(int, first + np.flatnonzero(worded[first:end])):
        if cells_at(row) not in titles and not rows[row].as_py()[0].strip(PADDING).startswith("#"):
            word = next((cell for cell in cells_at(row) if is_word(cell)), "")
            cause = f"line {lines[row]} has {word[:40]!r} where a number belongs"
            raise InputError(path, cause, "Correct that value, or write NaN")
    body = [cells[first:end] for cells in columns]
    if worded[first:end].any():
        body = [cells.filter(~worded[first:end]) for cells in body]
    headings = _headings(rows[max(0, first - SAMPLE) : first].to_pylist(), rows[first], numeric)
    return LabelTable(
        [
            Column(index + 1, own, to_numbers(cells), holds_clock(cells))
            for index, own, cells in zip(numeric, headings, body, strict=True)
        ],
        [",".join(row) for row in rows[: min(first, SAMPLE)].to_pylist()],
        cells_at(first)[0],
        sheet,
    )


def _numeric_columns(rows: pa.ChunkedArray) -> list[int]:
    sample = [rows[index].as_py() for index in range(0, len(rows), max(1, len(rows) // SAMPLE))]
    cells = [(index, cell.strip(PADDING)) for row in sample for index, cell in enumerate(row)]
    values = Counter(index for index, cell in cells if is_value(cell))
    words = Counter(index for index, cell in cells if is_word(cell))
    return sorted(i for i, count in values.items() if count > max(words[i], len(sample) / 20))


def _first_sample(top: list[list[str]], is_data: np.ndarray) -> int:
    """Past any titles, which may hold a few numbers of their own."""
    headers = [row for row, cells in enumerate(top) if len(cells) > 1 and all(map(is_word, cells))]
    above = max((row for row in headers if is_data[:row].sum() < FEWEST_VALUES), default=0)
    above = above if is_data[above:].sum() >= FEWEST_VALUES else 0
    first = above + int(is_data[above:].argmax())
    may_be_sample = 1 < first < len(top) and not any(
        ":" in one and is_word(one) for one in top[first - 1]
    )
    if may_be_sample and any(map(is_value, top[first - 1])):
        first -= all(map(is_word, top[first - 2]))  # Under a header, it is a bad sample.
    return first


def _headings(above: list[list[str]], first: pa.ListScalar, numeric: list[int]) -> list[list[str]]:
    """The last full line above the numbers that is no line of units, and those below it."""
    rows: list[list[str]] = []
    for written in reversed(above):
        cells = [cell.strip(PADDING) for cell in written]
        if cells[0] == "#":  # NumPy's mark stands apart where spaces separate.
            cells.pop(0)
        elif numeric[0] == 0 and 1 < len(cells) == len(first) - 1 == numeric[-1] and not rows:
            cells.insert(0, "")  # R gives its row numbers no heading.
        row = [cells[index].lstrip("# ") if index < len(cells) else "" for index in numeric]
        units = [bool(UNIT.fullmatch(cell)) for cell in row]
        if all(units) or (len(row) > 1 and not rows and 2 * sum(units) >= len(row) and all(row)):
            rows.insert(0, row)
        elif sum(map(bool, row)) >= max(1, len(row) - 1):
            is_header = not rows or not any(map(is_value, row))
            rows[:0] = [row] * is_header
            break
    return [[row[place] for row in rows if row[place].strip("-")] for place in range(len(numeric))]
