"""Texts on disk: one file, a folder of them with or without class folders, or an archive."""

import os
import tarfile
import tempfile
import zipfile
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from attriscope.datamodules.encoding import TextFile
from attriscope.datamodules.tables import WORKBOOKS
from attriscope.datamodules.text import delimited, records
from attriscope.datamodules.text.examples import (
    MAX_CHARACTERS,
    ReadContext,
    TextExample,
    plain_example,
)
from attriscope.datamodules.text.layouts import ARCHIVES, DELIMITED, JSON, PLAIN, suffix_of
from attriscope.datamodules.text.rows import Row, read_rows
from attriscope.datamodules.text.splits import other_splits
from attriscope.datamodules.unpacking import check_unpacked, open_bytes, unpacked
from attriscope.errors import InputError
from attriscope.files import visible_files

ABOUT_THE_DATA = ("readme", "license", "licence", "citation")
UNPACK_IT = "Unpack it, and give the folder"


def read_file(path: Path, context: ReadContext) -> Iterator[TextExample]:
    name = unpacked(path).stem
    if suffix_of(path) in ARCHIVES:
        yield from _read_archive(path, name, context)
    elif isinstance(content := _content(path, context), str):
        yield plain_example(name, content)._replace(source=name)
    else:
        yield from read_rows(content, str(path), name, context)


def _content(path: Path, context: ReadContext) -> Iterator[Row] | str:
    """A table's rows, or else the file's one text."""
    suffix = suffix_of(path)
    if suffix in WORKBOOKS:
        return delimited.read_workbook(path, context)
    if suffix == ".parquet":
        return records.read_parquet(path)
    file = TextFile(path, context.settings.encoding, "Give --corpus.encoding, or save it as UTF-8")
    if not (context.settings.encoding or file.encoding.lower().startswith("utf")):
        context.faults[
            f"the encoding was taken to be {file.encoding}. If letters look wrong, give "
            "--corpus.encoding",
            "file",
        ] += 1
    if suffix in JSON:
        return records.read_json(file, context)
    if suffix != ".md" and records.is_fasttext(file):
        return records.read_fasttext(file)
    if suffix in DELIMITED:
        return delimited.read_delimited(file, context)
    if suffix != ".md" and file.read(2) == '{"' and records.is_json_lines(file):
        return records.read_json(file, context)
    if suffix != ".md" and delimited.is_table(file, context):
        context.notes.append(f"{path} was read as a table. If it is one text, name it .md.")
        return delimited.read_delimited(file, context)
    if suffix not in PLAIN:
        remedy = "Save it as CSV, JSON Lines or .txt"
        raise InputError(path, f"{suffix} files are not read as texts", remedy)
    if len(text := file.read(4 * MAX_CHARACTERS + 1)) > 4 * MAX_CHARACTERS:
        cause = f"it is read as one text, and has over {MAX_CHARACTERS:,} characters"
        raise InputError(path, cause, "For a text a line, name it .csv; else split it")
    return text


def read_folder(folder: Path, context: ReadContext, name: str = "") -> Iterator[TextExample]:
    """A plain file's label is its folder's name, unless all of them are in one folder."""
    files = []
    for path in sorted(visible_files(folder)):
        if path.name.lower().split(".")[0] in ABOUT_THE_DATA:
            context.notes.append(f"{path} describes the data, and was not read as a text.")
        elif not path.name.startswith("~$"):  # Excel's mark that a workbook is open.
            files.append(path)
    left_out = other_splits(files, folder, context)
    files = [path for path in files if path not in left_out]
    homes = {path.parent for path in files if suffix_of(path) in PLAIN}
    top = Path(os.path.commonpath(homes)) if homes else folder
    if deep := sorted(home for home in homes if len(home.relative_to(top).parts) > 1):
        example = f"{deep[0].relative_to(top)} has the label {deep[0].name!r}"
        context.notes.append(f"A text's label is the name of its innermost folder: {example}.")
    name = name or folder.resolve().name
    for path in files:
        # A dry run, so that a file is either used whole or skipped.
        trial = replace(context, notes=[], faults=Counter())
        try:
            if suffix_of(path) in PLAIN and isinstance(text := _content(path, trial), str):
                label = "" if path.parent == top else path.parent.name
                context.declared_classes.add(label)
                context.faults.update(trial.faults)
                text_id = unpacked(path).relative_to(top).with_suffix("").as_posix()
                yield plain_example(text_id, text, label=label)._replace(source=name)
            else:
                if len(files) > 1:
                    deque(read_file(path, trial), maxlen=0)
                yield from read_file(path, context)
        except InputError as error:
            context.skipped_inputs[str(path)] = error.reason


def _read_archive(path: Path, name: str, context: ReadContext) -> Iterator[TextExample]:
    inside = replace(context, notes=[], skipped_inputs={})
    with tempfile.TemporaryDirectory() as scratch:
        try:
            (_unzip if suffix_of(path) == ".zip" else _untar)(path, scratch)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, RuntimeError, EOFError) as error:
            cause = "it is cut, encrypted or no archive"
            raise InputError(path, cause, "Copy it again, or give the unpacked folder") from error
        yield from read_folder(Path(scratch), inside, name)
    context.notes += [note.replace(scratch, str(path)) for note in inside.notes]
    for member_path, reason in inside.skipped_inputs.items():
        context.skipped_inputs[member_path.replace(scratch, str(path))] = reason


def _unzip(path: Path, folder: str) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        for name in archive.namelist():
            _check_member(path, name, size)
        archive.extractall(folder)


def _untar(path: Path, folder: str) -> None:
    with open_bytes(path) as file, tarfile.open(fileobj=file, mode="r|*") as archive:
        size = 0
        for member in archive:
            _check_member(path, member.name, size := size + member.size + tarfile.BLOCKSIZE)
            if member.isfile():
                archive.extract(member, folder, filter="data")


def _check_member(archive: Path, name: str, size: int) -> None:
    check_unpacked(archive, size, UNPACK_IT)
    if suffix_of(Path(name)) in ARCHIVES:
        raise InputError(archive, "it holds another archive", UNPACK_IT)
