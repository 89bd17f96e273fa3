"""The numeric columns of a text file, whatever its separator, titles and blank lines."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attriscope.datamodules.encoding import read_text
from attriscope.datamodules.pulse.cells import is_clock, is_missing, is_value, to_numbers
from attriscope.errors import InputError

LARGEST_FILE = 100_000_000  # Bytes: an hour at 1000 Hz fits.
FEWEST_VALUES = 16
SAMPLE = 200  # Lines that decide the layout.
REMEDY = "Give a table with one pulse sample a line, and its time if you have it"


class Column(NamedTuple):
    number: int  # From 1.
    name: str  # Empty without a header.
    values: np.ndarray
    is_clock: bool  # Written as times of day.


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_columns(path: Path) -> list[Column]:
    if path.is_file() and path.stat().st_size > LARGEST_FILE:
        cause = f"is over the limit of {LARGEST_FILE // 10**6} MB for a label file"
        raise InputError(path, cause, "Keep only the time and pulse columns")
    lines = {
        number: line
        for number, line in enumerate(unicodedata.normalize("NFKC", read_text(path)).split("\n"), 1)
        if line.strip(" \t,;|\"'\x1a\u00a0\ufeff")
    }
    separator = _separator(list(lines.values()))
    rows = [Row(number, _split(line, separator, path)) for number, line in lines.items()]
    if len(rows) < FEWEST_VALUES:  # One signal a line, as in UBFC-rPPG.
        signals = [row.cells for row in rows if len(row.cells) >= FEWEST_VALUES]
        turned = zip_longest(*signals, fillvalue="")
        rows = [Row(number, list(cells)) for number, cells in enumerate(turned, 1)]
    return _columns(rows, path)


def _sample(items: Sequence) -> Sequence:
    return items[:: max(1, len(items) // SAMPLE)]


def _separator(lines: list[str]) -> str:
    """A space stands for any white space, and an empty string for a single column."""
    if len(lines) < FEWEST_VALUES:
        lines = [max(lines, key=len, default="")[:10_000]]
    sample = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in _sample(lines)]

    def share(pattern: str) -> float:
        return sum(bool(re.search(pattern, line)) for line in sample) / len(sample)

    for separator in "\t;|":
        if share(re.escape(separator)) > 0.6:
            return separator
    # In "0,5 1,25" the commas are decimal, but not in "0, 5" or in "2024-01-01 10:00:00,5".
    if share(r"^[-+\d,eE]*\d +[-+\d][-+\d,eE ]*$") > 0.6 or share(",") <= 0.6:
        return " " if share(r"\S +\S") > 0.6 else ""
    return "" if _is_one_decimal_column(lines) else ","


def _is_one_decimal_column(lines: list[str]) -> bool:
    """Is 12,5 one number? Not under a header of two names, nor if the 12 is a rising time."""
    pattern = re.compile(r"\s*([-+−]?[\d.]+),\d+([eE][-+]?\d+)?\s*")
    with_comma = [line for line in _sample(lines) if "," in line]
    matches = [match for match in map(pattern.fullmatch, with_comma) if match]
    if len(matches) < 0.8 * len(with_comma):
        return False
    first = next(index for index, line in enumerate(lines) if pattern.fullmatch(line))
    if first and re.fullmatch(r"[^,]*[^\W\d][^,]*,\S[^,]*", lines[first - 1]):
        return False
    wholes = to_numbers([match[1] for match in matches])
    falls = sum(later < earlier for earlier, later in pairwise(wholes))
    dotted = any(re.search(r"\.(?!\d{3}$)", match[1]) for match in matches)
    return not dotted and (falls > 1 or len(set(wholes)) < 4)


def _split(line: str, separator: str, path: Path) -> list[str]:
    if not separator:
        cells = [line]
    elif '"' not in line:
        cells = line.split(None if separator == " " else separator)
    else:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(path, f"is not a table ({error})", REMEDY) from error
    return [cell.strip().strip("\"'\ufeff").strip() for cell in cells]


def _columns(rows: list[Row], path: Path) -> list[Column]:
    sample = _sample(rows)
    counts = Counter(i for row in sample for i, cell in enumerate(row.cells) if is_value(cell))
    words = Counter(i for row in sample for i, cell in enumerate(row.cells) if _is_word(cell))
    numeric = sorted(i for i, count in counts.items() if count > max(words[i], len(sample) / 20))

    def cells(row: Row) -> list[str]:
        return [row.cells[i] if i < len(row.cells) else "" for i in numeric]

    # A line of dashes under the header is a rule, or says that there are no units.
    is_data = [not any(map(_is_word, c)) and bool("".join(c).strip("-")) for c in map(cells, rows)]
    if sum(is_data) < FEWEST_VALUES:
        raise InputError(path, f"holds fewer than {FEWEST_VALUES} numbers in a column", REMEDY)
    first, end = is_data.index(True), len(rows) - is_data[::-1].index(True)
    if first > 1 and any(map(is_value, cells(rows[first - 1]))):
        first -= all(map(_is_word, cells(rows[first - 2])))  # Under a header, it is a bad sample.
    titles = [cells(row) for row in rows[:first]]
    body = []
    for row, usable in zip(rows[first:end], is_data[first:end], strict=True):
        word = next(filter(_is_word, cells(row)), "")
        if usable or not word:
            body.append(cells(row))
        elif cells(row) not in titles and not row.cells[0].startswith("#"):
            cause = f"line {row.line} has {word[:40]!r} where a number belongs"
            raise InputError(path, cause, "Correct that value, or write NaN")
    return [
        Column(index + 1, name, to_numbers(column), any(map(is_clock, column[:100])))
        for index, name, column in zip(
            numeric, _names(titles, len(numeric)), zip(*body, strict=True), strict=True
        )
    ]


def _is_word(cell: str) -> bool:
    return not (is_value(cell) or is_missing(cell))


def _names(titles: list[list[str]], width: int) -> list[str]:
    """The header is the last full line above the numbers, with a line of units joined to it."""
    full = [title for title in titles if sum(map(bool, title)) >= max(1, width - 1)]
    if len(full) > 1 and all(re.fullmatch(r"[\[(].*[\])]|.{0,2}|a\.u\.|sec", c) for c in full[-1]):
        return [f"{name} {unit}".strip() for name, unit in zip(*full[-2:], strict=True)]
    return [name.lstrip("# ") for name in full[-1]] if full else [""] * width
