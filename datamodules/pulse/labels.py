"""A contact pulse from a label file: which column is the pulse, and what its clock is."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from attriscope.datamodules.encoding import UNPACKERS
from attriscope.datamodules.pulse.cells import is_clock
from attriscope.datamodules.pulse.table import FEWEST_VALUES, Column, Table, read_tables, too_few
from attriscope.datamodules.tables import WORKBOOKS
from attriscope.errors import InputError

# The best first: a .txt may be only notes.
LABEL_SUFFIXES = (
    ".csv", ".tsv", *WORKBOOKS,
    *(f"{table}{packed}" for table in (".csv", ".tsv", ".txt") for packed in UNPACKERS), ".txt",
)  # fmt: skip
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
_FIGURE = r"(\d+(?:[.,]\d+)?)"
STATED_RATE = re.compile(
    rf"(?i)(?:sampl\w*[ _]?(?:rate|freq\w*)|\b[fs]s\b|\bs?freq\b|abtastrate)(?:\W*(k?)hz)?\W*"
    rf"{_FIGURE}(?:\s*(k)hz)?|(?:^|[(\[@])\W*{_FIGURE}\s*(k?)hz\W*$"
)
STATED_STEP = re.compile(rf"(?i){_FIGURE}\s*(m?)sec/sample|\binterval\W*{_FIGURE}\s*(m?)s\b")
SLOWEST_RATE = 4.0  # Hz
HUMAN_RATES = (25, 250)  # Beats a minute.
LOOKED_AT = 200_000  # Samples.
UNIX_TIME = 1e9  # Seconds, since 2001.


@dataclass(frozen=True)
class Pulse:
    path: Path
    values: np.ndarray  # NaN where a sample is missing.
    times: np.ndarray | None = None  # Seconds, rising.
    per_frame: bool = False  # The data set promises one sample a frame.
    on_video_clock: bool = False  # Else the first sample is taken to meet the first frame.
    words: frozenset[str] = frozenset()  # Of its column's name.
    guessed_unit: float | None = None  # Seconds, where the file does not say what its times count.
    notes: tuple[str, ...] = ()


def read_label(
    path: Path, column: str | None = None, rate: float | None = None, usual: int | None = None
) -> Pulse:
    """`column` is a name or a number from 1. `rate` serves only if the file has no times.

    `usual` is the pulse's column in a data set's own layout of three or more.
    """
    table, notes = _choose_sheet(read_tables(path), column, path)
    columns, stated = _without_preamble(table)
    if usual and not column and len(columns) >= max(3, usual):
        column = str(columns[usual - 1].number)
    clock = _time_column(columns)
    others = [one for one in columns if one is not clock]
    chosen = _named(columns, column, path) if column else _pulse_column(others, path)
    values, words = chosen.values, _words(chosen)
    if len(values) < FEWEST_VALUES and not _holds_rates(chosen) and not _holds_intervals(chosen):
        raise too_few(path)
    is_plain = words & WAVE_WORDS or (len(others) == 1 and words <= VAGUE_WORDS)
    if not (column or is_plain):
        notes.append(f"The label was read from the column {_listing([chosen])}.")

    times, guess = None, None
    if _holds_intervals(chosen):
        seconds = values / (1000 if np.nanmedian(values) > 10 else 1)
        times = np.nancumsum(seconds) - np.nan_to_num(seconds[0])
        values, words = 60 / np.where(seconds > 0, seconds, np.nan), frozenset({"rate"})
    if clock is not None:
        guess = None if _stated_unit(clock) else _likely_unit(clock, values, words)
        order = slice(None, None, -1 if _steps(clock).sum() < 0 else 1)
        values, times = values[order], clock.values[order] * (guess or _stated_unit(clock))
    if times is not None:
        times = rising_times(times, path)
    elif hertz := rate or stated:
        times = np.arange(len(values)) / hertz
        if stated and hertz != stated:
            notes.append(f"The label states {stated:g} Hz, but was read at {hertz:g} Hz.")
    return Pulse(path, values, times, words=words, guessed_unit=guess, notes=tuple(notes))


def rising_times(times: np.ndarray, path: Path) -> np.ndarray:
    """Loggers stamp samples in bursts, so repeated and missing times are spread evenly."""
    if len(times) >= 3 and (times[1:] > times[:-1]).all():
        return times
    latest = np.fmax.accumulate(times)
    if (behind := np.flatnonzero(latest - times > 0.1)).size:
        cause = f"its time runs backwards at sample {behind[0] + 1}"
        raise InputError(path, cause, "Give one recording a file, in time order")
    indices = np.flatnonzero(np.isfinite(latest) & np.r_[True, latest[1:] != latest[:-1]])
    if len(stamps := latest[indices]) < 3:
        raise InputError(path, "its times hardly advance", "Correct or remove the time column")
    everywhere = np.arange(len(times))
    # The first burst may be cut short, so the step is taken from the rest.
    step = (stamps[-1] - stamps[1]) / (indices[-1] - indices[1])
    inside = np.clip(everywhere, indices[0], indices[-1])
    return np.interp(inside, indices, stamps) + step * (everywhere - inside)


def could_be_rates(values: np.ndarray) -> bool:
    """Monitors write 0 while they have no reading."""
    known = values[np.isfinite(values)]
    read = known[known > 0]
    low, high = HUMAN_RATES
    return 2 * len(read) > len(known) and low <= read.min() and read.max() <= high


def _choose_sheet(tables: list[Table], column: str | None, path: Path) -> tuple[Table, list[str]]:
    if len(tables) == 1:
        return tables[0], []
    if column:
        found = [one for one in tables if column.lower() == one.sheet.lower()]
        found = found or [one for one in tables if _called(one.columns, column)]
    else:
        long = [one for one in tables if len(one.columns[0].values) >= FEWEST_VALUES]
        names = (" ".join([one.sheet, *(own.name for own in one.columns)]) for one in long)
        found = [one for one, name in zip(long, names, strict=True) if _split(name) & WAVE_WORDS]
        found = found or long
    if len(found) != 1:
        cause = f"the pulse could be on any of its sheets {', '.join(t.sheet for t in tables)}"
        raise InputError(path, cause, "Name its column with --video.label_column, or save it alone")
    return found[0], [f"The label was read from the sheet {found[0].sheet}."]


def _without_preamble(table: Table) -> tuple[list[Column], float | None]:
    """The columns, and the sample rate if it is stated above them."""
    first = table.columns[0]
    start, hertz, *samples = first.values[:FEWEST_VALUES]
    # Empatica's wristbands write the start time and then the rate, as if they were samples.
    is_start = start > UNIX_TIME or (is_clock(table.corner) and not first.is_clock)
    if is_start and 0 < hertz <= 4096 and not any(one > UNIX_TIME for one in samples):
        return [one._replace(values=one.values[2:]) for one in table.columns], float(hertz)
    for line in [*table.titles, *(one.name for one in table.columns)]:
        if found := STATED_RATE.search(line):
            figure = found[2] or found[4]
            kilo = found[1] or found[3] or found[5]
            return table.columns, float(figure.replace(",", ".")) * (1000 if kilo else 1) or None
        if (found := STATED_STEP.search(line)) and (
            step := float((found[1] or found[3]).replace(",", "."))
        ):
            return table.columns, (1000 if found[2] or found[4] else 1) / step
    return table.columns, None


def _split(name: str) -> frozenset[str]:
    name = name.replace("μ", "u")
    return frozenset(
        re.findall(r"[a-z]+", f"{name} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', name)}".lower())
    )


def _words(column: Column) -> frozenset[str]:
    return _split(column.name)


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
    return bool(min(np.sum(steps < 0), np.sum(steps > 0)) <= 0.05 * np.count_nonzero(steps))


def _time_column(columns: list[Column]) -> Column | None:
    if len(columns) < 2:
        return None
    one_way = list(filter(_runs_one_way, columns))  # Beat intervals in ms are no clock at all.
    named = [c for c in one_way if c.is_clock or _words(c) & TIME_WORDS]
    measured = [c for c in one_way if _stated_unit(c) in (1, 1e-3) and _steps(c).any()]
    rising = [
        column
        for column in one_way
        if np.count_nonzero(_steps(column)) > 0.1 * len(_steps(column))
        and not _is_counter(column)
        and not _words(column) & {"frame", "index", "sample", *RATE_WORDS}
    ]
    # The finest clock wins.
    clocks = named + [one for one in measured if not _words(one) & OTHER_WORDS]
    return max(clocks or rising, key=lambda c: np.count_nonzero(_steps(c)), default=None)


def _stated_unit(clock: Column) -> float:
    """In seconds, or 0."""
    units = (
        unit
        for name, unit in SECONDS_IN.items()
        if any(re.fullmatch(name, word) for word in _words(clock))
    )
    return 1.0 if clock.is_clock else next(units, 0.0)


def _likely_unit(clock: Column, values: np.ndarray, words: frozenset[str]) -> float:
    """Only one of s, ms, µs and ns gives a sensor's rate. The video's length has the last word."""
    longest = 15 if could_be_rates(values) and words & RATE_WORDS else 1 / SLOWEST_RATE
    step = abs(np.mean(_steps(clock))) if len(_steps(clock)) else 0
    return next((unit for unit in (1.0, 1e-3, 1e-6) if step * unit <= longest), 1e-9)


def _holds_rates(column: Column) -> bool:
    words = _words(column)
    return bool(words & RATE_WORDS and not words & OTHER_WORDS) and could_be_rates(column.values)


def _holds_intervals(column: Column) -> bool:
    """Between beats, in seconds or in ms."""
    if not _words(column) & INTERVAL_WORDS:
        return False
    lengths = np.where(column.values > 0, column.values, np.nan)
    return could_be_rates(60 / lengths) or could_be_rates(60_000 / lengths)


def _is_wave(column: Column) -> bool:
    """A code for a condition or a status has few values, and an unnamed rate changes seldom."""
    values = column.values[:: max(1, len(column.values) // 10_007)]
    if len(np.unique(values)) <= 8 or _holds_rates(column) or _holds_intervals(column):
        return False
    return bool(column.name or np.mean(_steps(column) != 0) > 0.2 or np.nanmin(values) < 0)


def _pulse_column(columns: list[Column], path: Path) -> Column:
    """By its name; else the only waveform; else the only column of heart rates."""
    if len(columns) == 1 and not _is_counter(columns[0]):
        return columns[0]
    signals = [column for column in columns if not _is_counter(column)]
    ours = [column for column in signals if not _words(column) & OTHER_WORDS]
    named = [c for c in ours if _words(c) & WAVE_WORDS and not _words(c) & RATE_WORDS]
    waves = list(filter(_is_wave, ours))
    varying = [column for column in signals if _steps(column).any()]
    candidates = (
        list(filter(_is_wave, named))
        or named  # A sensor that came off is flat, and nothing else stands in for it.
        or [c for c in waves if _words(c) & VAGUE_WORDS and not _words(c) & RATE_WORDS]
        or waves
        or list(filter(_holds_rates, columns))
        or list(filter(_holds_intervals, ours))
        or [column for column in ours if _words(column) & VAGUE_WORDS]
        or varying
        or signals[:1]
    )
    if len(candidates) == 1:
        return candidates[0]
    cause = f"the pulse could be any of the columns {_listing(candidates or columns)}"
    raise InputError(path, cause, "Name it with --video.label_column")


def _called(columns: list[Column], wanted: str) -> list[Column]:
    return [
        column
        for column in columns
        if wanted.strip().lower()
        in map(str.lower, [column.name, *column.headings, str(column.number)])
    ]


def _named(columns: list[Column], wanted: str, path: Path) -> Column:
    if found := _called(columns, wanted):
        return found[0]
    cause = f"has no column of numbers called {wanted!r}"
    raise InputError(path, cause, f"Set --video.label_column to one of {_listing(columns)}")


def _listing(columns: list[Column]) -> str:
    return ", ".join(column.name[:60] or str(column.number) for column in columns[:20])
