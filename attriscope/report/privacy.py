"""What may leave the machine, in W&B or in a private page: built up from what is declared to.

Blocks declare themselves (see `blocks.py`), and `shareable_keys.py` lists keys and settings.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from attriscope.analysis.scores import Results
from attriscope.analysis.stand_ins import Kind
from attriscope.report.blocks import Analysis, Block, Cell, Figure, Section, Table
from attriscope.report.findings import shareable_finding
from attriscope.report.shareable_keys import ShareableKeys, is_number
from attriscope.report.shareable_notes import shareable_notes
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result

PRIVATE = (
    "Faces, texts, names and paths are left out, as are the notes' details. The run folder has "
    "them, and its stand_ins.csv says what each numbered name stands for."
)
NO_FACE = "The face is left out of a private page."
BARRED = "The face is not drawn: UBFC-rPPG's makers forbid showing subjects 21 and 27."
# By a column's title in lower case, what its cells name.
NAMING: dict[str, Kind] = {
    **dict.fromkeys(("sample", "clip"), "sample"),
    **dict.fromkeys(("group", "subject"), "group"),
    **dict.fromkeys(("column", "condition"), "column"),
    **dict.fromkeys(("true_label", "predicted_label", "explained_label"), "class"),
    **dict.fromkeys(("class", "true class", "truth", "answer"), "class"),
    "recording": "recording",
    "value": "value",
}


class Sharing:
    """Makes the shareable part of a run's results."""

    def __init__(self, results: Results, tests: Iterable[Result] = ()) -> None:
        """`tests` are those that an analysis has added to the audit's."""
        self.keys = ShareableKeys(results.manifest, (one.test for one in [*results.tests, *tests]))
        self.stand_ins = results.stand_ins
        self.notes = shareable_notes(results.manifest)

    def analysis(self, whole: Analysis) -> Analysis:
        sections = [self._section(one) for one in whole.sections]
        if self.notes.rows:
            sections.append(Section("Fallbacks", [self.notes], "notes"))
        return Analysis(
            self.keys.of(whole.summary),
            [one for one in sections if one.blocks],
            self._blocks(whole.attachments),
            [self.finding(one) for one in whole.findings],
        )

    def finding(self, finding: Finding) -> Finding:
        samples = [self.stand_ins.of("sample", name) for name in finding.samples]
        return replace(shareable_finding(finding), samples=samples)

    def table(self, table: Table) -> Table:
        """Its columns of numbers and of our own words, and stand-ins for those of names."""
        titles = [title.lower() for title in table.columns]
        if "method" in titles and "metric" in titles:  # One unlisted record costs only its row.
            places = titles.index("method"), titles.index("metric")
            rows = [
                row for row in table.rows if all(self.keys.is_name(str(row[at])) for at in places)
            ]
            table = replace(table, rows=rows)
        columns = {
            (place, title): cells
            for place, title in enumerate(table.columns)
            if (cells := self._column(table, place, title)) is not None
        }
        rows = [list(row) for row in zip(*columns.values(), strict=True)]
        return Table(
            table.name, table.caption, [title for _, title in columns], rows, folded=table.folded
        )

    def _column(self, table: Table, place: int, title: str) -> list[Cell] | None:
        cells = [row[place] for row in table.rows]
        texts = {str(cell) for cell in cells if not is_number(cell) and cell != ""}
        if not texts or title in table.words:
            return cells
        if kind := NAMING.get(title.lower()):
            return [
                cell if cell in (None, "") else self.stand_ins.of(kind, str(cell)) for cell in cells
            ]
        return cells if all(map(self.keys.is_name, texts)) else None

    def _section(self, section: Section) -> Section:
        blocks = self._blocks(section.blocks, paragraphs=section.shareable)
        return Section(section.title if section.shareable else "", blocks, section.chapter)

    def _blocks(self, blocks: Iterable[Block], paragraphs: bool = False) -> list[Any]:
        kept: list[Block] = []
        for block in blocks:
            if isinstance(block, str):
                if paragraphs:
                    kept.append(block)
                continue
            shared = block if block.shareable is True else block.shareable
            if isinstance(shared, Figure):
                kept.append(shared)
            elif isinstance(shared, Table) and (table := self.table(shared)).columns:
                kept.append(table)
        return kept
