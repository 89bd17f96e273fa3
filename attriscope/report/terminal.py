"""The results in the terminal."""

import textwrap

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from attriscope.analysis.formatting import cell_text, printable
from attriscope.analysis.scores import Results
from attriscope.analysis.tests import Conclusions
from attriscope.analysis.video.answers import short_answers
from attriscope.direction import isolated
from attriscope.report.blocks import Analysis, Table
from attriscope.report.findings import before_and_after, evidence
from attriscope.xai.audit.finding import Finding

MOST_ROWS, MOST_FINDINGS, MOST_IN_FULL, MOST_RATES = 30, 8, 3, 3
WIDTH_IN_A_FILE = 120
INDENT = "   "
# The tables that tell of what was left out or done another way, and a row of each as a line.
WARNINGS = {
    "skipped_samples": "Skipped {1} of the samples: {0}",
    "not_ablated": "Not ablated, {0}: {1}",
    "preparation": "Note on {0}: {1}",
}


class Terminal:
    """About one screen. `verbose` adds the tables, and every finding's evidence."""

    def __init__(self, verbose: bool = False) -> None:
        self.verbose = verbose
        self.console = Console(markup=False, highlight=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = max(self.console.width, WIDTH_IN_A_FILE)

    def results(self, results: Results, analysis: Analysis) -> None:
        for name, answer in short_answers(analysis.summary).items():
            self._say(f"{name}: {answer}")
        self._findings(analysis.findings)
        tables = {table.name: table for table in analysis.tables() if table.in_terminal}
        if self.verbose:
            for name in sorted(tables, key=lambda name: name == "verdict"):
                if name not in WARNINGS:
                    self._table(tables[name])
        elif "heart_rates" in tables:
            self._rates(tables["heart_rates"])
        self._say()
        if verdict := analysis.summary.get("verdict/text"):
            self.console.print(self._text(f"Verdict: {verdict}"), end="\n\n")
        for note in results.manifest.notes:
            self._say(f"Note: {note}")
        for name, line in WARNINGS.items():
            for row in tables[name].rows if name in tables else ():
                self._say(line.format(*map(cell_text, row)), "yellow")
        for name, reason in results.manifest.skipped_inputs.items():
            self._say(f"Skipped {name}: {reason}", "yellow")
        if not self.verbose and tables.keys() - WARNINGS:
            self._say("The tables are in the report; --verbose prints them here.")

    def ending(self, results: Results, concluded: Conclusions, wandb_lines: list[str]) -> None:
        for line in wandb_lines:
            self._say(line)
        if results.unfinished:
            self._say(results.unfinished, "yellow")
        if self.verbose and concluded.findings:  # The tables have pushed it off the screen.
            self._say()
            self._say(f"Main finding: {concluded.findings[0].claim}", "bold")
        for text, is_met, reason in concluded.requirements:
            status, style = ("Met", "green") if is_met else ("Not met", "bold red")
            self._say(f"{status}: {text} ({reason})", style)
        self._say(f"Report: {results.run.report_path}")

    def _findings(self, findings: list[Finding]) -> None:
        if findings:
            self._say()
            self._say("Findings", "bold")
        shown = findings if self.verbose else findings[:MOST_FINDINGS]
        for number, one in enumerate(shown, start=1):
            self._say(f"{number}. {one.claim}", "bold")
            is_main = number == 1 or (number <= MOST_IN_FULL and one.harm != "description")
            if self.verbose or is_main:
                self._evidence(one)
        if len(findings) > len(shown):
            self._say(f"The report has all {len(findings)}, with their evidence.")

    def _rates(self, table: Table) -> None:
        """Whoever gave a video or two wants to know the rate."""
        if len(table.rows) <= MOST_RATES and "Rate" in table.columns:
            self._say()
            for cells in table.rows:
                row = dict(zip(table.columns, cells, strict=True))
                rate = "none" if row["Rate"] is None else f"{row['Rate']:.1f} bpm"
                doubt = "" if row["Confident"] == "yes" else ", not confident"
                self._say(f"Heart rate of {row['Recording']}: {rate}{doubt}")

    def _evidence(self, finding: Finding) -> None:
        before, after = before_and_after(finding.example)
        parts = {"": evidence(finding), "Before: ": before, "After:  ": after}
        for lead, text in (parts | {"Remedy: ": finding.remedy}).items():
            width = max(20, self.console.width - len(INDENT + lead))
            for number, line in enumerate(textwrap.wrap(text, width)):
                self._say(INDENT + (" " * len(lead) if number else lead) + line)
        if finding.command:  # On one line, so that it can be copied.
            self._say(f"{INDENT}{' ' * len('Remedy: ')}{finding.command}")

    def _table(self, table: Table) -> None:
        self._say()
        self._say(table.caption.split(". ")[0].rstrip("."), "bold")
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for title, numeric in zip(table.columns, table.numeric_columns(), strict=True):
            grid.add_column(
                self._text(title), justify="right" if numeric else "left", overflow="fold"
            )
        for row in table.rows[:MOST_ROWS]:
            grid.add_row(*(self._text(cell_text(cell)) for cell in row))
        self.console.print(grid)
        if len(table.rows) > MOST_ROWS:
            self._say(f"and {len(table.rows) - MOST_ROWS:,} more in tables/{table.name}.csv")

    def _say(self, line: str = "", style: str = "") -> None:
        self.console.print(self._text(line), style=style, soft_wrap=True)

    def _text(self, text: str) -> Text:
        """Never markup or an escape sequence, nor a character that the terminal cannot take."""
        encoding = self.console.encoding
        return Text(isolated(printable(text)).encode(encoding, "replace").decode(encoding))
