"""A text audit's findings, with what the run's texts and labels add to each phrase."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from attriscope.analysis.formatting import counted
from attriscope.analysis.scores import Results
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.text.findings import Tried, confirmed, finding, grouped, is_real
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
        means = np.mean([(one.effect, one.control_effect) for one in result.trials], axis=0)
        return cls(len(result.trials), result.rate.value, result.control, *means.tolist())


class TriedPhrase(NamedTuple):
    written: str
    direction: str
    is_confirmed: bool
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
    found = confirmed(tried)
    of_phrases = [one for one in tried if one.best.test.kind == "phrase"]
    rows = [one.phrases for one in of_phrases]
    texts = [[*map(TokenisedText(one.text).has, rows)] for one in results.run.samples]
    having = np.reshape(texts, (len(texts), len(rows))).T
    right = results.scores.values("model", "accuracy")
    phrases = [
        TriedPhrase(
            *(one.written, one.direction(is_score), is_real(one.best), int(has.sum())),
            *map(Effects.of, map(one.variant, ("remove_phrase", "add_phrase"))),
            *(_mean(right[has]), _mean(right[~has])),
        )
        for one, has in zip(of_phrases, having, strict=True)
    ]
    findings = [finding(one, is_score) for one in found]
    for one, told in zip(found, findings, strict=True):
        if one in of_phrases:
            _add_labels(told, one, phrases[of_phrases.index(one)], len(texts))
    if results.is_finished() and not any(one.status == "failed" for one in results.tests):
        findings += _nothing_found(tried, len(texts))
    counts = {"phrases/tried": len(phrases), "phrases/confirmed": sum(map(of_phrases.count, found))}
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


def _nothing_found(tried: Sequence[Tried], texts: int) -> list[Finding]:
    passed = [one for one in tried if any(each.status == "passed" for each in one.variants)]
    evidence = [f"It passed {len(passed):,} of {counted(len(tried), 'test')} on {texts:,} texts."]
    claim = "No shortcut was found." if passed else "No test could be judged, so nothing is known."
    remedy = "Give some hundreds of texts." if texts < FEW_TEXTS else ""
    return [Finding(claim=claim, kind="phrase", evidence=evidence, remedy=remedy, shareable=True)]
