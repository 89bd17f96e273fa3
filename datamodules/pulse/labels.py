"""A contact pulse from a label file: its samples, and their times in seconds."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from attriscope.datamodules.encoding import UNPACKERS
from attriscope.datamodules.pulse.cells import is_clock
from attriscope.datamodules.pulse.columns import (
    OTHER_WORDS,
    VAGUE_WORDS,
    WAVE_WORDS,
    columns_called,
    holds_intervals,
    holds_rates,
    likely_unit,
    listing,
    named_column,
    pulse_column,
    stated_unit,
    time_column,
    words_in,
    words_of,
)
from attriscope.datamodules.pulse.table import (
    FEWEST_VALUES,
    Column,
    LabelTable,
    read_tables,
    too_few,
)
from attriscope.datamodules.tables import WORKBOOKS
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
    clock = time_column(columns)
    others = [one for one in columns if one is not clock]
    chosen = named_column(columns, column, path) if column else pulse_column(others, path)
    values, words = chosen.values, words_of(chosen)
    if len(values) < FEWEST_VALUES and not holds_rates(chosen) and not holds_intervals(chosen):
        raise too_few(path)
    if not column and len(columns) > 1 and words & OTHER_WORDS and not words & WAVE_WORDS:
        cause = f"it has no pulse, only {listing(others)}"
        raise InputError(path, cause, "If that is the pulse, name it with --video.label_column")
    is_plain = words & WAVE_WORDS or (len(others) == 1 and words <= VAGUE_WORDS)
    if not (column or is_plain):
        notes.append(f"The label was read from the column {listing([chosen])}.")

    times, guess = None, None
    if holds_intervals(chosen):
        seconds = values / (1000 if np.nanmedian(values) > 10 else 1)
        times = np.nancumsum(seconds) - np.nan_to_num(seconds[0])
        values, words = 60 / np.where(seconds > 0, seconds, np.nan), frozenset({"rate"})
    if clock is not None:
        guess = None if stated_unit(clock) else likely_unit(clock, chosen)
        order = slice(None, None, -1 if np.nansum(np.diff(clock.values)) < 0 else 1)
        values, times = values[order], clock.values[order] * (guess or stated_unit(clock))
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


def _without_preamble(table: LabelTable) -> tuple[list[Column], float | None]:
    """The columns, and the sample rate if it is stated above them."""
    first = table.columns[0]
    start, hertz, *samples = first.values[:FEWEST_VALUES]
    # Empatica's wristbands write the start time and then the rate, as if they were samples.
    is_start = start > UNIX_TIME or (is_clock(table.corner) and not first.is_clock)
    if is_start and 0 < hertz <= 4096 and not any(one > UNIX_TIME for one in samples):
        return [one._replace(values=one.values[2:]) for one in table.columns], float(hertz)
    lines = [*table.titles, *(one.name for one in table.columns)]
    stated = set(filter(None, map(_stated_rate, lines)))
    return table.columns, stated.pop() if len(stated) == 1 else None


def _stated_rate(line: str) -> float | None:
    line = re.sub(r"(?<=\d),(?=\d{3}\b)", "", line[:1000])
    found = SAMPLE_RATE.search(line) or BARE_RATE.fullmatch(line) or SAMPLE_STEP.search(line)
    if not found or not (figure := float(found["figure"].replace(",", "."))):
        return None
    scale = 1000 if re.search(r"(?i)khz|\d\s*ms", found[0]) else 1
    return scale / figure if found.re is SAMPLE_STEP else scale * figure
