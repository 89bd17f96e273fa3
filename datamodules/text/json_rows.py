"""JSON Lines as a stream; and JSON, as SQuAD's layout or a list of rows."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from attriscope.datamodules.encoding import detect_encoding, read_text
from attriscope.datamodules.text import squad
from attriscope.datamodules.text.examples import Reading
from attriscope.datamodules.text.rows import BadRow, Row
from attriscope.errors import InputError

MAX_JSON_BYTES = 500_000_000  # Such a file is read whole. SQuAD 2.0's training set has 42 MB.
MAX_LINE = 16_000_000  # Characters.


def read_json(path: Path, reading: Reading) -> Iterator[Row]:
    """The content decides, not the suffix: `datasets` itself saves JSON Lines as .json."""
    with path.open(encoding=detect_encoding(path)) as file:
        start = list(islice(filter(str.strip, iter(lambda: file.readline(MAX_LINE), "")), 2))
        whole_rows = [line for line in start if not isinstance(_line_row(line), BadRow)]
        if len(start) == 2 and whole_rows and not start[0].lstrip().startswith("["):
            file.seek(0)
            yield from map(_line_row, filter(str.strip, file))
        elif start:
            yield from _document_rows(path)


def _line_row(line: str) -> Row:
    try:
        return _row(json.loads(line, strict=False))
    except (ValueError, RecursionError):
        return BadRow("the line is not valid JSON")


def _row(value: Any) -> Row:
    if isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else BadRow("the row is no object and no string")


def _document_rows(path: Path) -> Iterator[Row]:
    if path.stat().st_size > MAX_JSON_BYTES:
        cause = f"it is one JSON document of over {MAX_JSON_BYTES // 10**6} MB"
        raise InputError(path, cause, "Save it as JSON Lines, a row a line")
    try:
        content = json.loads(read_text(path), strict=False)
    except ValueError as error:
        cause = f"it is not valid JSON ({error})"
        raise InputError(path, cause, "Correct it, or copy it again if it was cut") from error
    except RecursionError as error:
        raise InputError(path, "it is nested too deeply", "Give a flat list of rows") from error
    if squad.is_nested(content):
        return squad.flatten(content, str(path))
    if isinstance(content, dict) and isinstance(content.get("data"), list):
        content = content["data"]
    elif isinstance(content, dict):
        content = _by_row(content)
    return map(_row, content if isinstance(content, list) else [content])


def _by_row(content: dict[str, Any]) -> Any:
    """pandas saves a table as columns, each of which maps the rows' names to their values."""
    columns = list(content.values())
    if not columns or not all(isinstance(one, dict) for one in columns):
        return content
    if any(one.keys() != columns[0].keys() for one in columns):
        return content
    if all(name.isdecimal() for name in content):  # Its other way: numbered rows.
        return columns
    return [{name: column[row] for name, column in content.items()} for row in columns[0]]
