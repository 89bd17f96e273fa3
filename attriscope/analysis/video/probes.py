"""What fools a pulse model: each probe's threshold, and the findings of probes and own tests."""

from dataclasses import dataclass, field
from math import ceil, floor, inf
from typing import Any

import numpy as np

from attriscope.analysis.formatting import counted, listed
from attriscope.analysis.scores import Results, summary_keys
from attriscope.xai.audit.finding import FIX, Finding
from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.video.catalogue import FEW_CLIPS, PROBES, STEADY, amount, sentence_case
from attriscope.xai.statistics import MIN_GROUPS, Estimate, group_interval

MODEL = "the model"
REFERENCES = ("pos", "chrom")
RARE, COMMON = 0.25, 0.5  # Shares of the clips.


class Probed:
    """One probe, over all clips."""

    def __init__(self, result: Result) -> None:
        self.result, test, trials = result, result.test, result.trials
        self.name, self.probe = test.id, PROBES[test.id]
        self.unit, self.strengths = test.spec["unit"], test.spec["strengths"]
        self.searched = [one for one in trials if "threshold" in one.measures]
        self.doubts = [one.measures["doubt"] for one in trials if "doubt" in one.measures]

    def thresholds(self, reader: str = MODEL) -> np.ndarray:
        """By clip: infinite where the rate always holds, and NaN where it was misread before."""
        values = [
            found["threshold"] if reader == MODEL else found["references"].get(reader, np.nan)
            for found in (one.measures for one in self.searched)
        ]
        return np.array([inf if one is None else one for one in values])

    def threshold(self, reader: str = MODEL) -> Estimate:
        """The lower median. It is found among ranks, which are finite where thresholds are not."""
        values = self.thresholds(reader)
        order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        groups = [self.searched[index].group for index in order]
        ranks = group_interval(range(len(order)), groups, "median")

        def at(rank: float | None, rounded: Any) -> float | None:
            value = inf if rank is None else float(values[order[rounded(rank)]])
            return value if value < inf else None

        return ranks._replace(
            value=at(ranks.value, floor), low=at(ranks.low, floor), high=at(ranks.high, ceil)
        )

    def has_interval(self) -> bool:
        """If so, an end of `threshold` that is None lies beyond the strongest probe."""
        return len({one.group for one in self.searched}) >= MIN_GROUPS

    def readers(self) -> list[str]:
        return [MODEL, *(one for one in REFERENCES if not np.isnan(self.thresholds(one)).all())]

    def cell(self, threshold: float | None) -> float | str | None:
        """For a table. Beyond the strengths that were tried, only a bound is known."""
        if not self.searched:
            return None
        if threshold is None:
            return f"> {self.strengths[-1]:g}"
        return f"≤ {threshold:g}" if threshold <= self.strengths[0] else threshold

    def said(self, threshold: float | None) -> str:
        if threshold is None:
            return f"over {amount(self.strengths[-1], self.unit)}"
        weakest = " or less" if threshold <= self.strengths[0] else ""
        return amount(threshold, self.unit) + weakest


@dataclass
class Probing:
    probes: list[Probed]
    summary: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def probing(results: Results) -> Probing:
    tried = [one for one in results.tests if one.test.kind in ("probe", "own") and one.trials]
    probes = [Probed(one) for one in tried if one.test.kind == "probe"]
    found = Probing(probes)
    for one in probes:
        found.summary |= _summary(one) if one.searched else {}
    shared = [one for one in probes if _is_shared(one.result)]
    held = [one for one in probes if one.result.status == "passed" and _rate(one.result) <= RARE]
    found.findings += [_fooled(one) for one in probes if _matters(one.result) and one not in shared]
    found.findings += [_own(one) for one in tried if one.test.kind == "own" and _matters(one)]
    if shared:
        found.findings.append(_shared(shared))
    if held:
        found.findings.append(_withstood(held))
    found.findings += _left_out(results)
    return found


def hedged(result: Result, claim: str) -> str:
    if result.rate.n >= FEW_CLIPS:
        return claim
    return f"In a trial of only {counted(result.rate.n, 'clip')}, {claim[0].lower()}{claim[1:]}"


def _rate(result: Result) -> float:
    return result.rate.value or 0.0


def _matters(result: Result) -> bool:
    return result.status == "failed" or (_rate(result) >= COMMON and not result.is_cut_short)


def _is_shared(result: Result) -> bool:
    return _matters(result) and result.status != "failed" and (result.control or 0.0) >= COMMON


def _summary(probe: Probed) -> dict[str, Any]:
    key = f"probe/{probe.name}"
    summary = {**summary_keys(f"{key}/threshold", probe.threshold()), f"{key}/unit": probe.unit}
    for name in probe.readers()[1:]:
        summary[f"{key}/{name}_threshold"] = probe.threshold(name).value
    if cause := probe.probe.cause:
        summary[f"{key}/captured"] = len(probe.doubts)
        summary[f"{key}/doubted"] = sum(map(bool, probe.doubts))
        summary[f"{key}/right_cause"] = sum(one[:1] == [cause] for one in probe.doubts)
    return summary


