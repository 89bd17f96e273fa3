"""Text files as people save them: in any usual encoding, compressed or not."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from typing import IO, Any

from attriscope.errors import InputError

# With every encoding as a candidate, an English text with one accent is often misread.
ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be",
    *(f"cp{page}" for page in (*range(1250, 1259), 866, 874, 932, 949)),
    "gb18030", "big5", "euc-jp", "koi8-r", "iso8859-2", "iso8859-5", "mac-roman",
)  # fmt: skip
RARE = "MacRoman"  # With few accents it can tie with Windows-1252, and then it loses.
EVIDENCE = 200_000  # Bytes.
CONTEXT = 20  # Lines that are weighed in any case, since they show the language.
BLOCK = 1 << 20
SHORT_LINE = re.compile(rb".{0,200}\S*\s?")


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


class TextFile:
    """Gives its text with no byte-order mark, and with every line ending as a line feed."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        import chardet

        self.path = path
        if encoding is None:
            seen = _evidence(path)
            found = chardet.detect_all(
                seen, ignore_threshold=True, max_bytes=len(seen) + 1, include_encodings=ENCODINGS
            )
            best = max(found, key=lambda one: (one["confidence"], one["encoding"] != RARE))
            encoding = best["encoding"]
        if encoding is None:
            raise InputError(path, "is not text in any usual encoding", "Save it as UTF-8 text")
        self.encoding = encoding

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        try:
            with open_bytes(self.path) as file:
                yield io.TextIOWrapper(file, self.encoding)
        except UnicodeError as error:
            cause = f"is not {self.encoding} throughout: it is cut, or mixes encodings"
            raise InputError(self.path, cause, "Save it as UTF-8 text") from error

    def read(self, characters: int = -1) -> str:
        with self.open() as file:
            return file.read(characters)


def read_text(path: Path) -> str:
    return TextFile(path).read()


def _evidence(path: Path) -> bytes:
    """The lines beyond ASCII. chardet weighs only a start, and the first accent may come late."""
    evidence = b""
    with open_bytes(path) as file:
        while len(evidence) < EVIDENCE and (block := file.read(BLOCK)):
            if b"\0" in block:  # Wide characters, which must stay in step.
                evidence += block
            elif not block.isascii():
                lines = SHORT_LINE.findall(block)
                context = 0 if evidence else CONTEXT
                evidence += b"".join(
                    [*lines[:context], *filterfalse(bytes.isascii, lines[context:])]
                )
    return evidence
