"""Putting a contact pulse on a video's clock, and refusing one that does not belong to it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks, welch

from attriscope.datamodules.pulse.clock import rising_times
from attriscope.datamodules.pulse.columns import (
    OTHER_WORDS,
    RATE_WORDS,
    SENSOR_RATES,
    SLOWEST_RATE,
    VAGUE_WORDS,
    are_human_rates,
    as_rates,
    could_be_intervals,
    could_be_rates,
)
from attriscope.datamodules.pulse.heart_rate import has_signal
from attriscope.datamodules.pulse.labels import Pulse
from attriscope.datamodules.pulse.resampling import duration, mean_rate, resampling_weights
from attriscope.errors import InputError

FRAMES_OFF = 3  # One sample a frame, give or take this many.
LONGEST_GAP = 0.5  # Seconds that may be bridged: a beat at 120 bpm.
LONGEST_RATE_GAP = 5.0  # Likewise between heart rates.
STEADY = 15  # Beats a minute. No heart rate swings this much in every second.
AT_ONCE = 10_000  # Wanted times. An hour's weights would take 300 MB.
TIME_UNITS = {"seconds": 1, "ms": 1e-3, "µs": 1e-6, "100 ns": 1e-7, "ns": 1e-9, "minutes": 60,
              "hours": 3600, "days": 86_400}  # fmt: skip


class Aligned(NamedTuple):
    values: np.ndarray  # At the wanted times; NaN where there is no usable label.
    notes: list[str]
    rates: np.ndarray | None = None  # In their place, if the label holds beats a minute.


def true_frame_times(pulse: Pulse, frame_times: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The frames' times by the label, where it has one a frame and the video only counts them.

    A webcam drops frames, and its recorder still writes the rate that was asked for.
    """
    spare = abs(len(pulse.values) - len(frame_times))
    if pulse.times is None or pulse.on_video_clock or spare > FRAMES_OFF or len(frame_times) < 3:
        return frame_times, []
    step = 1 / mean_rate(frame_times)
    times = frame_times[0] + _continued(pulse.times, len(frame_times)) - pulse.times[0]
    stretch, drift = duration(times) / duration(frame_times), np.abs(times - frame_times).max()
    only_counts = np.ptp(np.diff(frame_times)) < step / 4
    agrees = drift < (1.5 + spare) * step or (pulse.per_frame and abs(stretch - 1) < 0.02)
    if agrees or not only_counts or not 0.25 < stretch < 4:
        return frame_times, []
    return times, [
        f"The label has a time for each frame, up to {drift:.2f} s from the video's own "
        f"{1 / step:.2f} fps. The label's times were used."
    ]


