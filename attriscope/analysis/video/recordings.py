"""One heart rate a recording, from its clips joined in order."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal

import numpy as np

from attriscope.analysis.video.clips import WRONG_BPM, ClipResult, Clips
from attriscope.datamodules.pulse.heart_rate import PEAK_HALF_WIDTH, heart_rate
from attriscope.datamodules.pulse.quality import (
    RATE_WINDOW,
    STILL,
    is_steady,
    rate_over_time,
    read_pulse,
)
from attriscope.settings.video_data import RateEstimator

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
    band: tuple[float, ...]
    estimator: RateEstimator
    doubts: dict[str, str] = field(default_factory=dict)  # About its rate: by cause, a sentence.
    remarks: list[str] = field(default_factory=list)  # What else to know about its rate.
    stretch: list[ClipResult] = field(default_factory=list)  # The clips that the rate is from.
    hr_pred: float | None = None
    hr_true: float | None = None
    hr_quality: float | None = None
    # Seconds from the recording's start, the rate, and the true rate.
    over_time: tuple[np.ndarray, np.ndarray, np.ndarray | None] | None = None
    # What moved, where no one rate stands for it.
    unsteady: Literal["model", "heart", "unknown"] | None = None

    @property
    def model_fps(self) -> float:
        return self.stretch[0].fps

    @property
    def reading(self) -> tuple[float, tuple[float, ...], RateEstimator]:
        """What `heart_rate` takes after the signal."""
        return self.model_fps, self.band, self.estimator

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

    def true_rates(self) -> np.ndarray:
        """By clip, or NaN. A label that is a list of rates has only these."""
        return np.array([clip.hr_true for clip in self.stretch], float)

    def windows(self) -> Iterator[tuple[float, float]]:
        """The predicted and the true rate in each whole window of 10 s. They do not overlap."""
        waveform, label = self.joined("waveform"), self.joined("label")
        assert waveform is not None
        listed = self.true_rates().repeat(len(waveform) // self.clips_used)
        length = round(RATE_WINDOW * self.model_fps)
        for end in range(length, len(waveform) + 1, length):
            part = slice(end - length, end)
            true = listed[part].mean() if label is None else heart_rate(label[part], *self.reading)
            yield heart_rate(waveform[part], *self.reading), float(true)


@lru_cache(maxsize=1)  # Several parts of a report ask.
def read_recordings(clips: Clips) -> list[RecordingResult]:
    members = defaultdict(list)
    for clip in clips.results:
        members[clip.recording].append(clip)
    return [
        # A recording that was trained on may share its name with one of another data set.
        _read(one, members[one["name"]] if one["status"] == "done" else [], clips)
        for one in clips.manifest.recordings
    ]


def longest_stretch(clips: list[ClipResult]) -> list[ClipResult]:
    """The first longest run of adjacent clips. Joining across a gap would break the phase."""
    ordered = enumerate(sorted(clips, key=lambda clip: clip.position))
    stretches = groupby(ordered, key=lambda pair: pair[1].position - pair[0])
    return max(([clip for _, clip in stretch] for _, stretch in stretches), key=len, default=[])


def _read(source: dict[str, Any], clips: list[ClipResult], run: Clips) -> RecordingResult:
    result = RecordingResult(
        source["name"],
        **{key: source[key] for key in ("group", "status", "fps", "clips", "conditions")},
        preparation=source["note"],
        band=run.band,
        estimator=run.estimator,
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
    if (label := result.joined("label")) is not None:
        reading = read_pulse(label, *result.reading)
        result.hr_true = reading.bpm
        if reading.note:
            result.remarks.append(f"in the label: {reading.note}")
    elif np.isfinite(listed := result.true_rates()).all():
        result.hr_true = float(listed.mean())
    if source.get("still"):
        result.hr_quality, result.doubts["still"] = 0.0, STILL
    else:
        _read_rate(result)
    return result


def _read_rate(result: RecordingResult) -> None:
    first, waveform, label = result.stretch[0], result.joined("waveform"), result.joined("label")
    assert waveform is not None
    reading = read_pulse(waveform, *result.reading)
    result.hr_pred, result.hr_quality = reading.bpm, reading.quality
    result.doubts = _from_clips(result.stretch, reading.bpm) | result.doubts
    if result.clips_used == 1 and first.doubt is not None:
        result.doubts = first.doubt_notes | result.doubts
    elif reading.cause:
        result.doubts.setdefault(reading.cause, reading.note)
    if reading.bpm is None:
        return
    seconds, rates = rate_over_time(waveform, *result.reading)
    start = first.position * len(waveform) / result.clips_used / first.fps
    true = None if label is None else rate_over_time(label, *result.reading)[1]
    result.over_time = start + seconds, rates, true
    if reading.cause != "weak" and not is_steady(waveform, rates, *result.reading):
        _doubt_unsteady(result, rates, true)


def _doubt_unsteady(result: RecordingResult, rates: np.ndarray, true: np.ndarray | None) -> None:
    """The doubt needs no label, but a label tells whether the heart or the model is the cause."""
    if true is None:  # A list of rates may still tell.
        true = result.true_rates()
    read = f"{np.nanmin(rates):.0f} to {np.nanmax(rates):.0f} bpm"
    if not np.isfinite(true).any():
        result.unsteady, note = "unknown", f"The reading ranges from {read}."
    else:
        label = f"{np.nanmin(true):.0f} to {np.nanmax(true):.0f}"
        beyond = max(np.nanmin(true) - np.nanmin(rates), np.nanmax(rates) - np.nanmax(true))
        if beyond > WRONG_BPM:
            result.unsteady = "model"
            note = f"The model misreads the rate as {read} while the label stays within {label}."
        else:
            result.unsteady = "heart"
            note = f"The true rate ranges from {label}, and the model reads {read}."
    result.doubts["wandering"] = note


def _from_clips(clips: list[ClipResult], rate: float | None) -> dict[str, str]:
    """The doubts of enough of the clips that the recording's rate comes from."""

    def agrees(clip: ClipResult) -> bool:
        own = clip.hr_pred
        return own is not None and rate is not None and abs(own - rate) <= PEAK_HALF_WIDTH

    voters = [clip.doubt_notes for clip in [*filter(agrees, clips)] or clips]
    votes = Counter(cause for notes in voters for cause in notes if cause not in OF_THE_WAVEFORM)
    return {
        cause: next(notes[cause] for notes in voters if cause in notes)
        for cause, count in votes.most_common()
        if count >= ENOUGH_CLIPS * len(voters)
    }
