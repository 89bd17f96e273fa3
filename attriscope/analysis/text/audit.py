"""A text audit's findings, with what the run's texts and labels add to each phrase."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from attriscope.analysis.formatting import counted
from attriscope.analysis.scores import Results
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result, strongest
from attriscope.xai.audit.text.findings import finding, shortcuts
from attriscope.xai.audit.text.tried import Tried, confirmed, grouped, is_real
from attriscope.xai.audit.text.words import TokenisedText

FEW_TEXTS = 100


class Effects(NamedTuple):
    """Of one edit, and of its control."""

    texts: int = 0
    changed: float | None = None
    control_changed: float | None = None
    effect: float | None = None
    control_effect: float | None = None

    @classmethod
    def of(cls, result: Result | None) -> "Effects":
        if result is None or not result.trials:
            return cls()
        means = np.array([(one.effect, one.control_effect) for one in result.trials]).mean(axis=0)
        return cls(len(result.trials), result.rate.value, result.control, *means.tolist())


class TriedPhrase(NamedTuple):
    written: str
    direction: str
    is_confirmed: bool
    is_fair: bool
    suspicion: float | None
    having: int  # Texts.
    removed: Effects
    added: Effects
    accuracy_with: float | None
    accuracy_without: float | None


@dataclass
class TextAudit:
    phrases: list[TriedPhrase]  # The confirmed ones first.
    findings: list[Finding]
    summary: dict[str, int]


def text_audit(results: Results) -> TextAudit:
    is_score = results.manifest.facts["model/outputs"] == "score"
    tried = grouped(results.tests)
    found = shortcuts(results.tests)
    of_phrases = [one for one in tried if one.best.test.kind == "phrase"]
    rows = [one.phrases for one in of_phrases]
    texts = [[*map(TokenisedText(one.text).has, rows)] for one in results.run.samples]
    having = np.reshape(texts, (len(texts), len(rows))).T
    right = results.scores.values("model", "accuracy")
    phrases = [
        TriedPhrase(
            *(one.written, one.direction(is_score), is_real(one.best)),
            *(bool(one.best.test.expected), one.best.test.spec.get("suspicion"), int(has.sum())),
            Effects.of(one.variant("remove_phrase")),
            Effects.of(one.variant("add_phrase")),
            *(_mean(right[has]), _mean(right[~has])),
        )
        for one, has in zip(of_phrases, having, strict=True)
    ]
    findings = [finding(one, is_score) for one in found]
    for one, told in zip(found, findings, strict=True):
        if told.kind == "phrase":
            _add_labels(told, one, phrases[of_phrases.index(Tried(one.variants))], len(texts))
    if results.is_finished() and not any(one.status == "failed" for one in results.tests):
        findings.insert(0, _no_fault(tried, len(texts)))
    counts = {
        "phrases/tried": len(phrases),
        "phrases/confirmed": sum(map(of_phrases.count, confirmed(tried))),
    }
    return TextAudit(phrases, findings, counts)


def _mean(values: np.ndarray) -> float | None:
    return float(np.nanmean(values)) if np.isfinite(values).any() else None


def _add_labels(told: Finding, tried: Tried, phrase: TriedPhrase, texts: int) -> None:
    removed = tried.variant("remove_phrase")
    mended = sum(bool(one.measures.get("mended")) for one in removed.trials) if removed else 0
    told.measures["errors_caused"] = mended
    sentence = f"It is in {phrase.having:,} of {counted(texts, 'text')}"
    if phrase.accuracy_with is not None and phrase.accuracy_without is not None:
        sentence += (
            f"; accuracy is {phrase.accuracy_with:.0%} on those and "
            f"{phrase.accuracy_without:.0%} on the others"
        )
    told.evidence.append(f"{sentence}.")
    if mended:
        told.evidence.append(f"Removing it mends {counted(mended, 'error')}.")


def _no_fault(tried: Sequence[Tried], texts: int) -> Finding:
    """It stands above the fair cues."""
    standing = strongest([each for one in tried for each in one.variants])
    passed = [one.test for one in standing if one.status == "passed"]
    names = [one.id for one in passed if one.kind not in ("phrase", "own")]
    for kind, noun in [("phrase", "phrase"), ("own", "test")]:
        if count := sum(one.kind == kind for one in passed):
            names.append(counted(count, noun) + (" of yours" if kind == "own" else ""))
    evidence = [f"On {counted(texts, 'text')}, it passed the tests of {', '.join(names)}."]
    claim, remedy = "No shortcut was found.", ""
    if left := len(standing) - len(passed):
        evidence.append(f"{left} more could not be judged, and tables/tests.csv says why.")
    if any(one.is_cut_short for one in standing):
        claim, remedy = "No test failed, but some were cut short.", "Raise any --budget."
    elif texts < FEW_TEXTS:
        remedy = "Give some hundreds of texts: a shortcut can hide among so few."
    if not passed:
        claim, evidence = "No test could be judged, so nothing is known.", evidence[1:]
    return Finding(
        claim=claim,
        kind="phrase",
        harm="shared",
        importance=1.0,
        evidence=evidence,
        remedy=remedy,
        shareable=True,
    )
