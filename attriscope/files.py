"""Files: listing them, telling when they change, and writing them whole or not at all."""

import hashlib
import json
import re
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from xxhash import xxh3_128

from attriscope.cache_folder import private_folder
from attriscope.errors import InputError

CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini"}
REMEMBERED_BYTES = 8 << 20  # Less is as quickly read again.
SECOND = 10**9


def natural_order(name: object) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(name)))]


def entries(folder: Path) -> tuple[list[Path], list[Path]]:
    """Subfolders and files in natural order, without hidden ones and clutter. Dead links stay."""
    try:
        names = [one.name for one in folder.iterdir()]
        names = [name for name in names if name[0] != "." and name.lower() not in CLUTTER]
        paths = [folder / name for name in sorted(sorted(names), key=natural_order)]
        files = [one for one in paths if one.is_file() or not one.exists()]
        return [one for one in paths if one.is_dir()], files
    except OSError as error:
        cause = f"cannot be listed ({error.strerror})"
        raise InputError(folder, cause, "Check its permissions") from error


def walk(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder once, with its files. Links are followed; run folders inside are no data."""
    waiting, seen = [root], set()
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            folders, files = entries(folder)
            waiting += [one for one in reversed(folders) if not _is_run_folder(one)]
            yield folder, files


def visible_files(path: Path) -> Iterator[Path]:
    """The file itself, or every file under the folder."""
    return (file for _, files in walk(path) for file in files) if path.is_dir() else iter([path])


def _is_run_folder(folder: Path) -> bool:
    with suppress(OSError), (folder / "run.json").open("rb") as file:
        return b'"format_version"' in file.read(32)
    return False


def digest(*values: object) -> str:
    """A name for buffers, such as bytes and contiguous arrays' `.data`, and for JSON's values."""
    state = xxh3_128()
    for value in values:
        is_buffer = isinstance(value, bytes | memoryview)
        state.update(xxh3_128(value if is_buffer else json.dumps(value).encode()).digest())  # type: ignore[arg-type]
    return state.hexdigest()


def file_digest(path: Path) -> str:
    """Of every byte. Empty for what cannot be read, which is for its reader to report."""

    def read() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, xxh3_128).hexdigest()

    with suppress(OSError):
        if path.is_file():  # Reading a pipe would use it up.
            return _remembered([path], "bytes", read)
    return ""


def content_digest(files: Sequence[Path], root: Path | None = None, named: bool = True) -> str:
    """Of every byte of the files, and if `named` of their names or their paths below `root`."""
    names = [one.relative_to(root).as_posix() if root else one.name for one in files if named]
    return _remembered(files, names, lambda: digest(names, [file_digest(one) for one in files]))


def _remembered(files: Sequence[Path], purpose: object, compute: Callable[[], str]) -> str:
    """Large files are read again only once the file system says that they were touched."""
    now, stamps = time.time_ns(), [_stamp(file) for file in files]
    if sum(size for size, *_ in stamps) < REMEMBERED_BYTES:
        return compute()
    memo = private_folder("digests") / digest(purpose, [str(file.absolute()) for file in files])
    with suppress(OSError, ValueError, TypeError):
        value, seal = json.loads(memo.read_bytes())
        if seal == digest(stamps, value):
            return value
    value = compute()
    if all(_has_passed(modified, changed, now) for _, _, modified, changed in stamps):
        with suppress(OSError):
            write_text(memo, json.dumps([value, digest(stamps, value)]))
    return value


def _stamp(file: Path) -> tuple[int, int, int, int]:
    """Programs can put back the time of modification, but not that of the change of status."""
    with suppress(OSError):
        status = file.stat()
        return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return 0, 0, 0, 0


def _has_passed(modified: int, changed: int, now: int) -> bool:
    """Until the file system's clock has ticked, one more edit would leave the same stamp."""
    tick = SECOND // 10 if modified % SECOND and changed % SECOND else 3 * SECOND
    return now - changed > tick and abs(now - modified) > tick


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
