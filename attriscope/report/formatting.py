"""A table as it is printed."""

from itertools import pairwise

from attriscope.analysis.formatting import *  # noqa: F403
from attriscope.analysis.formatting import cell_text
from attriscope.report.blocks import Table

MOST_ROWS = 300

Printed = tuple[str, tuple[str, ...]]  # A cell, and the bounds of its interval if it has one.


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
