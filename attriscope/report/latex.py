"""Tables for a paper: rounded, with their intervals, for the `booktabs` package."""

from pathlib import Path

from pylatexenc.latexencode import UnicodeToLatexEncoder

from attriscope.analysis.formatting import printable
from attriscope.files import write_text
from attriscope.report.blocks import Table
from attriscope.report.formatting import MOST_ROWS, typeset

ENCODER = UnicodeToLatexEncoder(unknown_char_warning=False)


def write_latex(path: Path, table: Table) -> None:
    columns, numeric, rows = typeset(table)
    caption = table.caption
    if len(table.rows) > MOST_ROWS:
        caption += f" The first {MOST_ROWS} of {len(table.rows):,} rows."
    cells = [
        [
            _number(value) + (f" [{', '.join(map(_number, bounds))}]" if bounds else "")
            if is_number
            else _text(value)
            for (value, bounds), is_number in zip(row, numeric, strict=True)
        ]
        for row in rows
    ]
    if any(bounds for row in rows for _, bounds in row):
        caption += " Brackets hold 95% intervals."
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_text(caption)}}}",
        rf"\begin{{tabular}}{{{''.join('r' if one else 'l' for one in numeric) or 'l'}}}",
        r"\toprule",
        _row([_text(title) for title in columns]),
        r"\midrule",
        *map(_row, cells),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    write_text(path, "\n".join(lines) + "\n")


def _row(cells: list[str]) -> str:
    line = " & ".join(cells) + r" \\"
    return f"{{}}{line}" if line[0] in "[*" else line  # Or the row before takes it as an option.


def _text(text: str) -> str:
    return ENCODER.unicode_to_latex(printable(text))


def _number(text: str) -> str:
    return f"$-${_text(text[1:])}" if text.startswith("-") else _text(text)
