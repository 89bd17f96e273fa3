"""Numbers and names as a reader sees them."""

import math
import unicodedata
from itertools import pairwise

from attriscope.report.blocks import Cell, Table
from attriscope.xai.statistics import Estimate

MISSING = "–"
MOST_ROWS = 300

Printed = tuple[str, tuple[str, ...]]  # A cell, and the bounds of its interval if it has one.


def cell_text(cell: Cell) -> str:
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


def typeset(table: Table) -> tuple[list[str], list[bool], list[list[Printed]]]:
    """Its titles, which columns are numbers, and its first rows with intervals beside values."""
    titles, numeric = table.columns, table.numeric_columns()
    bounds: dict[int, range] = {}
    for index, (low, high) in enumerate(pairwise(titles)):
        if (low, high) == ("Low", "High") and index and numeric[index - 1]:
            bounds[index - 1] = range(index, index + 2)
        elif (name := low.removesuffix(" low")) in titles[:index] and high == f"{name} high":
            bounds[titles.index(name)] = range(index, index + 2)
    kept = [i for i in range(len(titles)) if not any(i in pair for pair in bounds.values())]
    rows = [
        [
            (
                cell_text(row[index]),
                tuple(cell_text(row[i]) for i in bounds.get(index, ()) if row[i] is not None),
            )
            for index in kept
        ]
        for row in table.rows[:MOST_ROWS]
    ]
    return [titles[index] for index in kept], [numeric[index] for index in kept], rows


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


def printable(text: str, longest: int | None = None) -> str:
    """A user's text on one line, without control characters or a file name's undecodable bytes."""
    kept = "".join(" " if unicodedata.category(one) in ("Cc", "Cs") else one for one in text)
    return kept if longest is None or len(kept) <= longest else f"{kept[: longest - 1]}…"
