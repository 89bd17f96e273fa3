"""What a run has learned about the model, as data. `report/findings.py` words it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

from attriscope.xai.audit.judging import Level, Result
from attriscope.xai.audit.test import Audit, Example, Test
from attriscope.xai.statistics import Estimate

# The most harmful first:
#   broken       it ignores its input or is not repeatable, or the audit is unfinished
#   change       what differs from a baseline, in its own order
#   wrong        its answers are often wrong, on the whole or for some samples
#   weakness     a failure that the control or the reference does not share
#   shared       what fools the reference too, or a cue that is meant to matter
#   description  what it relies on, and what it withstands
Harm = Literal["broken", "change", "wrong", "weakness", "shared", "description"]
FIX = "Train against this test."  # A remedy that the analysis adds a command to.
CHECKS = {
    "repeatable": (
        "The model is not repeatable: the same input gives different answers.",
        "Switch off its dropout or sampling (`model.eval()`, a temperature of 0), and audit again.",
    ),
    "steady": (
        "The model is erratic: a change far too small to see gives a different answer.",
        "Check that its weights are loaded, and that its input is scaled as in training.",
    ),
    "reads_input": (
        "The model ignores its input: every answer is the same.",
        "Check that its weights are loaded, and that the input reaches it.",
    ),
}


@dataclass(kw_only=True)
class Finding:
    claim: str  # One plain sentence.
    kind: str  # Such as "form", "phrase", "probe", "slice", "region", "cue" or "doubt".
    harm: Harm = "description"
    importance: float = 0.0  # A measured share, from 0 to 1, which ranks it within its harm.
    level: Level = "observed"  # It is `confirmed` by changing the input.
    test: Test | None = None  # With `rate`, the report makes a sentence of its words.
    rate: Estimate | None = None
    control: float | None = None
    evidence: list[str] = field(default_factory=list)  # More sentences on what was measured.
    example: Example | None = None
    remedy: str = ""
    command: str = ""  # The remedy as a line to run. It holds paths, so it is never shared.
    samples: list[str] = field(default_factory=list)  # The ids of those that it counts.
    phrase: str = ""  # What to mark in those texts.
    measures: dict[str, float | str | None] = field(default_factory=dict)  # More CSV columns.
    shareable: bool = False  # Its claim, evidence and remedy quote nothing of the user's.

    @classmethod
    def of(cls, result: Result, claim: str, **more: Any) -> "Finding":
        """Of a test that failed, or whose failure the reference shares. Keywords overrule."""
        failures = [one for one in result.trials if one.failed]
        failures.sort(key=lambda one: (bool(one.control_failed), -(one.effect or 0.0)))
        measured: dict[str, Any] = {
            "kind": result.test.kind,
            "harm": "weakness" if result.status == "failed" else "shared",
            "importance": result.excess if result.status == "failed" else result.rate.low or 0.0,
            "level": result.level,
            "test": result.test,
            "rate": result.rate,
            "control": result.control,
            "example": next((one.example for one in failures if one.example), None),
            "samples": [one.sample for one in failures],
            "shareable": result.test.shareable,
        }
        return cls(claim=claim, **measured | more)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"rate": self.rate and self.rate._asdict()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Finding":
        typed: dict[str, Any] = {
            "test": saved["test"] and Test(**saved["test"]),
            "rate": saved["rate"] and Estimate(**saved["rate"]),
            "example": saved["example"] and Example(**saved["example"]),
        }
        return cls(**saved | typed)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    def place(one: Finding) -> tuple[int, float]:
        return get_args(Harm).index(one.harm), 0.0 if one.harm == "change" else -one.importance

    return sorted(findings, key=place)


def about_the_audit(audit: Audit, results: Iterable[Result]) -> list[Finding]:
    """What a reader must know before any other finding, and the answers that were lost."""
    findings = [
        Finding.of(one, CHECKS[one.test.id][0], harm="broken", remedy=CHECKS[one.test.id][1])
        for one in results
        if one.test.kind == "check" and one.status == "failed"
    ]
    if not audit.finished:
        done = sum(one.done for one in audit.outcomes.values())
        findings.append(
            Finding(
                claim="This audit is unfinished, so it says nothing of what it did not reach.",
                kind="unfinished",
                harm="broken",
                importance=1.0,
                evidence=[f"It stopped with {done:,} of its tests done."],
                remedy="Repeat its command with the same --out.",
                shareable=True,
            )
        )
    if audit.not_a_number or audit.errors:
        findings.append(_lost_answers(audit))
    return findings


def _lost_answers(audit: Audit) -> Finding:
    lost = sum(one.unanswered for one in audit.outcomes.values())
    evidence = []
    if audit.not_a_number:
        count = f"{audit.not_a_number:,} of {audit.inputs:,} inputs"
        evidence.append(f"It gave NaN or no valid answer for {count}.")
    if audit.errors:
        count = f"{audit.errors:,} of its calls"
        evidence.append(f"It raised an error in {count}, and their inputs were sent again.")
    return Finding(
        claim="The model did not answer every input.",
        kind="unanswered",
        harm="weakness",
        importance=(audit.not_a_number + audit.errors) / max(1, audit.inputs),
        evidence=[*evidence, f"The rates leave out {lost:,} of the trials for that."],
        remedy="Look for NaN or a passing error in the model's code.",
        measures={"last_error": audit.last_error or None},
        shareable=True,
    )
