"""A table as it is printed."""

from itertools import pairwise

from attriscope.analysis.formatting import MISSING, cell_text
from attriscope.report.blocks import Cell, Table

MOST_ROWS = 300

Printed = tuple[str, tuple[str, ...]]  # A cell, and the bounds of its interval if it has one.


def typeset(table: Table) -> tuple[list[str], list[bool], list[list[Printed]]]:
    """Its titles, which columns are numbers, and its first rows with intervals beside values."""
    titles, numeric = table.columns, table.numeric_columns()
    words = [title.lower().replace("_", " ") for title in titles]
    bounds: dict[int, range] = {}
    for index, (low, high) in enumerate(pairwise(words)):
        if (low, high) == ("low", "high") and index and numeric[index - 1]:
            bounds[index - 1] = range(index, index + 2)
        elif (name := low.removesuffix(" low")) in words[:index] and high == f"{name} high":
            bounds[words.index(name)] = range(index, index + 2)
    kept = [i for i in range(len(titles)) if not any(i in pair for pair in bounds.values())]
    rows = [
        [(cell_text(row[at]), _ends([row[end] for end in bounds.get(at, ())])) for at in kept]
        for row in table.rows[:MOST_ROWS]
    ]
    return [titles[index] for index in kept], [numeric[index] for index in kept], rows


def _ends(cells: list[Cell]) -> tuple[str, ...]:
    """An interval with one end shows which it lacks."""
    ends = tuple(map(cell_text, cells))
    return () if set(ends) <= {MISSING} else ends
