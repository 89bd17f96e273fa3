"""`--video.metadata`: a table with a row a recording, which gives its subject and conditions."""

import unicodedata
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from attriscope.datamodules.tables import read_records
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError

Row = dict[str, str]
MOST_NAMES = 5  # In one message.


def with_metadata(sources: list[Source], path: Path, must_match: bool = True) -> list[Source]:
    """`subject` becomes each recording's group, and the other columns its conditions.

    Rows for other recordings are ignored, so one table serves a whole study. Without `must_match`
    all of them may be, where the recordings are of a data set that knows its subjects.
    """
    rows = _rows_by_name(sources, read_records(path, "recording"), path)
    missing = [one for one in sources if one.name not in rows]
    if rows or not must_match:
        missing = [one for one in missing if one.subject_is_guessed]
    if missing:
        remedy = "Give each recording a row, with its name as here or its file's path"
        raise InputError(path, f"it has no row for {first_names(missing)}", remedy)
    spellings: dict[tuple[str, str], str] = {}  # In one column, Ann and ann are the same.
    described = []
    for source in sources:
        row = {
            name: spellings.setdefault((name, _plain(cell)), cell)
            for name, cell in rows.get(source.name, {}).items()
            if cell
        }
        if not row.pop("recording", None):
            source = replace(source, notes=(*source.notes, "It has no row in --video.metadata."))
        if subject := row.pop("subject", None):
            source = source.of_subject(subject)
        described.append(replace(source, stated_conditions=row))
    return described


def first_names(sources: list[Source]) -> str:
    names = ", ".join(one.name for one in sources[:MOST_NAMES])
    return f"{names} and {len(sources) - MOST_NAMES} more" if sources[MOST_NAMES:] else names


def _rows_by_name(sources: list[Source], rows: list[Row], path: Path) -> dict[str, Row]:
    by_name = {_plain(one.name): [one] for one in sources}
    by_path = defaultdict(list)
    for source in sources:
        for ending in _path_endings(source):
            by_path[ending].append(source)
    found: dict[str, Row] = {}
    for row in rows:
        cell = row["recording"]
        key = _plain(cell).replace("\\", "/").removeprefix("./").strip("/")
        if key.isdecimal() and key not in by_name:  # A spreadsheet saves 007 as 7.
            key = next((name for name in by_name if name.lstrip("0") == key), key)
        fitting = by_name.get(key) or by_path.get(key, [])
        if len(fitting) > 1:
            cause = f"its recording {cell!r} may be any of {first_names(fitting)}"
            raise InputError(path, cause, "Give one of these names, or more of the file's path")
        for source in fitting:
            if found.setdefault(source.name, row) | {"recording": ""} != row | {"recording": ""}:
                cause = f"it has two different rows for {source.name}"
                raise InputError(path, cause, "Keep one row a recording")
    return found


def _path_endings(source: Source) -> set[str]:
    """For rest/ann.mp4: ann.mp4, ann, rest/ann.mp4, rest/ann, and so on up to the root."""
    paths = [source.path] if source.parts else [source.path, source.path.with_suffix("")]
    return {
        _plain("/".join(path.parts[start:]))
        for path in paths
        for start in range(1, len(path.parts))
    } | {_plain(path.as_posix()).strip("/") for path in paths}


def _plain(name: str) -> str:
    """Without what only typing changes: case, spacing, and how an accent is encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
