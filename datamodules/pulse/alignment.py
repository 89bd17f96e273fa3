"""Putting a contact pulse on a video's clock, and refusing one that does not belong to it."""

from typing import NamedTuple

import numpy as np

from attriscope.datamodules.pulse.heart_rate import has_signal
from attriscope.datamodules.pulse.labels import SLOWEST_RATE, Pulse
from attriscope.datamodules.pulse.resampling import duration, mean_rate, resampling_weights
from attriscope.errors import InputError

FRAMES_OFF = 3  # One sample a frame, give or take this many.
LONGEST_GAP = 0.5  # Seconds that may be bridged: a beat at 120 bpm.
SENSOR_RATES = (20, 25, 30, 32, 40, 50, 60, 62.5, 64, 75, 100, 120, 125, 128, 200, 250, 256, 300,
                400, 500, 512, 1000, 1024, 2000, 2048)  # fmt: skip


class Aligned(NamedTuple):
    values: np.ndarray  # At the wanted times; NaN where there is no usable label.
    notes: list[str]


def align(pulse: Pulse, frame_times: np.ndarray, wanted: np.ndarray) -> Aligned:
    """The pulse at the `wanted` times, which are on the clock of `frame_times`."""
    times, notes = _label_times(pulse, frame_times)
    known = np.isfinite(pulse.values)
    if not has_signal(pulse.values[known]):
        return Aligned(np.full(len(wanted), np.nan), ["The label is flat, so it gives no rate."])
    _refuse_rates(pulse, times)
    bridged = np.interp(times, times[known], pulse.values[known])
    values = resampling_weights(times, wanted) @ bridged

    edges = np.r_[min(times[0], wanted[0]), times[known], max(times[-1], wanted[-1])]
    long_gap = np.diff(edges) > LONGEST_GAP
    values[long_gap[np.searchsorted(times[known], wanted)]] = np.nan
    if short := np.count_nonzero(~long_gap[np.searchsorted(times[known], times[~known])]):
        notes.append(f"{short} missing label values were bridged.")
    if np.isnan(values).any():
        notes.append(f"Clips where the label stops for over {LONGEST_GAP} s have no label.")
    return Aligned(values, notes)


def _label_times(pulse: Pulse, frame_times: np.ndarray) -> tuple[np.ndarray, list[str]]:
    count, seconds = len(pulse.values), duration(frame_times)
    if abs(count - len(frame_times)) <= FRAMES_OFF and (pulse.per_frame or pulse.times is None):
        after = frame_times[-1] + np.arange(1, FRAMES_OFF + 1) / mean_rate(frame_times)
        return np.r_[frame_times, after][:count], []
    if pulse.times is None:
        rate = _rate_from_duration(pulse, frame_times)
        note = f"The label has no times; {rate:g} Hz was inferred from the video's duration."
        return frame_times[0] + np.arange(count) / rate, [note]

    times, slack = pulse.times, max(1.0, 0.05 * seconds)
    if pulse.on_video_clock:
        if min(times[-1], frame_times[-1]) - max(times[0], frame_times[0]) > seconds / 2:
            return times, []
    elif 0 < times[0] < seconds / 2 and abs(times[-1] - seconds) < min(slack, times[0] / 2):
        return frame_times[0] + times, [f"The label starts {times[0]:.2f} s into the video."]
    elif abs(duration(times) - seconds) <= slack:
        return frame_times[0] + times - times[0], []
    raise InputError(
        pulse.path,
        f"the label's {duration(times):.1f} s do not match the video's {seconds:.1f} s",
        "Give the label of this video, trimmed to it",
    )


def _rate_from_duration(pulse: Pulse, frame_times: np.ndarray) -> float:
    """Stretching any label to fit would hide a cut one, so the rate must be a sensor's."""
    implied, fps = len(pulse.values) / duration(frame_times), mean_rate(frame_times)
    rate = min((*SENSOR_RATES, 2 * fps, 3 * fps), key=lambda usual: abs(usual - implied))
    if abs(implied / rate - 1) > max(0.005, FRAMES_OFF / len(frame_times)):
        raise InputError(
            pulse.path,
            f"its {len(pulse.values)} values match neither the video's {len(frame_times)} frames "
            f"nor a usual sensor rate ({implied:.1f} Hz)",
            "Check that it is this video's label, then add times or set --video.label_rate",
        )
    return rate


def _refuse_rates(pulse: Pulse, times: np.ndarray) -> None:
    """Oximeters also export beats a minute, whose spectrum would give a meaningless rate."""
    values = pulse.values[np.isfinite(pulse.values)]
    steps = np.diff(values)
    turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0])))
    turns_a_second = turns * mean_rate(times) / len(values)  # Two a beat, in a waveform.
    looks_like_bpm = values.min() >= 30 and values.max() <= 240 and turns_a_second < 0.7
    if looks_like_bpm or turns_a_second < 0.1 or mean_rate(times) < SLOWEST_RATE:
        raise InputError(
            pulse.path,
            "the label is too slow for a pulse waveform, and may hold heart rates or times",
            "Give the waveform, naming its column with --video.label_column",
        )
