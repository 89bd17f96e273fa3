"""A contact pulse from a label file: its samples, and their times in seconds."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from attriscope.datamodules.pulse.cells import is_clock
from attriscope.datamodules.pulse.clock import rising_times, unwrapped
from attriscope.datamodules.pulse.columns import (
    INTERVAL_WORDS,
    RATE_WORDS,
    SENSOR_RATES,
    VAGUE_WORDS,
    WAVE_WORDS,
    as_rates,
    columns_called,
    fills_gaps,
    holds_intervals,
    holds_rates,
    likely_unit,
    pulse_column,
    stated_unit,
    time_column,
    words_in,
    words_of,
)
from attriscope.datamodules.pulse.table import FEWEST_VALUES, Column, LabelTable, read_tables
from attriscope.datamodules.tables import WORKBOOKS
from attriscope.datamodules.unpacking import UNPACKERS
from attriscope.errors import InputError

# The best first: a .txt may be only notes.
LABEL_SUFFIXES = (
    ".csv", ".tsv", *WORKBOOKS,
    *(f"{table}{packed}" for table in (".csv", ".tsv", ".txt") for packed in UNPACKERS), ".txt",
)  # fmt: skip
FIGURE = r"(?P<figure>\d+(?:[.,]\d+)?)"
SAMPLE_RATE = re.compile(
    rf"(?i)(sampl\w*[ _]?(rate|freq\w*)|\b(fs|sfreq|abtastrate)\b)(\W*k?hz)?\W*{FIGURE}(\s*khz)?"
)
BARE_RATE = re.compile(rf"(?i)\W*({'|'.join(WAVE_WORDS)}|rate|frequency)?\W*{FIGURE}\s*k?hz\W*")
SAMPLE_STEP = re.compile(rf"(?i)^(\W*interval)?\W*{FIGURE}\s*m?s(ec)?(?(1)\b|/sample)")
START_TIME = 1e7  # A Unix time is larger, and so is a date such as 20240301.
LOOKED_AT = 100  # Samples.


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
    _check_first_cells(table, path)
    columns, stated = _without_preamble(table)
    if usual and not column and len(columns) >= max(3, usual):
        column = str(columns[usual - 1].number)
    clock = time_column(columns)
    chosen, on_column = pulse_column(columns, clock, column, path)
    values, words, notes = chosen.values, words_of(chosen), notes + on_column

    times, guess = None, None
    is_intervals = holds_intervals(chosen)
    if clock is not None:
        steps = np.diff(clock.values)
        order = slice(None, None, -1 if np.sum(steps < 0) > np.sum(steps > 0) else 1)
        clock = clock._replace(values=unwrapped(clock.values[order]))
        values, unit = values[order], stated_unit(clock)
        is_intervals = is_intervals or fills_gaps(values, clock.values)
        guess = None if unit else likely_unit(clock, is_intervals or holds_rates(chosen))
        times = clock.values * (guess or unit)
    if is_intervals:
        (values, beats), words = as_rates(values), frozenset({"rate"})
        times = beats if times is None else times
    if times is not None:
        times = rising_times(times, path)
    elif hertz := rate or stated:
        times = np.arange(len(values)) / hertz
        if stated and hertz != stated:
            notes.append(f"The label states {stated:g} Hz, but was read at {hertz:g} Hz.")
    return Pulse(path, values, times, words=words, guessed_unit=guess, notes=tuple(notes))


def _choose_sheet(
    tables: list[LabelTable], column: str | None, path: Path
) -> tuple[LabelTable, list[str]]:
    if len(tables) == 1:
        return tables[0], []
    if column:
        found = [one for one in tables if columns_called(one.columns, column)]
    else:
        long = [one for one in tables if len(one.columns[0].values) >= FEWEST_VALUES]
        names = (" ".join([one.sheet, *(own.name for own in one.columns)]) for one in long)
        found = [one for one, name in zip(long, names, strict=True) if words_in(name) & WAVE_WORDS]
        found = found or long
    if len(found) != 1:
        cause = f"the pulse could be on any of its sheets {', '.join(t.sheet for t in tables)}"
        raise InputError(path, cause, "Name its column with --video.label_column, or save it alone")
    return found[0], [f"The label was read from the sheet {found[0].sheet}."]


def _check_first_cells(table: LabelTable, path: Path) -> None:
    """In a lone column, a word between `ppg` and the numbers is a bad sample, and no heading."""
    names = WAVE_WORDS | VAGUE_WORDS | RATE_WORDS | INTERVAL_WORDS
    if len(table.columns) > 1 or words_of(table.columns[0]) & (names | {"value", "values"}):
        return
    *above, last = [title.strip('" ') for title in table.titles] or [""]
    is_remark = re.search(r"[:=#]", last) or _stated_rate(last)
    if names.intersection(map(str.lower, above)) and not is_remark:
        cause = f"it has {last[:40]!r} where its first number belongs"
        raise InputError(
            path, cause, "Correct that value, or write NaN. If it is a title, delete it"
        )


def _without_preamble(table: LabelTable) -> tuple[list[Column], float | None]:
    """The columns, and the sample rate if it is stated above them."""
    columns, first = table.columns, table.columns[0]
    start, hertz, *samples = first.values[:LOOKED_AT]
    largest = np.nanmax(np.abs([hertz, *samples]), initial=0)
    # Devices write the start time as if it were a sample, and Empatica's then write the rate too.
    if start > max(START_TIME, 100 * largest) or (is_clock(table.corner) and not first.is_clock):
        is_rate = _is_sample_rate(hertz, np.array(samples))
        columns = [one._replace(values=one.values[1 + is_rate :]) for one in columns]
        if is_rate:
            return columns, float(hertz)
    lines = [*table.titles, *(one.name for one in table.columns)]
    stated = set(filter(None, map(_stated_rate, lines)))
    return columns, stated.pop() if len(stated) == 1 else None


def _is_sample_rate(value: float, samples: np.ndarray) -> bool:
    """A first sample is like the next ones, and a rate is not."""
    if not (0 < value <= 4096 and (value.is_integer() or value in SENSOR_RATES)):
        return False
    is_far = abs(value - samples[0]) > 2 * np.nanmax(np.abs(np.diff(samples)), initial=0)
    return bool(is_far or (value in SENSOR_RATES and np.mean(samples % 1 > 0) > 0.8))


def _stated_rate(line: str) -> float | None:
    line = re.sub(r"(?<=\d),(?=\d{3}\b)", "", line[:1000])
    found = SAMPLE_RATE.search(line) or BARE_RATE.fullmatch(line) or SAMPLE_STEP.search(line)
    if not found or not (figure := float(found["figure"].replace(",", "."))):
        return None
    scale = 1000 if re.search(r"(?i)khz|\d\s*ms", found[0]) else 1
    return scale / figure if found.re is SAMPLE_STEP else scale * figure
