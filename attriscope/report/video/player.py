"""What the page needs to play a clip: its picture, its maps and its curves, made small."""

import base64
import io
import math
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from attriscope.analysis.video.clips import WRONG_BPM, ClipResult, Clips
from attriscope.analysis.video.probes import Probed
from attriscope.analysis.video.recordings import RecordingResult, read_recordings
from attriscope.report.browsing import Entry, Viewer, rounded
from attriscope.report.downloads import data_uri
from attriscope.report.privacy import BARRED, NO_FACE
from attriscope.report.video.pictures import flat
from attriscope.runs.samples import Sample
from attriscope.xai.audit.test import Example, Test

MOST_BINS, MOST_CELLS, MOST_POINTS = 20, 32, 320
FLAT = 1e-4  # Less variation than this is rounding.
LEVELS = 63  # Of a map's colours.
CLIPS_AT_FULL_RATE = 120  # With more, every second frame is left out, so that 200 fit.
SHAREABLE = ("start", "duration", "waves", "spectra", "cues", "rates", "maps")
NO_MOVIE = "The run keeps the changed video only for the first failures of a failed test."
LARGEST_GAIN = 50  # Beyond this, a difference would show only the rounding to whole grey levels.
ONE_FRAME = "This run kept only the clip's first frame."


def viewer(clips: Clips) -> Viewer:
    results = {one.id: one for one in clips.results}
    recordings = {one.recording: one for one in read_recordings(clips) if one.stretch}
    ranked = [(one.id, one.group) for one in clips.worst_first()]
    probes = [Probed(one) for one in clips.tests if one.test.kind == "probe"]
    entry = partial(_entry, clips, results, recordings, probes)
    shared = {"band": clips.band, "levels": LEVELS, "best": clips.best_methods()}
    return Viewer("clip", ranked, entry, shared, partial(_change, clips, results), _shareable)


def _shareable(entry: Entry) -> Entry:
    details = {key: entry.details[key] for key in SHAREABLE if key in entry.details}
    details |= {"remark": NO_FACE, "doubts": [], "probes": [], "masks": {}}
    rates = {
        key: {name: change[name] for name in ("answers", "controlFails")}
        for key, change in entry.changes.items()
    }
    facets = {"Doubt": entry.facets["Doubt"]}
    return Entry(entry.line, entry.error, facets, details=details, changes=rates)


def _entry(
    clips: Clips,
    results: dict[str, ClipResult],
    recordings: dict[str, RecordingResult],
    probes: list[Probed],
    sample: Sample,
) -> Entry:
    clip = results[sample.id]
    facets = {
        "Doubt": clip.doubt or [],
        "Subject": [clip.group],
        "Recording": [clip.recording],
        **{name: [str(value)] for name, value in clip.conditions.items()},
    }
    if clip.skipped:
        return Entry(clip.skipped, facets=facets)
    is_still = clips.recordings.get(clip.recording, {}).get("still")
    line = "no rate" if clip.hr_pred is None or is_still else f"{clip.hr_pred:.1f} bpm"
    if clip.hr_true is not None:
        line += f", true {clip.hr_true:.1f}"
    arrays = clips.run.samples.arrays(clip.id)
    details = {
        **_picture(clips, clip, arrays),
        **_curves(clips, clip, arrays, recordings.get(clip.recording)),
        "doubts": list(clip.doubt_notes.values()),
        "probes": [
            (one.name, one.said(threshold))
            for one in probes
            if (threshold := clip.value(f"probe/{one.name}", "lost_at"))
        ],
        "maps": {
            method: _maps(arrays, name, timeless=method in clips.manifest.timeless)
            for method, name in clip.maps.items()
            if name in arrays
        },
        "masks": {
            title: _cells(arrays[name][None], 1.0)
            for name, title in [("mask", "skin mask"), ("planted_area", "planted pulse")]
            if name in arrays and arrays[name].size
        },
    }
    return Entry(line, (clip.hr_error or 0.0) > WRONG_BPM, facets, details=details)


