"""When not to believe the model: the doubts about its clips and recordings, as findings."""

from collections import defaultdict
from math import isnan

import numpy as np

from attriscope.analysis.video.clips import WRONG_BPM, ClipResult, Clips
from attriscope.report.blocks import Analysis, Cell, Figure, Finding, Section, Table
from attriscope.report.formatting import counted
from attriscope.report.video.recordings import RecordingResult, read_recordings

CAUSES = {
    "light": "the model seems to be reading the light",
    "motion": "the model seems to be reading the head's motion",
    "background": "the same rhythm beats in the background",
    "out of band": "the pulse seems to lie outside the band",
    "harmonic": "the model seems to be reading a multiple or a half of the pulse",
    "disagreement": "the skin beats at another rate",
    "weak": "the pulse is too weak to read",
    "head turned": "the head turns away",
    "face lost": "the face is lost",
    "failed check": "the model failed a check of the audit",
    "still": "the picture does not change",
}


def analyse(clips: Clips) -> Analysis:
    read = [one for one in read_recordings(clips) if one.stretch]
    return _clips(clips) + Analysis(attachments=_rates_over_time(read), findings=_wandering(read))


def _clips(clips: Clips) -> Analysis:
    judged = [one for one in clips.results if one.doubt is not None]
    if not judged:
        return Analysis()
    by_cause = defaultdict(list)
    for clip in judged:
        for cause in (clip.doubt or [])[:1]:
            by_cause[cause].append(clip)
    findings = [_finding(cause, found, len(judged)) for cause, found in by_cause.items()]
    trusted = [one for one in judged if not one.doubt]
    summary = {f"doubt/{cause.replace(' ', '_')}": len(one) for cause, one in by_cause.items()}
    summary["doubt/clips"] = len(judged) - len(trusted)
    rows: list[list[Cell]] = [
        [cause, len(found), _wrong(found)] for cause, found in {**by_cause, "none": trusted}.items()
    ]
    caption = "The clips by the foremost doubt about their rate, which is judged without a label."
    table = Table(
        "doubts",
        caption,
        ["Doubt", "Clips", f"Over {WRONG_BPM} bpm off"],
        rows,
        shareable=True,
        words=["Doubt"],
    )
    section = Section(
        "When not to believe it", [table.without_empty_columns()], "model", shareable=True
    )
    return Analysis(summary, [section], findings=findings)


def _finding(cause: str, doubted: list[ClipResult], count: int) -> Finding:
    which = "the clip" if count == 1 else f"{len(doubted)} of {counted(count, 'clip')}"
    first = doubted[0]
    note = first.doubt_notes.get(cause, first.skipped)
    evidence = f"In {first.id}: {note[0].lower()}{note[1:].rstrip('.')}."
    if (wrong := _wrong(doubted)) is not None:
        evidence += f" By the labels, {wrong} of {len(doubted)} are over {WRONG_BPM} bpm off."
    return Finding(
        f"Do not trust the rate of {which}: {CAUSES[cause]}.",
        evidence,
        "doubt",
        len(doubted) / count,
        [one.id for one in doubted],
    )


def _rates_over_time(read: list[RecordingResult]) -> list[Table | Figure]:
    rows: list[list[Cell]] = []
    for one in read:
        if one.over_time:
            seconds, rates, true = one.over_time
            columns = (seconds, rates, np.full(len(rates), np.nan) if true is None else true)
            for values in np.column_stack(columns).tolist():
                rows.append([one.recording, *(None if isnan(x) else x for x in values)])
    caption = "The rate in bpm, in windows of 10 s or of the whole recording."
    table = Table(
        "rate_over_time",
        caption,
        ["Recording", "Second", "Rate", "True rate"],
        rows,
        shareable=True,
    )
    return [table] if rows else []


def _wandering(read: list[RecordingResult]) -> list[Finding]:
    found = [one for one in read if "wandering" in one.doubts]
    if not found:
        return []
    which = "the recording" if len(read) == 1 else f"{len(found)} of {len(read)} recordings"
    note = found[0].doubts["wandering"]
    return [
        Finding(
            f"No one rate stands for {which}: read the rate over time.",
            f"In {found[0].recording}: {note[0].lower()}{note[1:]}",
            "doubt",
            0.9 * len(found) / len(read),
            [clip.id for one in found for clip in one.stretch],
        )
    ]


def _wrong(clips: list[ClipResult]) -> int | None:
    errors = [one.values.get(("model", "hr_error")) for one in clips]
    known = [error for error in errors if error is not None]
    return sum(error > WRONG_BPM for error in known) if known else None
