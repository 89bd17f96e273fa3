"""Texts on disk: one file, a folder of them with or without class folders, or a zip."""

import os
import tempfile
import zipfile
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from pyarrow import ArrowException, parquet

from attriscope.datamodules.encoding import read_text
from attriscope.datamodules.text.delimited import read_delimited
from attriscope.datamodules.text.examples import MAX_CHARACTERS, Reading, TextExample, plain_example
from attriscope.datamodules.text.json_rows import read_json
from attriscope.datamodules.text.layouts import PLAIN
from attriscope.datamodules.text.rows import Row, read_rows
from attriscope.errors import InputError
from attriscope.files import visible_files

MAX_UNPACKED_BYTES = 4_000_000_000
ABOUT_THE_DATA = ("readme", "license", "licence", "citation")


def read_parquet(path: Path, reading: Reading) -> Iterator[Row]:
    try:
        for batch in parquet.ParquetFile(path).iter_batches(batch_size=256):
            yield from batch.to_pylist()
    except (ArrowException, OSError) as error:
        raise InputError(path, "it is no readable Parquet file", "Copy it again") from error


TABLE_READERS: dict[str, Callable[[Path, Reading], Iterator[Row]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
}


def read_file(path: Path, reading: Reading) -> Iterator[TextExample]:
    suffix = path.suffix.lower()
    if suffix in TABLE_READERS:
        yield from read_rows(TABLE_READERS[suffix](path, reading), str(path), path.stem, reading)
    elif suffix in PLAIN:
        yield _plain_file(path, path.stem)._replace(source=path.stem)
    elif suffix == ".zip":
        yield from _read_zip(path, reading)
    else:
        raise InputError(
            path, f"{suffix} files are not read as texts", "Save it as CSV, JSON Lines or .txt"
        )


def read_folder(folder: Path, reading: Reading, name: str = "") -> Iterator[TextExample]:
    """A plain file's label is its folder's name, unless all of them are in one folder."""
    files = []
    for path in sorted(visible_files(folder)):
        if path.name.lower().split(".")[0] in ABOUT_THE_DATA:
            reading.notes.append(f"{path} describes the data, and was not read as a text.")
        else:
            files.append(path)
    homes = {path.parent for path in files if path.suffix.lower() in PLAIN}
    top = Path(os.path.commonpath(homes)) if homes else folder
    if deep := sorted(home for home in homes if len(home.relative_to(top).parts) > 1):
        example = f"{deep[0].relative_to(top)} has the label {deep[0].name!r}"
        reading.notes.append(f"A text's label is the name of its innermost folder: {example}.")
    name = name or folder.resolve().name
    for path in files:
        try:
            if path.suffix.lower() in PLAIN:
                label = "" if path.parent == top else path.parent.name
                reading.declared_classes.add(label)
                text_id = path.relative_to(top).with_suffix("").as_posix()
                yield _plain_file(path, text_id, label)._replace(source=name)
            else:
                if len(files) > 1:  # A dry run, so that a file is either used whole or skipped.
                    deque(read_file(path, replace(reading, notes=[], faults=Counter())), maxlen=0)
                yield from read_file(path, reading)
        except InputError as error:
            reading.skipped_inputs[str(path)] = error.reason


def _plain_file(path: Path, name: str, label: str = "") -> TextExample:
    if path.is_file() and path.stat().st_size > 4 * MAX_CHARACTERS:
        cause = f"it is read as one text, and has over {MAX_CHARACTERS:,} characters"
        raise InputError(path, cause, "For a text a line, name it .csv; else split it")
    return plain_example(name, read_text(path), label=label)


def _read_zip(path: Path, reading: Reading) -> Iterator[TextExample]:
    inside = replace(reading, notes=[], skipped_inputs={})
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
                if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                    cause = f"it unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB"
                    raise InputError(path, cause, "Unpack it, and give the folder")
                if any(member.filename.lower().endswith(".zip") for member in members):
                    raise InputError(path, "it holds another zip", "Unpack it, and give the folder")
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            cause = "it is cut, encrypted or no zip file"
            raise InputError(path, cause, "Copy it again, or give the unpacked folder") from error
        yield from read_folder(Path(scratch), inside, path.stem)
    reading.notes += [note.replace(scratch, str(path)) for note in inside.notes]
    for member_path, reason in inside.skipped_inputs.items():
        reading.skipped_inputs[member_path.replace(scratch, str(path))] = reason
