"""One heart rate a recording, from its clips joined in order."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from attriscope.analysis.video.clips import ClipResult, Clips
from attriscope.datamodules.pulse.heart_rate import PEAK_HALF_WIDTH, heart_rate
from attriscope.datamodules.pulse.quality import STILL, rate_over_time, read_pulse, wandering
from attriscope.report.csv_files import write_csv
from attriscope.runs.folder import RunFolder

COLUMNS = [
    *("recording", "status", "fps", "clips", "hr_pred", "hr_true", "note"),
    *("group", "clips_used", "hr_error", "hr_quality", "confident", "doubt"),
]

OF_THE_WAVEFORM = ("weak", "still")  # Causes that the joined clips tell better than each alone.
ENOUGH_CLIPS = 1 / 3


@dataclass
class RecordingResult:
    recording: str
    group: str
    status: str
    fps: float | None
    clips: int
    conditions: dict[str, str]
    preparation: str  # What was done to the video, or why it was skipped.
    doubts: dict[str, str] = field(default_factory=dict)  # About its rate: by cause, a sentence.
    remarks: list[str] = field(default_factory=list)  # What else to know about its rate.
    stretch: list[ClipResult] = field(default_factory=list)  # The clips that the rate is from.
    hr_pred: float | None = None
    hr_true: float | None = None
    hr_quality: float | None = None
    # Seconds from the recording's start, the rate, and the true rate.
    over_time: tuple[np.ndarray, np.ndarray, np.ndarray | None] | None = None

    @property
    def confident(self) -> str:
        return "" if self.hr_quality is None else "no" if self.doubts else "yes"

    @property
    def doubt(self) -> str:
        return ", ".join(self.doubts)

    @property
    def note(self) -> str:
        said = dict.fromkeys(one for one in (*self.doubts.values(), *self.remarks) if one)
        sentences = (f"{one[0].upper()}{one[1:].rstrip('.')}." for one in said)
        return " ".join([*sentences, self.preparation]).strip()

    @property
    def clips_used(self) -> int:
        return len(self.stretch)

    @property
    def hr_error(self) -> float | None:
        if self.hr_pred is None or self.hr_true is None:
            return None
        return abs(self.hr_pred - self.hr_true)

    def joined(self, signal: str) -> np.ndarray | None:
        """The "waveform" or the "label" over the whole stretch."""
        parts = [getattr(clip, signal) for clip in self.stretch]
        return None if any(part is None for part in parts) else np.concatenate(parts)


@lru_cache(maxsize=1)  # Several parts of a report ask.
def read_recordings(clips: Clips) -> list[RecordingResult]:
    members = defaultdict(list)
    for clip in clips.results:
        members[clip.recording].append(clip)
    return [
        # A recording that was trained on may share its name with one of another data set.
        _read(
            one,
            members[one["name"]] if one["status"] == "done" else [],
            clips.band,
            clips.estimator,
        )
        for one in clips.manifest.recordings
    ]


def write_recordings(run: RunFolder, recordings: list[RecordingResult]) -> None:
    conditions = sorted({name for one in recordings for name in one.conditions})
    rows = (
        [*(getattr(one, column) for column in COLUMNS), *map(one.conditions.get, conditions)]
        for one in recordings
    )
    write_csv(run.path / "recordings.csv", COLUMNS + conditions, rows)


def longest_stretch(clips: list[ClipResult]) -> list[ClipResult]:
    """The first longest run of adjacent clips. Joining across a gap would break the phase."""
    ordered = enumerate(sorted(clips, key=lambda clip: clip.position))
    stretches = groupby(ordered, key=lambda pair: pair[1].position - pair[0])
    return max(([clip for _, clip in stretch] for _, stretch in stretches), key=len, default=[])


def _read(
    source: dict[str, Any], clips: list[ClipResult], band: tuple, estimator: Any
) -> RecordingResult:
    result = RecordingResult(
        source["name"],
        *(source[key] for key in ("group", "status", "fps", "clips", "conditions", "note")),
    )
    if source.get("lost_clips"):
        result.doubts["face lost"] = ""  # Its preparation says when.
    usable = [clip for clip in clips if not clip.skipped]
    result.stretch = longest_stretch([one for one in usable if one.label is not None] or usable)
    if not result.stretch:
        if result.status == "done":
            result.remarks.append(clips[0].skipped if clips else "none of its clips was sampled")
            result.status = "skipped" if clips else "not sampled"
        return result

    first, last = result.stretch[0], result.stretch[-1]
    if result.clips_used < result.clips:
        span = f"clip {first.position}"
        if last is not first:
            span = f"clips {first.position} to {last.position}"
        result.remarks.append(f"from {span} only")
    listed = [clip.values.get(("model", "hr_true")) for clip in result.stretch]
    if (label := result.joined("label")) is not None:
        result.hr_true = _finite(heart_rate(label, first.fps, band, estimator))
        if doubt := read_pulse(label, first.fps, band, estimator).note:
            result.remarks.append(f"in the label: {doubt}")
    elif None not in listed:  # The label is a list of rates.
        result.hr_true = float(np.array(listed).mean())
    if source.get("still"):
        result.hr_quality, result.doubts["still"] = 0.0, STILL
    else:
        _read_rate(result, band, estimator)
    return result


def _read_rate(result: RecordingResult, band: tuple, estimator: Any) -> None:
    first, waveform, label = result.stretch[0], result.joined("waveform"), result.joined("label")
    assert waveform is not None
    reading = read_pulse(waveform, first.fps, band, estimator)
    result.hr_pred, result.hr_quality = reading.bpm, reading.quality
    result.doubts = _from_clips(result.stretch, reading.bpm) | result.doubts
    if result.clips_used == 1 and first.doubt is not None:
        result.doubts = first.doubt_notes | result.doubts
    elif reading.cause:
        result.doubts.setdefault(reading.cause, reading.note)
    if reading.bpm is None:
        return
    seconds, rates = rate_over_time(waveform, first.fps, band, estimator)
    start = first.position * len(waveform) / result.clips_used / first.fps
    true = None if label is None else rate_over_time(label, first.fps, band, estimator)[1]
    result.over_time = start + seconds, rates, true
    if reading.cause != "weak" and (note := wandering(waveform, rates, first.fps, band)):
        result.doubts["wandering"] = note


def _from_clips(clips: list[ClipResult], rate: float | None) -> dict[str, str]:
    """The doubts of enough of the clips that the recording's rate comes from."""

    def agrees(clip: ClipResult) -> bool:
        own = clip.values.get(("model", "hr_pred"))
        return own is not None and rate is not None and abs(own - rate) <= PEAK_HALF_WIDTH

    voters = [clip.doubt_notes for clip in [*filter(agrees, clips)] or clips]
    votes = Counter(cause for notes in voters for cause in notes if cause not in OF_THE_WAVEFORM)
    return {
        cause: next(notes[cause] for notes in voters if cause in notes)
        for cause, count in votes.most_common()
        if count >= ENOUGH_CLIPS * len(voters)
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
