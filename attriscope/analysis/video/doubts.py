"""When not to believe a pulse model, and what withholding its doubted readings buys."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from attriscope.analysis.formatting import counted
from attriscope.analysis.scores import summary_keys
from attriscope.analysis.video.clips import WRONG_BPM, ClipResult, Clips
from attriscope.analysis.video.recordings import RecordingResult, read_recordings
from attriscope.xai.audit.finding import Finding, Harm
from attriscope.xai.audit.statistics import LARGE
from attriscope.xai.statistics import group_interval

CAUSES = {
    "light": "the model seems to be reading the light",
    "motion": "the model seems to be reading the head's motion",
    "background": "the same rhythm beats in the background",
    "out of band": "the pulse seems to lie outside the band",
    "harmonic": "the model seems to be reading a multiple or a half of the pulse",
    "disagreement": "the skin beats at another rate",
    "weak": "the model's waveform has no clear pulse",
    "face lost": "the face is lost",
    "head turned": "the head is turned away",
    "failed check": "the model failed a check of the audit",
    "still": "the picture does not change",
}
WITHHOLD = "Withhold the readings that are not marked confident."
FEWEST_FOR_A_CURVE = 10


class Withholding:
    """Of the labelled clips. Arrays have a place for each number kept, the best quality first."""

    def __init__(self, labelled: list[ClipResult]) -> None:
        clips = sorted(labelled, key=lambda one: -(one.hr_quality or 0.0))
        errors = np.array([one.hr_error for one in clips], float)
        is_kept, is_wrong = np.array([not one.doubt for one in clips]), errors > WRONG_BPM
        counts = np.arange(1, len(clips) + 1)
        self.share_kept = counts / len(clips)
        self.quality = np.array([one.hr_quality or 0.0 for one in clips])  # The lowest kept.
        self.mae = errors.cumsum() / counts
        self.best_mae = np.sort(errors).cumsum() / counts  # If the errors themselves chose.
        self.confident_share = float(is_kept.mean())
        groups = [one.group for one in clips]
        self.confident_mae = group_interval(np.where(is_kept, errors, np.nan), groups)
        self.right, self.right_withheld = int(sum(~is_wrong)), int(sum(~is_wrong & ~is_kept))
        self.wrong, self.wrong_withheld = int(sum(is_wrong)), int(sum(is_wrong & ~is_kept))


@dataclass
class Doubts:
    # A cause or "none", its clips, and how many of those are wrong by the labels.
    causes: list[tuple[str, int, int | None]] = field(default_factory=list)
    withholding: Withholding | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def doubts(clips: Clips) -> Doubts:
    read = [one for one in read_recordings(clips) if one.stretch]
    found = Doubts(summary=_of_recordings(read), findings=_unsteady(read))
    judged = [one for one in clips.results if one.doubt is not None]
    if not judged:
        return found
    by_cause = defaultdict(list)
    for clip in judged:
        by_cause[clip.doubt[0] if clip.doubt else "none"].append(clip)
    trusted = by_cause.pop("none", [])
    every = {**by_cause, "none": trusted}
    found.causes = [(cause, len(some), _wrong(some)) for cause, some in every.items()]
    found.findings += [_finding(cause, some, len(judged)) for cause, some in by_cause.items()]
    found.summary |= {f"doubt/{one.replace(' ', '_')}": len(by_cause[one]) for one in by_cause}
    found.summary["doubt/clips"] = len(judged) - len(trusted)
    if labelled := [one for one in judged if one.hr_error is not None]:
        found.withholding = kept = Withholding(labelled)
        found.summary |= summary_keys("hr/confident_clip_mae", kept.confident_mae) | {
            "doubt/right_withheld": kept.right_withheld / kept.right if kept.right else None,
            "doubt/wrong_withheld": kept.wrong_withheld / kept.wrong if kept.wrong else None,
        }
    return found


def _of_recordings(read: list[RecordingResult]) -> dict[str, Any]:
    if not read:
        return {}
    confident = [one for one in read if one.confident == "yes"]
    summary: dict[str, Any] = {"hr/recordings": len(read), "hr/confident": len(confident)}
    if len(read) == 1:
        summary |= {"hr/pred": read[0].hr_pred, "hr/quality": read[0].hr_quality}
    if any(one.hr_error is not None for one in read):
        errors = np.array([one.hr_error for one in confident], float)
        mae = group_interval(errors, [one.group for one in confident])
        summary |= summary_keys("hr/confident_mae", mae)
    return summary


def _finding(cause: str, doubted: list[ClipResult], count: int) -> Finding:
    which = "the clip" if count == 1 else f"{len(doubted)} of {counted(count, 'clip')}"
    first, wrong = doubted[0], _wrong(doubted)
    evidence = [_example(first.doubt_notes.get(cause, first.skipped), len(doubted))]
    if wrong is not None:
        evidence.append(f"By the labels, {wrong} of {len(doubted)} are over {WRONG_BPM} bpm off.")
    # Without labels, doubt is the only sign that the answers are wrong.
    harm: Harm = "description"
    if wrong is None and len(doubted) >= count / 2:
        harm = "wrong"
    elif (len(doubted) if wrong is None else wrong) >= LARGE * count:
        harm = "weakness"
    return Finding(
        claim=f"Do not trust the rate of {which}: {CAUSES.get(cause, cause)}.",
        kind="doubt",
        harm=harm,
        importance=(len(doubted) if wrong is None else wrong) / count,
        evidence=evidence,
        remedy=WITHHOLD,
        samples=[one.id for one in doubted],
        shareable=True,
    )


def _unsteady(read: list[RecordingResult]) -> list[Finding]:
    """Only a label can tell a model that misread the rate from a heart that changed it."""
    claims = {
        "model": "The model misreads the rate for a while in {}.",
        "heart": "The true heart rate changes during {}, so read the rate over time.",
        "unknown": "No one rate stands for {}: the heart rate changed, or the model misread it.",
    }
    findings = []
    for source, claim in claims.items():
        if found := [one for one in read if one.unsteady == source]:
            which = "the recording" if len(read) == 1 else f"{len(found)} of {len(read)} recordings"
            findings.append(
                Finding(
                    claim=claim.format(which),
                    kind="doubt",
                    harm="description" if source == "heart" else "weakness",
                    importance=len(found) / len(read),
                    evidence=[_example(found[0].doubts["wandering"], len(found))],
                    remedy="See tables/rate_over_time.csv." if source != "model" else WITHHOLD,
                    samples=[clip.id for one in found for clip in one.stretch],
                    shareable=True,
                )
            )
    return findings


def _example(note: str, among: int) -> str:
    rest = f"{note[1:].rstrip('.')}."
    return f"{note[:1].upper()}{rest}" if among == 1 else f"In one, {note[:1].lower()}{rest}"


def _wrong(clips: list[ClipResult]) -> int | None:
    known = [one.hr_error for one in clips if one.hr_error is not None]
    return sum(error > WRONG_BPM for error in known) if known else None
