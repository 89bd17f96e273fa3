"""Numbers and names as a reader sees them."""

import math
import unicodedata

from attriscope.direction import without_controls
from attriscope.xai.statistics import Estimate

MISSING = "–"


def cell_text(cell: str | float | None) -> str:
    """A table's cell, with as many decimals as its size calls for."""
    if cell is None or (isinstance(cell, float) and not math.isfinite(cell)):
        return MISSING
    if isinstance(cell, str):
        return cell
    size = abs(cell)
    if isinstance(cell, int) or size >= 1000:
        return f"{cell:,.0f}"
    if 0 < size < 0.001:
        return f"{cell:.1e}"
    return f"{cell:.{1 if size >= 10 else 2 if size >= 1 else 3}f}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def signed_text(value: float) -> str:
    return f"{'+' if value > 0 else ''}{cell_text(value)}"


def interval_text(estimate: Estimate) -> str:
    if estimate.low is None:
        return MISSING
    return f"{cell_text(estimate.low)} to {cell_text(estimate.high)}"


def p_text(p: float | None) -> str:
    if p is None:
        return f"p = {MISSING}"
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def printable(text: str, longest: int | None = None) -> str:
    """A user's text on one line, without control characters or a file name's undecodable bytes."""
    text = without_controls(text)
    kept = "".join(" " if unicodedata.category(one) in ("Cc", "Cs") else one for one in text)
    return kept if longest is None or len(kept) <= longest else f"{kept[: longest - 1]}…"
