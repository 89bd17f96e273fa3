"""Which row of a table of texts names its columns, and which rows above it are titles."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from attriscope.datamodules.tables import MAX_TITLE_ROWS, Rows
from attriscope.datamodules.text.columns import (
    LABEL_NAMES,
    PAIR_NAMES,
    ROWS_LOOKED_AT,
    TEXT_NAMES,
    normalise,
)
from attriscope.datamodules.text.examples import ReadContext
from attriscope.datamodules.text.rows import BadRow, Row
from attriscope.errors import InputError

MAX_NAME = 60  # Characters in a short name or a label.
ROW_NAME = re.compile(r"[\w.-]*\d[\w.-]*")
FIGURE = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*")  # A number, a date or a time.
CODE_FENCE = re.compile(r"```\w*")  # Around a table that was copied from Markdown.
ALSO_TITLES = {"reviews", "texts"}


def named_rows(cells: Iterable[list[str]], source: str, context: ReadContext) -> Iterator[Row]:
    rest = map(_trimmed, cells)
    above = list(islice(rest, context.settings.header or 0))
    first = [*above[-1:]]
    for row in rest:
        if row or (first and first[-1]):  # One empty row stands for many.
            first.append(row)
        if len(first) >= ROWS_LOOKED_AT:
            break
    if not (rows := top_rows(first)):
        return
    if context.settings.header is None:
        start, header = _header(rows, _set_apart(first), known_names(context), source)
        _note(source, start - bool(header), header, context)
    else:
        start, header = (1, rows[0]) if above and above[-1] else (0, [])
    names = [""] * _has_row_names(rows[start:], len(header)) + header
    names = names if header else [str(number + 1) for number in range(usual_width(rows))]
    keys = [
        name if name and name not in names[:place] else f"{name}({place + 1})"
        for place, name in enumerate(names)
    ]
    for row in islice(filter(None, chain(first, rest)), start, None):
        if len(row) > len(names):
            yield BadRow("the row has more cells than the header; a text may lack its quotes")
        elif [cell.strip('\ufeff" ') for cell in row] != header:  # Joined files repeat it.
            yield dict(zip(keys, row, strict=False))


def top_rows(cells: Iterable[list[str]]) -> Rows:
    """The first that hold anything."""
    rows = islice(filter(None, map(_trimmed, cells)), ROWS_LOOKED_AT)
    return [[cell.strip() for cell in row] for row in rows]


def known_names(context: ReadContext) -> set[str]:
    settings = context.settings
    given = (settings.text_column, settings.label_column, settings.question_column)
    usual = {*TEXT_NAMES, "question", *(first for first, _ in PAIR_NAMES)} - {"anchor", "claim"}
    return usual | {normalise(name) for name in given if name and not name.isdigit()}


def named_header(rows: Rows, known: set[str]) -> int | None:
    """The row near the top with the most of the usual names of columns."""
    ranks = {}
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        names = set(map(normalise, row)) & known.union(LABEL_NAMES if len(row) > 1 else ())
        # A long cell is a survey's question in the first full row, and a text in any other.
        is_first = all(len(above) < len(row) for above in rows[:index])
        if names and (is_first or all(map(_is_short, row))) and not _recurs(rows, index):
            ranks[index] = (len(names), "text" in names, not names <= ALSO_TITLES, len(row))
    if (best := max(ranks, key=ranks.__getitem__, default=None)) is None:
        return None
    row, width = rows[best], usual_width(rows[best + 1 :])
    full = next((at for at in range(best + 1, len(rows) - 1) if len(rows[at]) == width), None)
    is_plural = normalise(row[0]) in ALSO_TITLES
    if full and len(row) < width and (is_plural or full == best + 1):  # Then it may be a title.
        if _looks_like_header(rows[full:]):
            return full
        if is_plural and has_labels(rows[full:]):
            return None
    return best


def has_labels(rows: Rows) -> bool:
    return any(
        0 < max(map(len, cells)) <= MAX_NAME and len(set(cells)) <= len(cells) / 2
        for cells in _columns(rows)
    )


def usual_width(rows: Rows) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _header(rows: Rows, apart: int, known: set[str], source: str) -> tuple[int, list[str]]:
    """The index of the first row of data, and the columns' names if it has any."""
    if (named := named_header(rows, known)) is not None and named >= apart:
        return named + 1, rows[named]
    width = usual_width(rows)
    start = next((at for at in range(apart, len(rows)) if len(rows[at]) >= width), 0)
    if width == 1 and rows[start][0].isascii() and rows[start][0].isidentifier():
        if any(row[0].isidentifier() for row in rows[start + 1 :]):
            cause = "its first row may be a text or the column's name"
            raise InputError(source, cause, "Give --corpus.header: the name's row, or 0 for none")
        return start + 1, rows[start]
    if width > 1 and _looks_like_header(rows[start:]):
        return start + 1, rows[start]
    if named is not None and named == apart - 1 and len(rows[named]) == width:
        return named + 1, rows[named]
    if start and _has_row_names(rows[start:], len(rows[start - 1])):
        return start, rows[start - 1]
    # A title is no sentence: that is a text which lacks its label.
    return next((at for at in range(apart, start) if _is_sentence(rows[at][-1])), start), []


