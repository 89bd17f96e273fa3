"""Findings and tests in words, and as tables."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from attriscope.analysis.formatting import percent, printable
from attriscope.analysis.gate import Requirement
from attriscope.report.blocks import Cell, Table
from attriscope.report.shareable_keys import has_our_id
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.test import Example, Test

COLUMNS = [
    *("finding", "evidence", "phrase", "kind", "importance", "samples"),
    *("test", "level", "rate", "rate_low", "rate_high", "before", "after", "remedy"),
]
LONGEST_EXAMPLE, LEAD_IN = 160, 40  # Characters.
# By kind, what is shared in place of a claim that may quote the user's data.
UNWORDED = {
    "phrase": "The answer depends on a phrase",
    "slice": "The model does worse on one slice of the data",
    "doubt": "Some of the rates are in doubt",
    "segment": "One part of a text weighs most on its answer",
}


def evidence(finding: Finding) -> str:
    """What was changed, what happened and to how many, and then the finding's own sentences."""
    test, rate = finding.test, finding.rate
    if test is None or rate is None or rate.value is None:
        return " ".join(finding.evidence)
    count = f"{round(rate.value * rate.n):,} of {rate.n:,} {test.of}"
    interval = f"95% interval {percent(rate.low or 0)} to {percent(rate.high or 0)}"
    share = f"{percent(rate.value)}, {interval}"
    counted = f"{test.change} {test.outcome} in {count}"
    if rate.groups > 1:
        counted += f" ({share})"
    if finding.control is not None:
        counted += f", against {percent(finding.control)} for {test.control}"
    return " ".join([f"{counted}.", *finding.evidence])


def before_and_after(example: Example | None) -> tuple[str, str]:
    """Each input with its answer. A long text is shown from near its first change."""
    if example is None:
        return "", ""
    before, after, answer_before, answer_after = astuple(example)
    pairs = enumerate(zip(before, after, strict=False))
    first = next((at for at, (old, new) in pairs if old != new), min(len(before), len(after)))
    is_long = max(len(before), len(after)) > LONGEST_EXAMPLE and first > LEAD_IN
    start = before.rfind(" ", 0, first - LEAD_IN) + 1 if is_long else 0
    start = start if first - start < 2 * LEAD_IN or not is_long else first - LEAD_IN
    lead = "…" if start else ""
    return (
        f"{printable(lead + before[start:], LONGEST_EXAMPLE)} → {printable(answer_before)}",
        f"{printable(lead + after[start:], LONGEST_EXAMPLE)} → {printable(answer_after)}",
    )


def shareable_test(test: Test) -> Test:
    """Built anew from what is ours, so that no field of the user's can come along."""
    if test.shareable:
        return replace(test, spec={})
    words = {"change": "The change", "outcome": "makes the test fail", "control": "its control"}
    name = test.id if has_our_id(test) else test.kind
    return Test(id=name, kind=test.kind, rule=test.rule, shareable=True, **words)  # type: ignore[arg-type]


def shareable_finding(finding: Finding) -> Finding:
    """Its numbers, and its words only where they are declared to quote nothing of the user's."""
    is_ours = finding.shareable
    unworded = UNWORDED.get(finding.kind, f"A finding of the kind “{finding.kind}”")
    if finding.test and has_our_id(finding.test):
        unworded = f"A finding of the test `{finding.test.id}`"
    numbers = {name: one for name, one in finding.measures.items() if not isinstance(one, str)}
    return Finding(
        claim=finding.claim if is_ours else f"{unworded}; the run folder has the details.",
        kind=finding.kind,
        harm=finding.harm,
        importance=finding.importance,
        level=finding.level,
        test=finding.test and shareable_test(finding.test),
        rate=finding.rate,
        control=finding.control,
        evidence=finding.evidence if is_ours else [],
        remedy=finding.remedy if is_ours else "",
        measures={**numbers} if is_ours else {},
        shareable=True,
    )


def findings_table(findings: list[Finding]) -> Table:
    measures = [name for one in findings for name in one.measures if name not in COLUMNS]
    measures = list(dict.fromkeys(measures))
    rows: list[list[Cell]] = [
        [
            *(one.claim, evidence(one), one.phrase, one.kind, one.importance, len(one.samples)),
            *(one.test.id if one.test else "", one.level),
            *(one.rate[:3] if one.rate else (None, None, None)),
            *(*before_and_after(one.example), f"{one.remedy} {one.command}".strip()),
            *map(one.measures.get, measures),
        ]
        for one in findings
    ]
    caption = "What the tests and explanations show about the model, most important first."
    return Table("findings", caption, COLUMNS + measures, rows, in_paper=COLUMNS[:2])


def tests_table(results: list[Result], changes: Sequence[str | None]) -> Table:
    """`changes` are the same tests' verdicts against a baseline."""
    words = ["test", "status", "variant", "change"]
    shared = _tests([*map(shareable_result, results)], changes)
    return replace(_tests(results, changes), shareable=replace(shared, words=words))


def shareable_result(result: Result) -> Result:
    return replace(result, test=shareable_test(result.test), note="", trials=())


def _tests(results: list[Result], changes: Sequence[str | None]) -> Table:
    columns = ["test", "status", "rate", "rate_low", "rate_high", "control", "n", "change"]
    rows: list[list[Cell]] = [
        [
            *(one.test.id, one.status, *one.rate[:3]),
            *(one.control, one.rate.n, change, one.test.variant, one.note),
        ]
        for one, change in zip(results, changes, strict=True)
    ]
    caption = (
        "Every test, by its strongest variant. The rate is the share of its n samples that "
        "failed; the control is the same share for what it is held against."
    )
    table = Table("tests", caption, [*columns, "variant", "note"], rows)
    return table if any(changes) else table.keeping([0, 1, 2, 3, 4, 5, 6, 8, 9])


def requirements_table(requirements: list[Requirement]) -> Table:
    rows: list[list[Cell]] = [
        [one.text, "met" if one.is_met else "not met", one.reason] for one in requirements
    ]
    columns = ["Requirement", "Status", "Reason"]
    caption = "The requirements that were set for this run."
    return Table("requirements", caption, columns, rows, shareable=True, words=columns[1:])
