"""From a table's rows, whatever its format, to examples."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from attriscope.datamodules.text import squad
from attriscope.datamodules.text.columns import Columns, choose_columns
from attriscope.datamodules.text.examples import Reading, TextExample, plain_example

ROWS_LOOKED_AT = 200


class BadRow(NamedTuple):
    reason: str


Row = dict[str, Any] | BadRow


def read_rows(
    rows: Iterable[Row], source: str, name: str, reading: Reading
) -> Iterator[TextExample]:
    """`source` is for messages, and `name` for the examples. A row's number is its default id."""
    rest = iter(rows)
    first = list(islice(rest, ROWS_LOOKED_AT))
    sample = [row for row in first if not isinstance(row, BadRow)]
    columns = None
    if sample and not any(map(squad.is_flat, sample)):
        columns = choose_columns(sample, source, reading)
    for number, row in enumerate(chain(first, rest) if sample else [], start=1):
        numbered = f"{name}-{number:06d}"
        if isinstance(row, BadRow):
            example = TextExample(numbered, numbered, "", skipped=row.reason)
        elif columns is None:
            example = squad.question_example(row, numbered)
        else:
            example = _table_example(row, columns, numbered)
        yield example._replace(source=name)


def _table_example(row: dict[str, Any], columns: Columns, numbered: str) -> TextExample:
    if isinstance(row.get(columns.text), list | dict):
        return TextExample(numbered, numbered, "", skipped="the text is not a string")
    text, question, label, name = (_cell(row.get(column) if column else None) for column in columns)
    return plain_example(name or numbered, text, question, label)


def _cell(value: Any) -> str:
    if value is None or value != value:  # NaN is how pandas writes an empty cell.
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip()
