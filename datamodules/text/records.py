"""Formats in which a row names its own fields: JSON, JSON Lines, fastText and Parquet."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from attriscope.datamodules.encoding import TextFile
from attriscope.datamodules.text import examples, squad
from attriscope.datamodules.text.examples import check_count
from attriscope.datamodules.text.rows import BadRow, Row
from attriscope.errors import InputError

MAX_JSON_BYTES = 500_000_000  # Such a file is read whole. SQuAD 2.0's training set has 42 MB.
MAX_LINE = 16_000_000  # Characters.
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?: ,(?= ))?")


def read_parquet(path: Path) -> Iterator[Row]:
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(path)
        check_count(file.metadata.num_rows, path)
        for batch in file.iter_batches(batch_size=256):
            yield from batch.to_pylist()
    except (ArrowException, OSError) as error:
        raise InputError(path, "it is no readable Parquet file", "Copy it again") from error


def is_fasttext(file: TextFile) -> bool:
    lines = _first_lines(file, 20)
    return sum(bool(FASTTEXT_LABEL.search(line)) for line in lines) > len(lines) / 2


def read_fasttext(file: TextFile) -> Iterator[Row]:
    for line in _lines(file):
        yield {"text": FASTTEXT_LABEL.sub("", line), "label": FASTTEXT_LABEL.findall(line) or None}


def is_json_lines(file: TextFile) -> bool:
    """The content decides, not the suffix: `datasets` itself saves JSON Lines as .json."""
    start = _first_lines(file, 2)
    whole_rows = [line for line in start if not isinstance(_line_row(line), BadRow)]
    return len(start) == 2 and bool(whole_rows) and not start[0].lstrip().startswith("[")


def read_json(file: TextFile) -> Iterator[Row]:
    if is_json_lines(file):
        yield from map(_line_row, _lines(file))
    elif _first_lines(file, 1):
        yield from _document_rows(file)


def _first_lines(file: TextFile, count: int) -> list[str]:
    with file.open() as lines:
        return list(islice(filter(str.strip, iter(lambda: lines.readline(MAX_LINE), "")), count))


def _lines(file: TextFile) -> Iterator[str]:
    """They are counted first, so that too many are refused before any is copied."""
    with file.open() as lines:
        counted = islice(filter(str.strip, lines), examples.MAX_TEXTS + 1)
        check_count(sum(1 for _ in counted), file.path)
    with file.open() as lines:
        yield from filter(str.strip, lines)


def _line_row(line: str) -> Row:
    try:
        return _row(json.loads(line, strict=False))
    except (ValueError, RecursionError):
        return BadRow("the line is not valid JSON")


def _row(value: Any) -> Row:
    if isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else BadRow("the row is no object and no string")


def _document_rows(file: TextFile) -> Iterator[Row]:
    path = file.path
    if (
        path.stat().st_size > MAX_JSON_BYTES
        or len(text := file.read(MAX_JSON_BYTES)) >= MAX_JSON_BYTES
    ):
        cause = f"it is one JSON document of over {MAX_JSON_BYTES // 10**6} MB"
        raise InputError(path, cause, "Save it as JSON Lines, a row a line")
    try:
        content = json.loads(text, strict=False)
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