def _set_apart(rows: Rows) -> int:
    """How many titles an empty row sets apart from a table that has no other empty rows."""
    gaps = [index for index, row in enumerate(rows[:-1]) if not row]
    if not gaps or gaps[-1] > 5 or len(rows) - 1 <= 2 * gaps[-1]:
        return 0
    titles, below = top_rows(rows[: gaps[-1]]), top_rows(rows[gaps[-1] :])
    if any(_is_sentence(cell) for row in titles for cell in row):
        return 0
    return len(titles) if max(map(len, titles)) < max(2, usual_width(below)) else 0


def _note(source: str, titles: int, header: list[str], context: ReadContext) -> None:
    found = [f"{titles} title row(s) above the table were left out"] if titles else []
    if not header:
        found.append("no header was found, so the columns are numbered from 1")
    elif len(header) == 1 and normalise(header[0]) not in known_names(context):
        found.append("a first row of one word was taken as the column's name")
    if found:
        context.notes.append(f"{source}: {'; '.join(found)}. --corpus.header names another row.")


def _looks_like_header(rows: Rows) -> bool:
    """Whether the first row has short names, or words above a column of labels or figures."""
    row, below = rows[0], rows[1:]
    if _recurs(rows, 0) or any(FIGURE.fullmatch(cell) for cell in row):
        return False
    if any(all(map(FIGURE.fullmatch, cells)) for cells in _columns(below) if len(cells) > 1):
        return True
    if any(cell[-1:] in (".", "!", "。") for cell in row):
        return False
    labels = (Counter(cells).values() for cells in _columns(below))
    return all(len(cell.split()) <= 3 and len(cell) <= 40 for cell in row) or any(
        min(counts) > 1 for counts in labels
    )


def _recurs(rows: Rows, index: int) -> bool:
    """A label's value comes again in its column, and a column's name does not."""
    cells = {(place, cell) for place, cell in enumerate(rows[index]) if cell}
    others = (row for row in rows if row != rows[index] and len(row) == len(rows[index]))
    return any(not cells.isdisjoint(enumerate(row)) for row in others)


def _has_row_names(rows: Rows, named: int) -> bool:
    """R begins each row with its name, and gives that column no heading."""
    names = [row[0] for row in rows]
    wider = bool(rows) and max(map(len, rows)) == usual_width(rows) == named + 1
    return wider and len(set(names)) == len(names) and all(map(ROW_NAME.fullmatch, names))


def _columns(rows: Rows) -> Iterator[tuple[str, ...]]:
    width = usual_width(rows)
    return (
        one for one in zip(*(row for row in rows if len(row) == width), strict=True) if any(one)
    )


def _is_short(cell: str) -> bool:
    return len(cell) <= MAX_NAME and len(cell.split()) <= 5


def _is_sentence(cell: str) -> bool:
    return cell.endswith((".", "!", "?", "。"))


def _trimmed(cells: list[str]) -> list[str]:
    """Less the empty cells at its end."""
    while cells and not cells[-1].strip(" \t\n\xa0\x1a"):
        cells.pop()
    return [] if len(cells) == 1 and CODE_FENCE.fullmatch(cells[0]) else cells
