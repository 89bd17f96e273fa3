"""What a run's tests add to its summary and its findings, in either domain."""

from typing import Any, get_args

from attriscope.analysis.scores import Results
from attriscope.xai.audit.finding import Finding, about_the_audit, ranked
from attriscope.xai.audit.judging import Result, Status, strongest

SUPERSEDED_BY = {"accuracy": "errors", "deletion": "phrase"}  # Kinds of an audit that say more.


def all_tests(results: Results, slices: list[Result]) -> list[Result]:
    """One for each id: the failed ones first, and the largest failure first among them."""
    order = get_args(Status)
    tests = strongest([*results.tests, *slices])
    return sorted(tests, key=lambda one: (order.index(one.status), -one.excess))


def summary_of_tests(results: Results, tests: list[Result]) -> dict[str, Any]:
    summary: dict[str, Any] = {f"test/{one.test.id}/rate": one.rate.value for one in tests}
    statuses = [one.status for one in tests]
    for status in get_args(Status) if tests else ():
        summary[f"tests/{status.replace(' ', '_')}"] = statuses.count(status)
    if audit := results.audit:
        summary["model/inputs"] = audit.inputs
        summary["model/errors"] = audit.errors
        summary["model/not_a_number"] = audit.not_a_number
    return summary


def all_findings(results: Results, findings: list[Finding]) -> list[Finding]:
    """The most harmful first. What describes a model that failed a check would only mislead."""
    kinds = {one.kind for one in findings}
    findings = [one for one in findings if SUPERSEDED_BY.get(one.kind) not in kinds]
    if results.audit is None:
        return ranked(findings)
    if results.audit.failed_checks():
        findings = [one for one in findings if one.level == "confirmed" or one.harm == "wrong"]
    return ranked([*about_the_audit(results.audit, results.tests), *findings])
