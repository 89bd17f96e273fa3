"""A contact pulse from a label file: which column is the pulse, and which the time."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from attriscope.datamodules.pulse.table import Column, read_columns
from attriscope.errors import InputError

PULSE_WORDS = ({"ppg", "bvp", "pleth", "waveform", "wave"}, {"pulse", "signal", "label"})
RATE_WORDS = {"hr", "rate", "bpm", "hrv", "quality"}
TIME_WORDS = {"t", "time", "times", "timer", "timestamp", "timestamps", "datetime", "elapsed"}
SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
}
SLOWEST_RATE = 4.0  # Hz
LABEL_SUFFIXES = (".csv", ".tsv", ".txt")  # The best first: a .txt may be only notes.


@dataclass(frozen=True)
class Pulse:
    path: Path
    values: np.ndarray  # NaN where a sample is missing.
    times: np.ndarray | None = None  # Seconds, rising.
    per_frame: bool = False  # The data set promises one sample a frame.
    on_video_clock: bool = False  # Else the first sample is taken to meet the first frame.


def read_label(
    path: Path, column: str | None = None, rate: float | None = None, usual: int | None = None
) -> Pulse:
    """`column` is a name or a number from 1. `rate` serves only if the file has no times.

    `usual` is the pulse's column in a data set's own layout of three or more.
    """
    columns = read_columns(path)
    if usual and not column and len(columns) >= max(3, usual):
        column = str(columns[usual - 1].number)
    clock = _time_column(columns)
    others = [one for one in columns if one is not clock]
    values = (_named(columns, column, path) if column else _pulse_column(others, path)).values
    if clock is None:
        return Pulse(path, values, np.arange(len(values)) / rate if rate else None)
    order = slice(None, None, -1 if np.nanmean(np.diff(clock.values)) < 0 else 1)
    return Pulse(path, values[order], rising_times(clock.values[order] * _unit(clock), path))


def rising_times(times: np.ndarray, path: Path) -> np.ndarray:
    """Loggers stamp samples in bursts, so repeated and missing times are spread evenly."""
    latest = np.fmax.accumulate(times)
    if (behind := np.flatnonzero(latest - times > 0.1)).size:
        cause = f"its time runs backwards at sample {behind[0] + 1}"
        raise InputError(path, cause, "Give one recording a file, in time order")
    stamps, indices = np.unique(latest, return_index=True)
    stamps, indices = stamps[np.isfinite(stamps)], indices[np.isfinite(stamps)]
    if len(stamps) < 3:
        raise InputError(path, "its times hardly advance", "Correct or remove the time column")
    everywhere = np.arange(len(times))
    # The first burst may be cut short, so the step is taken from the rest.
    step = (stamps[-1] - stamps[1]) / (indices[-1] - indices[1])
    inside = np.clip(everywhere, indices[0], indices[-1])
    return np.interp(inside, indices, stamps) + step * (everywhere - inside)


def _words(column: Column) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()))


def _steps(column: Column) -> np.ndarray:
    return np.diff(column.values[np.isfinite(column.values)])


def _is_counter(column: Column) -> bool:
    return bool(np.mean(_steps(column) == 1) > 0.99)


def _runs_one_way(column: Column) -> bool:
    steps = _steps(column)
    return bool(min(np.sum(steps < 0), np.sum(steps > 0)) <= 0.05 * np.count_nonzero(steps))


def _time_column(columns: list[Column]) -> Column | None:
    if len(columns) < 2:
        return None
    named = [c for c in columns if c.is_clock or _words(c) & (TIME_WORDS | set(SECONDS_IN))]
    rising = [
        column
        for column in columns
        if _runs_one_way(column)
        and np.mean(_steps(column) != 0) > 0.1
        and not _is_counter(column)
        and not _words(column) & {"frame", "index", "sample"}
    ]
    # The finest clock wins. Beat intervals in ms are no clock at all.
    clocks = list(filter(_runs_one_way, named))
    return max(clocks or rising, key=lambda c: np.count_nonzero(_steps(c)), default=None)


def _unit(clock: Column) -> float:
    """Unless the header says, only one of s, ms, µs and ns gives a pulse sensor's rate."""
    if clock.is_clock:
        return 1.0
    for word in sorted(_words(clock) & set(SECONDS_IN)):
        return SECONDS_IN[word]
    step = abs(np.mean(_steps(clock)))
    return next((unit for unit in (1.0, 1e-3, 1e-6) if step * unit <= 1 / SLOWEST_RATE), 1e-9)


def _pulse_column(columns: list[Column], path: Path) -> Column:
    for names in PULSE_WORDS:
        named = [c for c in columns if _words(c) & names and not _words(c) & RATE_WORDS]
        if len(named) == 1:
            return named[0]
        if named:
            break
    signals = [column for column in columns if not _is_counter(column)]
    varying = [column for column in signals if _steps(column).any()]
    # A nameless rate or SpO2 column stays positive and changes a few times a second at most.
    waves = [c for c in varying if c.name or np.mean(_steps(c) != 0) > 0.2 or c.values.min() < 0]
    candidates = waves or varying or signals[:1]
    if len(candidates) == 1:
        return candidates[0]
    cause = f"the pulse could be any of the columns {_listing(candidates or columns)}"
    raise InputError(path, cause, "Name it with --video.label_column")


def _named(columns: list[Column], wanted: str, path: Path) -> Column:
    for column in columns:
        if wanted.strip().lower() in (column.name.lower(), str(column.number)):
            return column
    cause = f"has no column of numbers called {wanted!r}"
    raise InputError(path, cause, f"Set --video.label_column to one of {_listing(columns)}")


def _listing(columns: list[Column]) -> str:
    return ", ".join(column.name[:30] or str(column.number) for column in columns[:20])
