"""From a table's rows, whatever its format, to examples."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any, NamedTuple

from attriscope.datamodules.text import squad
from attriscope.datamodules.text.columns import (
    ROW_NUMBERS,
    ROWS_LOOKED_AT,
    Columns,
    as_flag,
    choose_columns,
)
from attriscope.datamodules.text.examples import ReadContext, TextExample, plain_example
from attriscope.datamodules.text.labels import MISSING
from attriscope.datamodules.text.marks import as_list, rationale_spans, segment_spans
from attriscope.datamodules.text.nested import flat_row
from attriscope.errors import InputError

MARKS = {"rationale": rationale_spans, "spans": segment_spans}


class BadRow(NamedTuple):
    reason: str


Row = dict[str, Any] | BadRow


def read_rows(
    rows: Iterable[Row], source: str, name: str, context: ReadContext
) -> Iterator[TextExample]:
    """`source` is for messages, and `name` for the examples. A row's number is its default id."""
    rest: Iterator[Row]
    rest = (row if isinstance(row, BadRow) or squad.is_flat(row) else flat_row(row) for row in rows)
    first = list(islice(rest, ROWS_LOOKED_AT))
    sample = [row for row in first if not isinstance(row, BadRow)]
    columns = None
    if sample and not any(map(squad.is_flat, sample)):
        rest, later = tee(rest)
        columns = choose_columns(sample, later, source, context)
        del later  # Or every row would be kept for it.
    for number, row in enumerate(chain(first, rest) if sample else [], start=1):
        numbered = f"{name}-{number:06d}"
        if isinstance(row, BadRow):
            example = TextExample(numbered, numbered, "", skipped=row.reason)
        elif columns is None:
            example = squad.question_example(row, numbered)
        elif isinstance(row.get(columns.text), list | dict):
            example = TextExample(numbered, numbered, "", skipped="the text is not a string")
        else:
            example = _table_example(row, columns, numbered, context)
        if context.as_written and not isinstance(row, BadRow):
            example = _as_written(example, row, columns)
        yield example._replace(source=name)


def _as_written(example: TextExample, row: dict[str, Any], columns: Columns | None) -> TextExample:
    """Without its offsets, which are into the tidied text."""
    names = (columns.text, columns.question or columns.pair) if columns else ("context", "question")
    text, question = (
        cell if tidy and isinstance(cell := row.get(name or ""), str) else tidy
        for name, tidy in zip(names, (example.text, example.question), strict=True)
    )
    return example._replace(text=text, question=question, answer_starts=[], rationale=[], spans=[])


def _table_example(
    row: dict[str, Any], columns: Columns, numbered: str, context: ReadContext
) -> TextExample:
    roles = (columns.text, columns.question or columns.pair, columns.label, columns.id)
    text, question, label, name = (as_cell(row.get(column)) if column else "" for column in roles)
    written = row[columns.text] if isinstance(row.get(columns.text), str) else text
    marked: dict[str, Any] = {}
    for kind, find in MARKS.items():
        if (column := getattr(columns, kind)) and _is_given(as_cell(marks := row.get(column))):
            spans = find(marks.strip() if isinstance(marks, str) else marks, written)
            marked[kind] = spans or []
            if spans is None:
                context.faults[f"{column!r} does not fit the text, and is not used", "text"] += 1
    others = {
        column: as_cell(value)
        for column, value in row.items()
        if column not in columns
        and not isinstance(value, dict | bytes)
        and not ROW_NUMBERS.fullmatch(column)
    }
    label = _flagged(row, columns.flags, numbered) if columns.flags else label
    return plain_example(name or numbered, text, question, label)._replace(
        is_question=bool(question and columns.question), columns=others, **marked
    )


def _flagged(row: dict[str, Any], flags: list[str], numbered: str) -> str:
    """The columns that hold 1. With none filled in, or -1 for a hidden answer, it has no label."""
    cells = {name: as_cell(row.get(name)) for name in flags}
    if "-1" in cells.values() or not any(map(_is_given, cells.values())):
        return ""
    for name, cell in cells.items():
        if _is_given(cell) and as_flag(cell) is None:
            cause = f"its column {name!r} has {cell[:40]!r}, where 0 or 1 belongs"
            raise InputError(numbered, cause, "Correct it, or give another --corpus.label_column")
    return json.dumps([name for name in cells if as_flag(cells[name])])


def _is_given(cell: str) -> bool:
    return bool(cell) and not MISSING.fullmatch(cell)


def as_cell(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if (items := value if isinstance(value, dict) else as_list(value)) is not None:
        return json.dumps(items, ensure_ascii=False, default=str)
    if value is None or value != value:  # NaN is how pandas writes an empty cell.
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
