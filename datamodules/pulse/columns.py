"""What the columns of a label are, by their names and values: the pulse, and its clock."""

import re
from pathlib import Path

import numpy as np

from attriscope.datamodules.pulse.table import FEWEST_VALUES, Column, too_few
from attriscope.errors import InputError

WAVE_WORDS = {"ppg", "bvp", "pleth", "waveform", "wave"}
VAGUE_WORDS = {"pulse", "puls", "signal", "label"}
RATE_WORDS = {"hr", "rate", "bpm", "heartrate", "pulserate", "pr", "hf", "herzfrequenz"}
INTERVAL_WORDS = {"ibi", "rr", "rri", "ppi", "interval", "intervals"}
OTHER_WORDS = {
    "hrv", "quality", "status", "spo", "temp", "temperature", "eda", "gsr", "resp", "respiration",
    "respiratory", "breathing", "acc", "accel", "gyro", "battery",
}  # fmt: skip
TIME_WORDS = {
    "t", "time", "times", "timer", "timestamp", "timestamps", "datetime", "elapsed", "zeit",
    "temps", "tiempo", "tempo", "tijd",
}  # fmt: skip
SECONDS_IN = {  # The first that fits wins: "mS" is also "m" and "s".
    r"ms|msecs?|millis\w*": 1e-3,
    r"us|usecs?|micros\w*": 1e-6,
    r"ns|nsecs?|nanos\w*": 1e-9,
    r"s|se[ck]s?|seconds?": 1.0,
    r"mins?|minut\w+": 60.0,
    r"h|hrs|hours?": 3600.0,
    r"days?": 86_400.0,
}
SLOWEST_RATE = 4.0  # Hz
HUMAN_RATES = (25, 250)  # Beats a minute.
SENSOR_RATES = (20, 25, 30, 32, 40, 50, 60, 62.5, 64, 75, 100, 120, 125, 128, 200, 250, 256, 300,
                400, 500, 512, 1000, 1024, 2000, 2048)  # fmt: skip
LOOKED_AT = 200_000  # Samples.


def are_human_rates(values: np.ndarray) -> np.ndarray:
    return (values >= HUMAN_RATES[0]) & (values <= HUMAN_RATES[1])


def could_be_rates(values: np.ndarray) -> bool:
    """Monitors write 0, or a code such as 511, while they have no reading."""
    count = np.count_nonzero(are_human_rates(values))
    return bool(count > max(0.9 * np.count_nonzero(values > 0), np.isfinite(values).sum() / 2))


def words_in(name: str) -> frozenset[str]:
    name = name.replace("μ", "u")
    parted = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return frozenset(re.findall("[a-z]+", f"{name} {parted}".lower()))


def words_of(column: Column) -> frozenset[str]:
    return words_in(column.name)


def _steps(column: Column) -> np.ndarray:
    """Of its start, which is enough to tell what the column is."""
    values = column.values[:LOOKED_AT]
    return np.diff(values[np.isfinite(values)])


def _is_counter(column: Column) -> bool:
    """It may start again, as a device's packet number does."""
    steps = _steps(column)
    return bool(np.sum(steps == 1) > 0.9 * len(steps) and steps.max() == 1)


def _runs_one_way(column: Column) -> bool:
    steps = _steps(column)
    return bool(min(np.sum(steps < 0), np.sum(steps > 0)) <= 0.1 * np.count_nonzero(steps))


def time_column(columns: list[Column]) -> Column | None:
    if len(columns) < 2:
        return None
    one_way = list(filter(_runs_one_way, columns))  # Beat intervals in ms are no clock at all.
    named = [c for c in one_way if c.is_clock or words_of(c) & TIME_WORDS]
    measured = [c for c in one_way if stated_unit(c) in (1, 1e-3) and _steps(c).any()]
    rising = [
        column
        for column in one_way
        if np.count_nonzero(_steps(column)) > 0.1 * len(_steps(column))
        and not _is_counter(column)
        and not words_of(column) & {"frame", "index", "sample", *RATE_WORDS}
    ]
    # The finest clock wins.
    clocks = named + [one for one in measured if not words_of(one) & OTHER_WORDS]
    return max(clocks or rising, key=lambda c: np.count_nonzero(_steps(c)), default=None)


def stated_unit(clock: Column) -> float:
    """In seconds, or 0."""
    units = (
        unit
        for name, unit in SECONDS_IN.items()
        if any(re.fullmatch(name, word) for word in words_of(clock))
    )
    return 1.0 if clock.is_clock else next(units, 0.0)


def likely_unit(clock: Column, of_beats: bool) -> float:
    """Only one of s, ms, µs and ns gives a sensor's rate. The video's length has the last word."""
    longest = 15 if of_beats else 1 / SLOWEST_RATE
    step = abs(np.mean(_steps(clock))) if len(_steps(clock)) else 0
    return next((unit for unit in (1.0, 1e-3, 1e-6) if step * unit <= longest), 1e-9)


def _is_slow(clock: Column) -> bool:
    """Whether its rows surely come too seldom for a waveform."""
    unit = stated_unit(clock) or {9: 1, 12: 1e-3}.get(len(f"{np.nanmax(clock.values):.0f}") - 1, 0)
    steps = _steps(clock)
    return bool(steps.any() and abs(steps.mean()) * unit > 1 / SLOWEST_RATE)