def align(pulse: Pulse, frame_times: np.ndarray, wanted: np.ndarray) -> Aligned:
    """The pulse at the `wanted` times, which are on the clock of `frame_times`."""
    pulse = _bare_intervals(pulse, duration(frame_times)) or pulse
    times, notes = _label_times(pulse, frame_times)
    notes, nothing = [*pulse.notes, *notes], np.full(len(wanted), np.nan)
    known = np.isfinite(pulse.values)
    if known.any() and _is_rate_list(pulse, times, known):
        known = are_human_rates(pulse.values)
        rates = np.interp(wanted, times[known], pulse.values[known])
        longest = max(LONGEST_RATE_GAP, 2 / mean_rate(times))
        rates[_long_gaps(times[known], wanted, wanted, longest)] = np.nan
        note = "The label holds heart rates: it gives a true rate, but no waveform to score."
        return Aligned(nothing, [*notes, note], rates)
    if not has_signal(pulse.values[known]):
        return Aligned(nothing, ["The label is flat, so it gives no rate."])

    bridged = (
        np.interp(times, times[known], pulse.values[known]) if not known.all() else pulse.values
    )
    parts = np.array_split(wanted, len(wanted) // AT_ONCE + 1)
    values = np.concatenate([resampling_weights(times, part) @ bridged for part in parts])
    span = np.r_[times[[0, -1]], wanted[[0, -1]]]
    values[_long_gaps(times[known], wanted, span, LONGEST_GAP)] = np.nan
    if short := np.count_nonzero(~_long_gaps(times[known], times[~known], span, LONGEST_GAP)):
        notes.append(f"{short} missing label values were bridged.")
    if np.isnan(values).any():
        notes.append(f"Clips where the label stops for over {LONGEST_GAP} s have no label.")
    return Aligned(values, notes)


def _bare_intervals(pulse: Pulse, seconds: float) -> Pulse | None:
    """Untimed values that are too few for a waveform, and add up to the video's length."""
    is_few = pulse.times is None and len(pulse.values) < 4.2 * seconds  # 250 bpm.
    if not is_few or not could_be_intervals(pulse.values) or could_be_rates(pulse.values):
        return None
    rates, beats = as_rates(pulse.values)
    if abs(duration(beats) - seconds) > max(1.0, 0.05 * seconds) + 1 / mean_rate(beats):
        raise InputError(
            pulse.path,
            f"its {len(rates)} values are too few for a waveform, and as intervals between beats "
            f"their {duration(beats):.1f} s do not match the video's {seconds:.1f} s",
            "Give the label of this video, trimmed to it",
        )
    notes = (*pulse.notes, "The label's values are intervals between beats: they span the video.")
    times = rising_times(beats, pulse.path)
    return replace(pulse, values=rates, times=times, words=frozenset({"rate"}), notes=notes)


def _long_gaps(
    known: np.ndarray, asked: np.ndarray, span: np.ndarray, longest: float
) -> np.ndarray:
    """Which of the asked times fall in a long gap between the known ones, or at either end."""
    gaps = np.diff(known, prepend=span.min(), append=span.max())
    return gaps[np.searchsorted(known, asked)] > longest


def _continued(times: np.ndarray, count: int) -> np.ndarray:
    return np.r_[times, times[-1] + np.arange(1, FRAMES_OFF + 1) / mean_rate(times)][:count]


def _label_times(pulse: Pulse, frame_times: np.ndarray) -> tuple[np.ndarray, list[str]]:
    count, seconds = len(pulse.values), duration(frame_times)
    if abs(count - len(frame_times)) <= FRAMES_OFF and (pulse.per_frame or pulse.times is None):
        return _continued(frame_times, count), []
    if pulse.times is None:
        rate = _rate_from_duration(pulse, frame_times)
        note = f"The label has no times; {rate:g} Hz was inferred from the video's duration."
        return frame_times[0] + np.arange(count) / rate, [note]

    times, slack = pulse.times, max(1.0, 0.05 * seconds)
    step = 1 / mean_rate(times) if could_be_rates(pulse.values) else 0  # Rates come seldom.
    if pulse.on_video_clock:
        if min(times[-1], frame_times[-1]) - max(times[0], frame_times[0]) > seconds / 2:
            return times, []
    elif 0 < times[0] < seconds / 2 and abs(times[-1] - seconds) < min(slack, times[0] / 2):
        return frame_times[0] + times, [f"The label starts {times[0]:.2f} s into the video."]
    elif abs(duration(times) - seconds) <= slack + step:
        return frame_times[0] + times - times[0], []
    for name, unit in TIME_UNITS.items() if pulse.guessed_unit else ():
        if abs((scale := unit / (pulse.guessed_unit or 1)) * duration(times) - seconds) <= slack:
            note = f"The label's times were taken as {name}, which fits the video's duration."
            return frame_times[0] + scale * (times - times[0]), [note]
    raise InputError(
        pulse.path,
        f"the label's {duration(times):.1f} s do not match the video's {seconds:.1f} s",
        "Give the label of this video, trimmed to it",
    )


def _rate_from_duration(pulse: Pulse, frame_times: np.ndarray) -> float:
    """Stretching any label to fit would hide a cut one, so the rate must be a sensor's."""
    implied, fps = len(pulse.values) / duration(frame_times), mean_rate(frame_times)
    if abs(len(pulse.values) - duration(frame_times)) <= 2 and could_be_rates(pulse.values):
        return 1.0
    rate = min((*SENSOR_RATES, 2 * fps, 3 * fps), key=lambda usual: abs(usual - implied))
    if abs(implied / rate - 1) > max(0.005, FRAMES_OFF / len(frame_times)):
        raise InputError(
            pulse.path,
            f"its {len(pulse.values)} values match neither the video's {len(frame_times)} frames "
            f"nor a usual sensor rate ({implied:.1f} Hz)",
            "Check that it is this video's label, then add times or set --video.label_rate",
        )
    return rate


def _is_rate_list(pulse: Pulse, times: np.ndarray, known: np.ndarray) -> bool:
    """Oximeters also export beats a minute, whose spectrum would give a meaningless rate."""
    values, hertz = pulse.values[known], mean_rate(times)
    rises = np.diff(values)
    rises = rises[rises != 0] > 0
    turns_a_second = np.count_nonzero(np.diff(rises)) * hertz / len(values)  # Two a beat.
    is_slow = hertz < SLOWEST_RATE or turns_a_second < 0.1
    if could_be_rates(values):
        is_slow |= turns_a_second < 0.7
        if pulse.words & RATE_WORDS and not pulse.words & OTHER_WORDS:
            is_faint_wave = len(rises) > 0.3 * len(values) and _beats(values, hertz)
            return bool(is_slow) or (_swing(values, hertz) < STEADY and not is_faint_wave)
        is_vague = pulse.words <= {*VAGUE_WORDS, "value", "values", "gt", "y"}
        could_be_oxygen = not pulse.words and values.min() >= 88 and values.max() <= 100
        beatless = is_slow or (_swing(values, hertz) < STEADY and not _beats(values, hertz))
        if is_vague and beatless and has_signal(values) and not could_be_oxygen:
            return True
    if is_slow and np.ptp(values) > 1e-6 * np.abs(values).max():
        raise InputError(
            pulse.path,
            "the label is too slow for a pulse waveform, and may hold heart rates or times",
            "Name the waveform with --video.label_column, or head a column of rates heart_rate",
        )
    return False


def _swing(values: np.ndarray, hertz: float) -> float:
    """The usual range within a second."""
    seconds = np.array_split(
        values[are_human_rates(values)], max(1, int(len(values) / hertz / 1.1))
    )
    return float(np.median([np.ptp(one) for one in seconds if len(one)]))


def _beats(values: np.ndarray, hertz: float) -> bool:
    """Whether the spectrum has a peak at a pulse's rate, beyond what noise would give."""
    length = min(len(values), round(8 * hertz))
    frequencies, power = welch(values, hertz, nperseg=length, detrend="linear")
    power = power[(frequencies > 0.5) & (frequencies < 4)]
    bar = (1 + 20 * np.sqrt(length / len(values))) * np.median(power) if len(power) else 0
    return bool(len(find_peaks(power, prominence=bar)[0]))
