"""What a run's tests add to its summary and its findings, in either domain."""

import shlex
from dataclasses import dataclass, replace
from typing import Any, get_args

from attriscope.analysis.gate import Requirement, requirements
from attriscope.analysis.replay import replay
from attriscope.analysis.scores import Results
from attriscope.analysis.video.answers import answers
from attriscope.importing import names_code
from attriscope.runs.baseline import IN_MEMORY, Baseline
from attriscope.settings.video_models import ESTIMATORS
from attriscope.xai.audit.finding import FIX, Finding, about_the_audit, ranked
from attriscope.xai.audit.judging import Result, Status, strongest

STEADIED = "--video.steady true"
SUPERSEDED_BY = {"accuracy": "errors", "deletion": "phrase"}  # Kinds of an audit that say more.


def _all_tests(results: Results, slices: list[Result]) -> list[Result]:
    """One for each id: the failed ones first, and the largest failure first among them."""
    order = get_args(Status)
    tests = strongest([*results.tests, *slices])
    return sorted(tests, key=lambda one: (order.index(one.status), -one.excess))


def _summary(results: Results, tests: list[Result]) -> dict[str, Any]:
    rates = {one.test.id: None if one.status == "not run" else one.rate.value for one in tests}
    summary: dict[str, Any] = {f"test/{name}/rate": rate for name, rate in rates.items()}
    statuses = [one.status for one in tests]
    for status in get_args(Status) if tests else ():
        summary[f"tests/{status.replace(' ', '_')}"] = statuses.count(status)
    if (audit := results.audit) and audit.inputs:  # Format 2 did not count them.
        summary["model/inputs"] = audit.inputs
        summary["model/errors"] = audit.errors
        summary["model/not_a_number"] = audit.not_a_number
    return summary


def _all_findings(results: Results, findings: list[Finding]) -> list[Finding]:
    """The most harmful first. What describes a model that failed a check would only mislead."""
    kinds = {one.kind for one in findings}
    findings = [one for one in findings if SUPERSEDED_BY.get(one.kind) not in kinds]
    if results.audit is None:
        return ranked(findings)
    if results.audit.failed_checks():
        findings = [one for one in findings if one.level == "confirmed" or one.harm == "wrong"]
        findings = [one for one in findings if one.kind not in ("slice", "doubt")]
    return ranked([*about_the_audit(results.audit, results.tests), *findings])


@dataclass
class Conclusions:
    """What the tests, the baseline and the requirements make of a run."""

    summary: dict[str, Any]
    findings: list[Finding]
    tests: list[Result]
    changes: list[str | None]  # Of the same tests, against a baseline.
    requirements: list[Requirement]


def conclude(
    results: Results, summary: dict[str, Any], findings: list[Finding], slices: list[Result]
) -> Conclusions:
    tests, findings = _all_tests(results, slices), _all_findings(results, findings)
    summary = summary | _summary(results, tests) | answers(results, findings)
    replayed, verdicts = None, dict[str, str]()
    if baseline := Baseline.kept_in(results.run):
        replayed = replay(baseline, Baseline.of(results.run))
        findings = ranked(replayed.findings(findings))
        verdicts = {one.new.test.id: one.verdict for one in replayed.changes}
        summary |= replayed.summary()
    findings = [_with_command(one, results) for one in findings]
    if required := requirements(results, summary, replayed):
        met = sum(one.is_met for one in required)
        summary |= {"require/met": met, "require/not_met": len(required) - met}
    by_test = [verdicts.get(one.test.id) for one in tests]
    return Conclusions(summary, findings, tests, by_test, required)


def _with_command(finding: Finding, results: Results) -> Finding:
    """The remedy as a line that can be run."""
    if FIX not in finding.remedy:
        return finding
    ckpt, run = results.config.get("ckpt", ""), str(results.run.path)
    if ckpt and _is_trainable(results.config):
        line = shlex.join(["attriscope", "train", "--ckpt", ckpt, "--fix", run])
        line += " --data TRAINING_DATA"
        if STEADIED in finding.remedy:  # Training alone mends little of what this does.
            line += f" {STEADIED}"
    else:
        line = f"change = attriscope.augment({run!r})  # Then train on change(sample)."
    other = finding.remedy.replace(FIX, "").strip()
    remedy = f"{other} Or {FIX.lower()}" if other else FIX  # The command follows what it does.
    return replace(finding, remedy=remedy, command=line)


def _is_trainable(config: dict[str, Any]) -> bool:
    """One of our checkpoints, or a Hugging Face classifier."""
    ckpt, classifier = config["ckpt"], config["classifier"]
    is_code = ckpt.endswith(IN_MEMORY) or names_code(ckpt) or ckpt in ESTIMATORS
    is_other = config.get("toolbox", {}).get("path") or classifier.get("candidates")
    return not (is_code or is_other)