def _picture(clips: Clips, clip: ClipResult, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    if clips.is_barred(clip):
        return {"remark": BARRED}
    if "movie" in arrays:
        return {"movie": _movie(clips, arrays["movie"])}
    if "face" in arrays:
        return {"movie": _movie(clips, arrays["face"][None]), "remark": ONE_FRAME}
    return {"remark": "This run kept no picture."}


def _change(
    clips: Clips, results: dict[str, ClipResult], sample: Sample, test: Test, _: Example
) -> dict[str, Any]:
    """The changed clip. A flicker of 1% cannot be seen in it, so also its difference, amplified."""
    name = f"{test.key}/{sample.id}"
    if clips.is_barred(results[sample.id]):
        return {}
    if name not in clips.run.changes:
        return {"remark": NO_MOVIE}
    changed = clips.run.changes.arrays(name)["movie"]
    shown: dict[str, Any] = {"movie": _movie(clips, changed)}
    original = clips.run.samples.arrays(sample.id).get("movie")
    if original is not None and original.shape == changed.shape:
        # At half the size, the rounding to whole grey levels is smoother, and takes less room.
        frames, side = changed.shape[:2]
        blocks = (changed.astype(np.float32) - original).reshape(frames, side // 2, 2, -1, 2, 3)
        difference = blocks.mean(axis=(2, 4))
        gain = int(np.clip(100 // max(1, np.quantile(abs(difference), 0.999)), 1, LARGEST_GAIN))
        amplified = (128 + gain * difference).clip(0, 255).astype(np.uint8)
        shown |= {"difference": _movie(clips, amplified), "gain": gain}
    return shown


def _movie(clips: Clips, frames: np.ndarray) -> dict[str, Any]:
    """The frames side by side in one image."""
    shown = min(len(clips.explained), clips.settings.most or math.inf)
    frames = frames[:: 1 if shown <= CLIPS_AT_FULL_RATE else 2]
    content = io.BytesIO()
    Image.fromarray(np.hstack(list(frames))).save(content, "jpeg", quality=78, optimize=True)
    return {"picture": data_uri(content.getvalue(), "image/jpeg"), "frames": len(frames)}


def _curves(
    clips: Clips, clip: ClipResult, arrays: dict[str, np.ndarray], whole: RecordingResult | None
) -> dict[str, Any]:
    duration = len(arrays["waveform"]) / clip.fps
    signals = {"true": clip.label, "predicted": clip.waveform}
    waves = {name: signal for name, signal in signals.items() if signal is not None}
    spectra = {name: clips.spectrum(one, clip.fps) for name, one in waves.items()}
    if len(np.unique(arrays.get("planted_time", []))) > 1:
        waves["planted"] = arrays["planted_time"]
    curves = {
        "start": clip.position * duration,
        "duration": duration,
        "waves": {name: _points(one) for name, one in waves.items()},
        "spectra": {name: _points(one / one.max()) for name, one in spectra.items() if one.any()},
    }
    if "cue_time" in arrays:
        cues = zip(("colour", "brightness", "motion"), arrays["cue_time"], strict=True)
        curves["cues"] = {name: _points(one * len(one)) for name, one in cues}  # Sums to means.
    if whole and whole.over_time:
        rates = zip(("seconds", "predicted", "true"), whole.over_time, strict=True)
        curves["rates"] = {name: _points(one, 5) for name, one in rates if one is not None}
    return curves


def _points(values: np.ndarray, digits: int = 2) -> list[float | None]:
    kept = np.linspace(0, len(values) - 1, min(len(values), MOST_POINTS)).round().astype(int)
    return rounded(np.asarray(values, dtype=float)[kept].round(4).tolist(), digits)


def _maps(arrays: dict[str, np.ndarray], name: str, timeless: bool) -> dict[str, Any]:
    """A method's map of the whole clip, and through it where the method says when."""
    signed = arrays.get(f"{name}_signed")
    whole = flat(arrays[name]) if signed is None else signed.sum(axis=0)
    bins = arrays.get(f"{name}_time") if signed is None else signed
    maps = {"whole": _cells(whole[None], whole.size, signed is not None)}
    if bins is not None and len(bins) > 1 and not timeless:
        maps["time"] = _cells(bins, bins.size, signed is not None)
    return maps


def _cells(values: np.ndarray, even: float, signed: bool = False) -> dict[str, Any]:
    """`[bins, rows, columns]` as levels, in multiples of `1 / even`, the share of an even map."""
    values = np.nan_to_num(values.astype(float), posinf=0, neginf=0) * even
    for axis, most in enumerate((MOST_BINS, MOST_CELLS, MOST_CELLS)):
        if values.shape[axis] > most:
            parts = np.array_split(values, most, axis)
            values = np.stack([part.mean(axis) for part in parts], axis)
    # One blink would otherwise leave every other moment black.
    sizes = abs(values) if signed else values
    high = np.quantile(sizes, 0.99) if len(values) > 1 else sizes.max()
    high = high if high > sizes.min() else sizes.max()
    low = -high if signed else values.min()
    span = high - low if high - low > FLAT * abs(high) else 0.0
    levels = ((values - low) / span).clip(0, 1) if span else np.full(values.shape, 0.5)
    content = (levels * LEVELS).round().astype(np.uint8).tobytes()
    return {
        "shape": values.shape,
        "range": rounded([float(low), float(high)], 2),
        "signed": signed,
        "levels": base64.b64encode(content).decode(),
    }
