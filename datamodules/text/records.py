"""Formats in which a row names its own fields: JSON, JSON Lines, fastText and Parquet."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from attriscope.datamodules.encoding import MAX_LINE, TextFile
from attriscope.datamodules.text import examples, squad
from attriscope.datamodules.text.columns import normalise
from attriscope.datamodules.text.examples import ReadContext, check_count
from attriscope.datamodules.text.header import known_names, named_rows
from attriscope.datamodules.text.rows import BadRow, Row, as_cell
from attriscope.datamodules.text.splits import choose_split, is_split
from attriscope.datamodules.unpacking import check_unpacked
from attriscope.errors import InputError

MAX_JSON_BYTES = 500_000_000  # Such a file is read whole. SQuAD 2.0's training set has 42 MB.
BATCH_BYTES = 1 << 25
REMARKS = ("#", "//", "```")
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?: ,(?= ))?")


def read_parquet(path: Path) -> Iterator[Row]:
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(path)
        check_count(file.metadata.num_rows, path)
        batch_size = max(1, min(256, BATCH_BYTES // _longest_cell(path, file.metadata)))
        for batch in file.iter_batches(batch_size):
            yield from batch.to_pylist()
    except (ArrowException, OSError) as error:
        raise InputError(path, "it is no readable Parquet file", "Copy it again") from error


def _longest_cell(path: Path, metadata: Any) -> int:
    """In bytes. On the way, a file that unpacks to too much is refused.

    Parquet stores a repeated value once, so its own figure for the size is only the least.
    """
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import parquet

    groups, remedy = range(metadata.num_row_groups), "Save it as JSON Lines"
    stored = sum(metadata.row_group(group).total_byte_size for group in groups)
    check_unpacked(path, stored, remedy)
    leaves = [column.path for column in metadata.schema]
    file, size, longest = parquet.ParquetFile(path, read_dictionary=leaves), 0, 1
    for batch in file.iter_batches():
        arrays = list(batch.columns)
        while arrays:
            array = arrays.pop()
            if pa.types.is_dictionary(array.type) and len(array.dictionary):
                lengths = pc.binary_length(array.dictionary)
                size += pc.sum(lengths.take(array.indices)).as_py() or 0
                longest = max(longest, pc.max(lengths).as_py())
            elif pa.types.is_nested(array.type):
                arrays += array.flatten() if pa.types.is_struct(array.type) else [array.values]
            else:
                size += array.nbytes
        check_unpacked(path, size, remedy, any_ratio=MAX_JSON_BYTES)
    return longest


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
    if start and start[0].strip() == "{":  # The start of one document.
        return False
    return len(start) == 2 and bool(whole_rows) and not start[0].lstrip().startswith("[")


def read_json(file: TextFile, context: ReadContext) -> Iterator[Row]:
    if is_json_lines(file):
        yield from (_line_row(line) for line in _lines(file) if not line.startswith(REMARKS))
    elif _first_lines(file, 1):
        yield from _document_rows(file, context)


def _first_lines(file: TextFile, count: int) -> list[str]:
    with file.open() as lines:
        return list(islice(filter(str.strip, iter(lambda: lines.readline(MAX_LINE), "")), count))


def _lines(file: TextFile) -> Iterator[str]:
    """They are counted first, so that too many are refused before any is copied."""
    counted = islice(filter(str.strip, file.lines()), examples.MAX_TEXTS + 1)
    check_count(sum(1 for _ in counted), file.path)
    return filter(str.strip, file.lines())


def _line_row(line: str) -> Row:
    try:
        return _row(json.loads(line.rstrip().removesuffix(","), strict=False))
    except (ValueError, RecursionError):
        return BadRow("the line is not valid JSON")


def _row(value: Any) -> Row:
    if isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else BadRow("the row is no object and no string")


def _document_rows(file: TextFile, context: ReadContext) -> Iterator[Row]:
    path = file.path
    if file.size > MAX_JSON_BYTES:
        cause = f"it is one JSON document of over {MAX_JSON_BYTES // 10**6} MB"
        raise InputError(path, cause, "Save it as JSON Lines, a row a line")
    text = file.read()
    try:
        content = json.loads(text, strict=False)
    except ValueError as error:
        cause = f"it is not valid JSON ({error})"
        raise InputError(path, cause, "Correct it, or copy it again if it was cut") from error
    except RecursionError as error:
        raise InputError(path, "it is nested too deeply", "Give a flat list of rows") from error
    if squad.is_nested(content):
        return squad.flatten(content, str(path))
    rows = _unwrapped(content, str(path), context) if isinstance(content, dict) else content
    rows = rows if isinstance(rows, list) else [rows]
    check_count(len(rows), path)
    if rows and all(isinstance(row, list) for row in rows):
        return named_rows((list(map(as_cell, row)) for row in rows), str(path), context)
    return map(_row, rows)


def _unwrapped(content: dict[str, Any], source: str, context: ReadContext) -> Any:
    """The rows in a document that is no list: as pandas lays them out, or under one key."""
    known, values, data = known_names(context), list(content.values()), content.get("data")
    lists = {name: one for name, one in content.items() if isinstance(one, list) and one}
    if isinstance(data, list) and all(isinstance(row, list) for row in data):
        names = list(map(str, lists.get("columns", [])))  # orient="split"
        return [dict(zip(names, row, strict=False)) for row in data] if names else data
    if isinstance(data, list):  # orient="table" adds the rows' numbers.
        is_table = "schema" in content and all(isinstance(row, dict) for row in data)
        return (
            [{k: v for k, v in row.items() if k != "index"} for row in data] if is_table else data
        )
    if all(name.isdecimal() for name in content):  # orient="index"
        return values
    if all(isinstance(one, dict) for one in values):
        if any(normalise(name) in known for name in values[0]):  # The same, with named rows.
            return values if len(values) > 1 else content
        if all(one.keys() == values[0].keys() for one in values):  # orient="columns"
            return [{name: one[row] for name, one in content.items()} for row in values[0]]
    if any(isinstance(one, str) and normalise(name) in known for name, one in content.items()):
        return content
    if any(map(is_split, lists)):
        return choose_split(lists, source, context)
    if len(tables := [one for one in lists.values() if isinstance(one[0], dict)]) == 1:
        return tables[0]
    if len({len(one) for one in lists.values()}) == 1:  # A list a column.
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return content
