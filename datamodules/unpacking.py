"""Compressed files, and the limit on what any packed file may unpack to."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from attriscope.errors import InputError

MAX_UNPACKED_BYTES = 4_000_000_000
MAX_RATIO = 100  # Real tables shrink about tenfold.
ANY_RATIO_BYTES = 20_000_000  # This much is soon read, however well it packs.


def _open_zstandard(path: Path) -> IO[bytes]:
    import pyarrow

    return io.BufferedReader(pyarrow.input_stream(path, "zstd"))


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstandard,
}


def unpacked(path: Path) -> Path:
    """texts.csv for texts.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in UNPACKERS else path


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    unpack = UNPACKERS.get(path.suffix.lower())
    try:
        with unpack(path) if unpack else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if reason := getattr(error, "strerror", None):
            cause = f"cannot be read ({reason})"
            raise InputError(path, cause, "Check the path and its permissions") from error
        raise InputError(path, f"is cut, or no {path.suffix} file", "Copy it again") from error


def check_unpacked(path: Path, size: int, remedy: str, any_ratio: int = 0) -> None:
    """Refuses a file that has unpacked to `size` bytes, or declares that it will."""
    packed = path.stat().st_size
    limit = min(MAX_UNPACKED_BYTES, max(MAX_RATIO * packed, any_ratio or ANY_RATIO_BYTES))
    if size > max(limit, packed):
        cause = f"it unpacks to over {limit / 1e6:,.0f} MB, the limit for a file of its size"
        raise InputError(path, cause, remedy)
