"""Findings: what a run has learned about the model, in order and as a table."""

from attriscope.report.blocks import Cell, Finding, Table

ACCURACY = "accuracy"  # The kind of the finding that only counts the errors against the labels.
SUPERSEDED_BY = {ACCURACY: "errors", "deletion": "phrase"}  # Kinds of an audit that say more.
COLUMNS = ["finding", "evidence", "phrase", "kind", "importance", "samples"]


def ranked(findings: list[Finding]) -> list[Finding]:
    """The most important first. Why the model errs comes before the count of its errors."""
    kinds = {one.kind for one in findings}
    findings = [one for one in findings if SUPERSEDED_BY.get(one.kind) not in kinds]
    return sorted(findings, key=lambda one: (one.kind == ACCURACY, -one.importance))


def findings_table(findings: list[Finding]) -> Table:
    measures = [name for one in findings for name in one.measures if name not in COLUMNS]
    measures = list(dict.fromkeys(measures))
    rows: list[list[Cell]] = [
        [
            *(one.finding, one.evidence, one.phrase, one.kind, one.importance, len(one.samples)),
            *map(one.measures.get, measures),
        ]
        for one in findings
    ]
    return Table("findings", "The findings, most important first.", COLUMNS + measures, rows)