def _fooled(probe: Probed) -> Finding:
    result, estimate = probe.result, probe.threshold()
    failures = [one for one in result.trials if one.failed]
    locked = sum(bool(one.measures.get("locks_on")) for one in failures)
    effect = "takes over" if locked > len(failures) / 2 else "makes the model misread"
    evidence = []
    if locked:
        evidence.append(f"In {locked} of them the model reads the added rhythm as the pulse.")
    if estimate.value is not None:
        evidence.append(_strength_needed(probe))
    if probe.probe.cause == "light":
        evidence.append("A real pulse changes the skin by about 0.1%.")
    if cropped := sum(one.measures.get("whole_frames") is False for one in result.trials):
        evidence.append(
            f"In {counted(cropped, 'clip')}, an enlarged crop stood in for the whole frames."
        )
    return Finding.of(
        result,
        hedged(result, f"{sentence_case(probe.probe.subject)} {effect} the heart rate."),
        level=result.level if result.status == "failed" else "observed",
        evidence=evidence + _unreferenced(result),
        remedy=probe.probe.remedy,
        measures={"threshold": estimate.value, "low": estimate.low, "high": estimate.high}
        | {"unit": probe.unit},
    )


def _strength_needed(probe: Probed) -> str:
    own = probe.threshold()
    sentence = (
        f"Tried at several strengths on {counted(own.n, 'clip')}, the model typically goes wrong "
        f"at {probe.said(own.value)}"
    )
    if limits := [probe.threshold(one).value for one in probe.readers()[1:]]:
        best = max(limits, key=lambda one: inf if one is None else one)
        sentence += f", and the best standard formula at {probe.said(best)}"
    return f"{sentence}."


def _own(result: Result) -> Finding:
    claim = f"Your change `{result.test.id}` makes the model misread the heart rate"
    claim += ", and a standard pulse formula too." if _is_shared(result) else "."
    return Finding.of(result, claim, evidence=_unreferenced(result), remedy=FIX)


def _unreferenced(result: Result) -> list[str]:
    if result.status != "not run":
        return []
    return ["Standard pulse formulas read too few of these clips to tell if they would do better."]


def _counts(probes: list[Probed], failed: bool) -> list[str]:
    return [
        f"{one.result.test.change.rstrip(',')}: "
        f"{sum(trial.failed == failed for trial in one.result.trials)} of {one.result.rate.n}."
        for one in probes
    ]


def _shared(probes: list[Probed]) -> Finding:
    can_steady = any(STEADY in one.probe.remedy for one in probes)
    worst = Finding.of(max((one.result for one in probes), key=_rate), "")
    subjects = listed([one.probe.subject for one in probes])
    return Finding(
        claim=f"The model misreads the rate under {subjects}, as does a standard pulse formula.",
        kind="probe",
        harm="shared",
        importance=worst.importance,
        level="confirmed",
        evidence=[
            "Each count is of the clips whose rate moves by over 5 bpm.",
            *_counts(probes, True),
        ],
        example=worst.example,
        remedy="Avoid these conditions when you record." + (f" {STEADY}" if can_steady else ""),
        samples=worst.samples,
        shareable=True,
    )


def _withstood(probes: list[Probed]) -> Finding:
    return Finding(
        claim=f"The model withstands {listed([one.probe.subject for one in probes])}.",
        kind="probe",
        level="confirmed",
        evidence=["Each count is of the clips that keep their rate.", *_counts(probes, False)],
        samples=sorted({trial.sample for one in probes for trial in one.result.trials}),
        shareable=True,
    )


def _left_out(results: Results) -> list[Finding]:
    """Where most clips were misread before any change, the probes say little."""
    outcomes = results.audit.outcomes.values() if results.audit else ()
    probes = [one for one in outcomes if one.test.kind == "probe"]
    fullest = max(probes, key=lambda one: one.seen, default=None)
    if fullest is None or len(fullest.trials) + fullest.unanswered >= fullest.seen / 2:
        return []
    is_labelled = results.scores.has("model", "hr_true")
    judge = "the label" if is_labelled else "a standard pulse formula, as there is no label"
    used, seen = len(fullest.trials), counted(fullest.seen, "clip")
    return [
        Finding(
            claim=f"Only {used} of {seen} could be tested against light, motion and poor video.",
            kind="coverage",
            harm="shared",
            importance=1 - used / fullest.seen,
            evidence=[f"Those tests need a clip whose rate is steady and agrees with {judge}."],
            remedy="" if is_labelled else "Add labels, or video that is less compressed.",
            shareable=True,
        )
    ]
