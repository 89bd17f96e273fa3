"""One heart rate a recording, from its clips joined in order."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.pulse.quality import STILL, read_pulse
from attriscope.report.csv_files import write_csv
from attriscope.report.video.clips import ClipResult, Clips
from attriscope.runs.folder import RunFolder

COLUMNS = [
    *("recording", "status", "fps", "clips", "hr_pred", "hr_true", "note"),
    *("group", "clips_used", "hr_error", "hr_quality", "confident"),
]


@dataclass
class RecordingResult:
    recording: str
    group: str
    status: str
    fps: float | None
    clips: int
    conditions: dict[str, str]
    preparation: str  # What was done to the video, or why it was skipped.
    doubts: list[str] = field(default_factory=list)  # About its rate.
    stretch: list[ClipResult] = field(default_factory=list)  # The clips that the rate is from.
    hr_pred: float | None = None
    hr_true: float | None = None
    hr_quality: float | None = None
    confident: str = ""

    @property
    def doubt(self) -> str:
        return " ".join(f"{one[0].upper()}{one[1:].rstrip('.')}." for one in self.doubts if one)

    @property
    def note(self) -> str:
        return f"{self.doubt} {self.preparation}".strip()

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


def read_recordings(clips: Clips) -> list[RecordingResult]:
    members = defaultdict(list)
    for clip in clips.results:
        members[clip.recording].append(clip)
    return [
        # A recording that was trained on may share its name with one of another data set.
        _read(one, members[one["name"]] if one["status"] == "done" else [], clips.band)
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


def _read(source: dict[str, Any], clips: list[ClipResult], band: tuple) -> RecordingResult:
    result = RecordingResult(
        source["name"],
        *(source[key] for key in ("group", "status", "fps", "clips", "conditions", "note")),
    )
    usable = [clip for clip in clips if not clip.skipped]
    result.stretch = longest_stretch([one for one in usable if one.label is not None] or usable)
    if not result.stretch:
        if result.status == "done":
            result.doubts.insert(0, clips[0].skipped if clips else "none of its clips was sampled")
            result.status = "skipped" if clips else "not sampled"
        return result

    first, last = result.stretch[0], result.stretch[-1]
    if result.clips_used < result.clips:
        span = f"clip {first.position}"
        if last is not first:
            span = f"clips {first.position} to {last.position}"
        result.doubts.append(f"from {span} only")
    if (label := result.joined("label")) is not None:
        result.hr_true = _finite(heart_rate(label, first.fps, band))
        if doubt := read_pulse(label, first.fps, band).note:
            result.doubts.append(f"in the label: {doubt}")
    if source.get("still"):
        result.hr_quality, result.confident = 0.0, "no"
        result.doubts.insert(0, STILL)
    elif (waveform := result.joined("waveform")) is not None:
        reading = read_pulse(waveform, first.fps, band)
        result.hr_pred, result.hr_quality = reading.bpm, reading.quality
        result.confident = "yes" if reading.confident else "no"
        result.doubts.insert(0, reading.note)
    return result


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
