"""Text files as people save them: UTF-8, UTF-16, UTF-32 or Windows-1252, marked or not."""

import codecs
import re
from pathlib import Path

from attriscope.errors import InputError

MARKS = {  # UTF-32's little-endian mark starts with UTF-16's, so it goes first.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
BLOCK = 1 << 20
# Nearly any bytes decode as Windows-1252. These are UTF-8's accents and quotes, or another script.
NOT_WESTERN = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|(?!(.)\1)[\xa1-\xfe]{6}")


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark and with every line ending as a line feed."""
    return path.read_text(encoding=detect_encoding(path))


def detect_encoding(path: Path) -> str:
    """An encoding that decodes the whole file, found in flat memory."""
    try:
        with path.open("rb") as file:
            start = file.read(4096)
        for encoding in _candidates(start):
            if _decodes(path, encoding):
                if encoding == "cp1252":
                    _require_western(path)
                return encoding
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
        raise InputError(path, cause, "Check the path and its permissions") from error
    raise InputError(path, "is not text in UTF-8, UTF-16 or Windows-1252", "Save it as UTF-8 text")


def _candidates(start: bytes) -> list[str]:
    for mark, encoding in MARKS.items():
        if start.startswith(mark):
            return [encoding]
    # Unmarked UTF-16 shows in the zero halves of its spaces, digits and Latin letters.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(4 * min(even, odd), len(start) / 20):
        return ["utf-16-le" if odd > even else "utf-16-be"]
    return [] if even + odd > len(start) / 20 else ["utf-8", "cp1252"]


def _decodes(path: Path, encoding: str) -> bool:
    try:
        with path.open(encoding=encoding) as file:
            while file.read(BLOCK):
                pass
    except UnicodeError:
        return False
    return True


def _require_western(path: Path) -> None:
    with path.open("rb") as file:
        number = 1
        while block := file.read(BLOCK):
            if found := NOT_WESTERN.search(block):
                number += block.count(b"\n", 0, found.start())
                cause = f"mixes encodings, or has one for another script (see line {number})"
                raise InputError(path, cause, "Save it as UTF-8 text")
            number += block.count(b"\n")
