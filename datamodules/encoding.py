"""From a file's bytes to its text. chardet tells the encoding."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from typing import IO

from attriscope.datamodules.unpacking import check_unpacked, open_bytes
from attriscope.errors import InputError

# With every encoding as a candidate, an English text with one accent is often misread.
ENCODINGS = (
    "utf-8", "utf-8-sig",
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
    *(f"cp{page}" for page in (*range(1250, 1259), 866, 874, 932, 949)),
    "gb18030", "big5", "euc-jp", "koi8-r", "iso8859-2", "iso8859-5", "mac-roman",
)  # fmt: skip
BLOCK = 1 << 20
SAMPLE = 200_000  # Bytes.
LINE = re.compile(rb".{0,200}\S{0,200}\s?")
MAX_LINE = 16_000_000  # Characters.


class TextFile:
    """Gives its text with no byte-order mark, and with every line ending as a line feed."""

    def __init__(self, path: Path, encoding: str | None = None, remedy: str = "") -> None:
        import chardet

        self.path, self.size, self.remedy = path, 0, remedy or "Save it as UTF-8 text"
        sample = b""
        with open_bytes(path) as file:
            while block := file.read(BLOCK):
                self.size += len(block)
                check_unpacked(path, self.size, "If that is meant, unpack it first")
                if len(sample) < SAMPLE:
                    sample += _telling(block, 0 if sample else 20)
        found = (
            encoding
            or max(
                chardet.detect_all(sample, ignore_threshold=True, include_encodings=ENCODINGS),
                key=lambda one: (one["confidence"], one["encoding"] != "MacRoman"),  # The rarest.
            )["encoding"]
        )
        if found is None:
            raise InputError(path, "is not text in any usual encoding", self.remedy)
        self.encoding = found

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        try:
            with open_bytes(self.path) as file:
                yield io.TextIOWrapper(file, self.encoding)
        except UnicodeError as error:
            cause = f"is not {self.encoding} throughout: it is cut, or mixes encodings"
            raise InputError(self.path, cause, self.remedy) from error

    def read(self, characters: int = -1) -> str:
        with self.open() as file:
            return file.read(characters)

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            while line := file.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    cause = f"has a line of over {MAX_LINE:,} characters"
                    raise InputError(self.path, cause, "Give a row a line")
                yield line


def _telling(block: bytes, first_lines: int) -> bytes:
    """chardet weighs only a start, and accents may come late. A few lines show the language."""
    if b"\0" in block:  # Wide characters must stay in step.
        return block
    lines = [] if block.isascii() else LINE.findall(block)
    return b"".join([*lines[:first_lines], *filterfalse(bytes.isascii, lines[first_lines:])])


def read_text(path: Path) -> str:
    return TextFile(path).read()
