"""What a build server shows: `junit.xml`, and `summary.md` for a job's page or a comment."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from attriscope.analysis.formatting import percent, printable
from attriscope.analysis.gate import Requirement
from attriscope.files import write_text
from attriscope.report.findings import evidence
from attriscope.xai.audit.changes import REGRESSIONS
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result

MOST_FINDINGS = 5


def write_junit(
    path: Path,
    requirements: Sequence[Requirement],
    tests: Sequence[Result],
    changes: Sequence[str | None],
) -> None:
    """With a baseline, a test that fails as it did before is no failure here."""
    cases = {
        "requirements": [
            (one.text, "" if one.is_met else "failure", one.reason) for one in requirements
        ],
        "tests": [_case(one, change) for one, change in zip(tests, changes, strict=True)],
    }
    root = ElementTree.Element("testsuites", name="attriscope")
    for name, rows in cases.items():
        marks = [mark for _, mark, _ in rows]
        counts = {"tests": len(rows), "failures": marks.count("failure")}
        counts["skipped"] = marks.count("skipped")
        attributes = {key: str(count) for key, count in counts.items()}
        suite = ElementTree.SubElement(root, "testsuite", attributes, name=name)
        for title, mark, message in rows:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=printable(title))
            if mark:
                ElementTree.SubElement(case, mark, message=printable(message))
    ElementTree.indent(root)
    write_text(path, ElementTree.tostring(root, "unicode"))


def _case(result: Result, change: str | None) -> tuple[str, str, str]:
    is_failure = change in REGRESSIONS if change else result.status == "failed"
    mark = "failure" if is_failure else "skipped" if result.status == "not run" else ""
    rate = result.rate
    measured = f"{percent(rate.value)} of {rate.n} fail" if rate.value is not None else ""
    return result.test.id, mark, "; ".join(filter(None, [change, measured, result.note]))


def write_markdown(
    path: Path,
    requirements: Sequence[Requirement],
    findings: Sequence[Finding],
    summary: Mapping[str, object],
) -> None:
    verdict = "passed" if all(one.is_met for one in requirements) else "failed"
    lines = [f"## Attriscope: {verdict}" if requirements else "## Attriscope", ""]
    for one in requirements:
        lines.append(
            f"- **{'Met' if one.is_met else 'Not met'}:** {_plain(one.text)} ({one.reason})"
        )
    if "tests/failed" in summary:
        counts = (f"{summary[f'tests/{one}']} {one}" for one in ("failed", "passed", "not_run"))
        lines.append(f"- Tests: {', '.join(counts).replace('_', ' ')}")
    lines.append("")
    for number, finding in enumerate(findings[:MOST_FINDINGS], start=1):
        lines.append(f"{number}. **{_plain(finding.claim)}** {_plain(evidence(finding))}")
    write_text(path, "\n".join(lines) + "\n")


def _plain(text: str) -> str:
    """A user's text makes no link, image, tag or mention."""
    return re.sub(r"([\\`*_\[\]<>|~&#!@$:])", r"\\\1", printable(text))
