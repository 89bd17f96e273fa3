"""A column of cells as numbers, however a spreadsheet or a logger spelled them.

Arrow does the work, since an hour of pulse has millions of cells.
"""

import re
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = r"(?i:nan?|n/a|n\.a\.|<na>|null|none|--?|[–—?.]|-?inf|#N/A|#[A-Z/0]+[!?])?"
NUMBER = r"[-+−]?(\d[\d.,'’ ]*|[.,]\d+)([eE][-+]?\d+)?"
PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
CLOCK = (
    r"(?:.{0,40}\d,?[T_ ] *)?(?:(?P<hour>\d{1,2}):)?(?P<minute>\d{1,2}):"
    r"(?P<second>\d\d(?:[.,]\d+|:\d{3})?) *(?P<half>[AaPp][Mm])? *(?:Z|UTC|GMT|[-+]\d\d:?\d*)?"
)
SPELLINGS = {",": {",": ""}, ".": {".": "", ",": "."}, "": {",": "."}}  # By the thousands mark.
HOUR, DAY = 3600, 86_400
Cells: TypeAlias = pa.ChunkedArray


def is_clock(cell: str) -> bool:
    return bool(re.fullmatch(CLOCK, cell))


def is_value(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell)) or is_clock(cell)


def is_word(cell: str) -> bool:
    return not (is_value(cell) or re.fullmatch(MISSING, cell))


def matching(cells: Cells, *patterns: str) -> np.ndarray:
    found = pc.match_substring_regex(cells, f"^(?:{'|'.join(patterns)})$")
    return found.to_numpy(zero_copy_only=False)


def holds_clock(cells: Cells) -> bool:
    return bool(matching(cells[:100], CLOCK).sum() > matching(cells[:100], NUMBER).sum())


def are_values(cells: Cells) -> np.ndarray:
    """`is_value` for each. Most blocks are plain numbers, and converting is the quickest test."""
    return np.concatenate(
        [
            matching(block, NUMBER, CLOCK) if _cast(block) is None else np.ones(len(block), bool)
            for block in cells.chunks
        ]
    )


def to_numbers(cells: Cells) -> np.ndarray:
    """NaN where there is none. Times of day become seconds."""
    if holds_clock(cells):
        return _seconds(cells)
    return _floats(cells, SPELLINGS[_thousands_mark(cells)])


def _cast(cells: pa.Array) -> pa.Array | None:
    try:
        cells[:20].cast(pa.float64())  # Arrow is slow to fail on many cells.
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _floats(cells: Cells, spelling: dict[str, str]) -> np.ndarray:
    """A block at a time, each with only as much mending as it needs."""
    blocks = [np.empty(0)]
    for block in cells.chunks:
        for written, meant in spelling.items():
            block = pc.replace_substring(block, written, meant)
        if (numbers := _cast(block)) is None:
            block = pc.replace_substring(pc.replace_substring_regex(block, "['’ ]", ""), "−", "-")
            numbers = pc.if_else(matching(block, PLAIN_NUMBER), block, None).cast(pa.float64())
        blocks.append(numbers.to_numpy(zero_copy_only=False))
    values = np.concatenate(blocks)
    values[np.isinf(values)] = np.nan
    return values


def _thousands_mark(cells: Cells) -> str:
    """Judged on the whole column, since 1,234 alone could be either."""
    for mark, other in (",.", ".,"):
        grouped = rf"[-+−]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d*)?"
        if not matching(cells[:1000], grouped, f"[^{mark}]*", MISSING).all():
            continue
        marked = cells.filter(has_mark := pc.match_substring(cells, mark))
        if not len(marked) or not matching(marked, grouped, MISSING).all():
            continue
        if matching(marked, rf".*\d[{mark}].*[.,].*").any():
            return mark
        # Beside 987, 1,012 is a thousand and twelve. Beside 2, it is about one.
        parts = (cells.filter(pc.invert(has_mark)), marked)
        plain, small = (np.nanmax(abs(_floats(one, {",": "."})), initial=0) for one in parts)
        if plain > max(100, small):
            return mark
    return ""


def _seconds(cells: Cells) -> np.ndarray:
    found = pc.extract_regex(cells, f"^{CLOCK}$")
    parts = [pc.struct_field(found, name).fill_null("") for name in ("hour", "minute", "second")]
    hour, minute, second = (_floats(part, {",": ".", ":": "."}) for part in parts)
    half = pc.struct_field(found, "half").fill_null("")
    hour = np.where(matching(half, ""), hour, hour % 12 + 12 * matching(half, "[Pp]."))
    seconds = HOUR * np.nan_to_num(hour) + 60 * minute + second
    known = np.isfinite(seconds)
    # The date is ignored, since 01/02 is ambiguous; passing midnight is enough to know.
    seconds[known] = np.unwrap(seconds[known], period=DAY if np.isfinite(hour).any() else HOUR)
    return seconds