def holds_rates(column: Column) -> bool:
    words = words_of(column)
    return bool(words & RATE_WORDS and not words & OTHER_WORDS) and could_be_rates(column.values)


def holds_intervals(column: Column) -> bool:
    return bool(words_of(column) & INTERVAL_WORDS) and could_be_intervals(column.values)


def holds_beats(column: Column) -> bool:
    return holds_rates(column) or holds_intervals(column)


def could_be_intervals(values: np.ndarray) -> bool:
    """Between beats, in seconds or in ms."""
    lengths = np.where(values > 0, values, np.nan)
    positive = int(np.count_nonzero(values < 0)) < len(values) / 10
    return positive and (could_be_rates(60 / lengths) or could_be_rates(60_000 / lengths))


def fills_gaps(values: np.ndarray, stamps: np.ndarray) -> bool:
    """Whether each value is the time since the row before, as an interval between beats is."""
    if not could_be_intervals(values) or not np.nanstd(values):
        return False
    gaps = np.diff(stamps)
    return any(
        np.mean(np.isclose(gaps * scale, own, rtol=0.005)) > 0.8
        for scale in (1e-3, 1, 1e3)
        for own in (values[1:], values[:-1])
    )


def as_rates(intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Beats a minute, and the time of each beat from the first."""
    seconds = intervals / (1000 if np.nanmedian(intervals) > 10 else 1)
    beats = np.nancumsum(seconds) - np.nan_to_num(seconds[0])
    return 60 / np.where(seconds > 0, seconds, np.nan), beats


def _is_wave(column: Column) -> bool:
    """A code for a condition or a status has few values, and an unnamed rate changes seldom."""
    values = column.values[:: max(1, len(column.values) // 10_007)]
    if len(np.unique(values)) <= 8 or holds_beats(column):
        return False
    if _runs_one_way(column):  # A second clock, or a count of packets or steps.
        return False
    return bool(column.name or np.mean(_steps(column) != 0) > 0.2 or np.nanmin(values) < 0)


def pulse_column(
    columns: list[Column], clock: Column | None, wanted: str | None, path: Path
) -> tuple[Column, list[str]]:
    """The wanted one; or else the likeliest, with a note unless its name leaves no doubt."""
    others = [one for one in columns if one is not clock]
    if clock is not None and _is_slow(clock):  # Then no column is a waveform.
        others = list(filter(holds_beats, others)) or others
    found = columns_called(columns, wanted) if wanted else [_likeliest_pulse(others, path)]
    if not found:
        cause = f"has no column of numbers called {wanted!r}"
        raise InputError(path, cause, f"Set --video.label_column to one of {_listing(columns)}")
    chosen = found[0]
    values, words = chosen.values, words_of(chosen)
    if len(values) < FEWEST_VALUES and not (could_be_rates(values) or could_be_intervals(values)):
        raise too_few(path)
    if wanted or words & WAVE_WORDS or (len(others) == 1 and words <= VAGUE_WORDS):
        return chosen, []
    is_times = words & TIME_WORDS and not holds_beats(chosen)
    is_other = words & OTHER_WORDS if len(columns) > 1 else is_times
    if is_other:
        cause = f"it has no pulse, only {_listing(others)}"
        raise InputError(path, cause, "If that is the pulse, name it with --video.label_column")
    return chosen, [f"The label was read from the column {_listing([chosen])}."]


def _likeliest_pulse(columns: list[Column], path: Path) -> Column:
    """By its name; else the only waveform; else the only column of heart rates."""
    if len(columns) == 1 and (words_of(columns[0]) & TIME_WORDS or not _is_counter(columns[0])):
        return columns[0]
    signals = [column for column in columns if not _is_counter(column)]
    ours = [column for column in signals if not words_of(column) & OTHER_WORDS]
    named = [c for c in ours if words_of(c) & WAVE_WORDS and not words_of(c) & RATE_WORDS]
    waves = list(filter(_is_wave, ours))
    varying = [column for column in signals if not _runs_one_way(column)]
    candidates = (
        list(filter(_is_wave, named))
        or named  # A sensor that came off is flat, and nothing else stands in for it.
        or [c for c in waves if words_of(c) & VAGUE_WORDS and not words_of(c) & RATE_WORDS]
        or waves
        or list(filter(holds_rates, columns))
        or list(filter(holds_intervals, ours))
        or [column for column in ours if words_of(column) & VAGUE_WORDS]
        or varying
        or signals[:1]
    )
    if len(candidates) == 1:
        return candidates[0]
    cause = f"the pulse could be any of the columns {_listing(candidates or columns)}"
    raise InputError(path, cause, "Name it with --video.label_column")


def columns_called(columns: list[Column], wanted: str) -> list[Column]:
    return [
        column
        for column in columns
        if wanted.strip().lower()
        in map(str.lower, [column.name, *column.headings, str(column.number)])
    ]


def _listing(columns: list[Column]) -> str:
    return ", ".join(column.name[:60] or str(column.number) for column in columns[:20])
