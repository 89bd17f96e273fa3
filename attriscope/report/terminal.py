"""The results in the terminal."""

import textwrap
from functools import partial

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from attriscope.report.blocks import Analysis, Table
from attriscope.report.formatting import cell_text, printable
from attriscope.report.scores import Results

MOST_ROWS, MOST_FINDINGS, MOST_EVIDENCE = 30, 8, 4
INDENT = "   "
WIDEST_PROSE = 100
WIDTH_IN_A_FILE = 120


def print_results(results: Results, analysis: Analysis, wandb_lines: list[str]) -> None:
    """The findings come first, and the foremost again at the end, where the eye rests."""
    manifest, findings = results.manifest, analysis.findings
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, WIDTH_IN_A_FILE)

    def say(line: str, style: str = "") -> None:
        console.print(_text(console, line), style=style, soft_wrap=True)

    if findings:
        console.print()
        say("Findings", "bold")
        wrap = partial(textwrap.wrap, width=max(20, min(console.width, WIDEST_PROSE)))
        for number, one in enumerate(findings[:MOST_FINDINGS], start=1):
            for line in wrap(f"{number}. {one.finding}", subsequent_indent=INDENT):
                say(line, "bold")
            evidence = one.evidence if number <= MOST_EVIDENCE else ""
            for line in wrap(evidence, initial_indent=INDENT, subsequent_indent=INDENT):
                say(line)
        if len(findings) > MOST_FINDINGS:
            say(f"and {len(findings) - MOST_FINDINGS:,} more in tables/findings.csv")
    shown = [table for table in analysis.tables() if table.in_terminal]
    for table in sorted(shown, key=lambda table: table.name == "verdict"):
        console.print()
        say(table.caption.split(". ")[0].rstrip("."), "bold")
        console.print(_grid(console, table))
        if len(table.rows) > MOST_ROWS:
            say(f"and {len(table.rows) - MOST_ROWS:,} more in tables/{table.name}.csv")
    console.print()
    if verdict := analysis.summary.get("verdict/text"):
        console.print(_text(console, f"Verdict: {verdict}"), end="\n\n")
    for note in manifest.notes:
        say(f"Note: {note}")
    for name, reason in manifest.skipped_inputs.items():
        say(f"Skipped {name}: {reason}", "yellow")
    for line in wandb_lines:
        say(line)
    if results.unfinished:
        say(results.unfinished, "yellow")
    if findings:
        console.print()
        say(f"Main finding: {findings[0].finding}", "bold")
    say(f"Report: {results.run.report_path}")


def _grid(console: Console, table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title, numeric in zip(table.columns, table.numeric_columns(), strict=True):
        grid.add_column(
            _text(console, title), justify="right" if numeric else "left", overflow="fold"
        )
    for row in table.rows[:MOST_ROWS]:
        grid.add_row(*(_text(console, cell_text(cell)) for cell in row))
    return grid


def _text(console: Console, text: str) -> Text:
    """Never markup or an escape sequence, and never a character that the terminal cannot take."""
    return Text(printable(text).encode(console.encoding, "replace").decode(console.encoding))
