"""A column of cells as numbers, however a spreadsheet or a logger spelled them.

Arrow does the work, since an hour of pulse has millions of cells.
"""

import re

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
HOUR, DAY = 3600, 86_400
Cells = pa.ChunkedArray


def is_clock(cell: str) -> bool:
    return bool(re.fullmatch(CLOCK, cell))


def is_value(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell)) or is_clock(cell)


def is_word(cell: str) -> bool:
    return not (is_value(cell) or re.fullmatch(MISSING, cell))


def matching(cells: Cells, *patterns: str) -> np.ndarray:
    return pc.match_substring_regex(cells, f"^(?:{'|'.join(patterns)})$").to_numpy()


def holds_clock(cells: Cells) -> bool:
    return bool(matching(cells[:100], CLOCK).sum() > matching(cells[:100], NUMBER).sum())


def to_numbers(cells: Cells) -> np.ndarray:
    """NaN where there is none. Times of day become seconds."""
    if holds_clock(cells):
        return _seconds(cells)
    if not (plain := matching(cells, PLAIN_NUMBER, "")).all() or _may_be_grouped(cells):
        cells = pc.replace_substring(pc.replace_substring_regex(cells, "['’ ]", ""), "−", "-")
        if mark := _thousands_mark(cells):
            cells = pc.replace_substring(cells, mark, "")
        cells = pc.replace_substring(cells, ",", ".")
        plain = matching(cells, PLAIN_NUMBER)
    values = _floats(cells, plain)
    return np.where(np.isfinite(values), values, np.nan)


def _floats(cells: Cells, usable: np.ndarray) -> np.ndarray:
    usable = pc.and_(pa.array(usable), pc.not_equal(cells, ""))
    return pc.cast(pc.if_else(usable, cells, None), pa.float64()).to_numpy()


def _may_be_grouped(cells: Cells) -> bool:
    """1.012 is a plain number, but may stand beside 987."""
    return bool(matching(cells, r"[-+]?[1-9]\d{0,2}\.\d{3}", r"[^.]*").all())


def _thousands_mark(cells: Cells) -> str:
    """Judged on the whole column, since 1,234 alone could be either."""
    for mark, other in (",.", ".,"):
        has_mark = pc.match_substring(cells, mark)
        marked = cells.filter(has_mark)
        grouped = rf"[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d*)?"
        if not len(marked) or not matching(marked, grouped, MISSING).all():
            continue
        if matching(marked, rf".*[{mark}].*[.,].*").any():
            return mark
        # Beside 987, 1,012 is a thousand and twelve. Beside 2, it is about one.
        largest = [
            np.nanmax(np.abs(_floats(part, matching(part, PLAIN_NUMBER))), initial=0)
            for part in (
                pc.replace_substring(cells.filter(pc.invert(has_mark)), other, "."),
                pc.replace_substring(marked, mark, "."),
            )
        ]
        if largest[0] > max(100, largest[1]):
            return mark
    return ""


def _seconds(cells: Cells) -> np.ndarray:
    found = pc.extract_regex(cells, f"^{CLOCK}$")
    parts = [pc.struct_field(found, name).fill_null("") for name in ("hour", "minute", "second")]
    parts[2] = pc.replace_substring_regex(parts[2], "[,:]", ".")
    hour, minute, second = (_floats(part, np.ones(len(part), bool)) for part in parts)
    half = pc.struct_field(found, "half").fill_null("")
    hour = np.where(matching(half, ""), hour, hour % 12 + 12 * matching(half, "[Pp]."))
    seconds = HOUR * np.nan_to_num(hour) + 60 * minute + second
    known = np.isfinite(seconds)
    # The date is ignored, since 01/02 is ambiguous; passing midnight is enough to know.
    seconds[known] = np.unwrap(seconds[known], period=DAY if np.isfinite(hour).any() else HOUR)
    return seconds
