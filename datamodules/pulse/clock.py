"""From a label's stamps to the times of its samples, whatever its logger did to them."""

from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from attriscope.errors import InputError

# Where counters start again, also once divided into larger units; and clocks of the day.
PERIODS = np.outer(
    [*(2.0**bits for bits in (15, 16, 24, 31, 32)), 60e6, 3600e6, 86_400e6], [1, 1e-3, 1e-6]
).ravel()
SLOWEST_BURSTS = 0.1  # Seconds a sample. Rates and beats come more seldom, and at their own times.
LOST = 0.5  # Seconds. A batch that is this late, and stays so, follows lost samples.


def unwrapped(stamps: np.ndarray) -> np.ndarray:
    """Goes on counting where a clock overflows, as a 32-bit one of µs does every 72 minutes."""
    known = np.isfinite(stamps)
    steps = np.diff(stamps[known])
    if not (steps > 0).any() or not (falls := np.flatnonzero(steps < 0)).size:
        return stamps
    longest = 2 * steps.max()
    period = PERIODS[np.abs(PERIODS + steps.min()).argmin()]
    wraps = falls[np.abs(steps[falls] + period) <= min(longest, period / 10)]
    stamps = stamps.copy()
    stamps[known] += period * np.searchsorted(wraps, np.arange(len(steps) + 1))
    return stamps


def rising_times(times: np.ndarray, path: Path) -> np.ndarray:
    """Repeated and missing times are spread evenly, and so are batches stamped as they arrived."""
    latest = np.fmax.accumulate(times)
    if (behind := np.flatnonzero(latest - times > 0.1)).size:
        cause = f"its time runs backwards at sample {behind[0] + 1}"
        raise InputError(path, cause, "Give one recording a file, in time order")
    indices = np.flatnonzero(np.isfinite(latest) & np.r_[True, latest[1:] != latest[:-1]])
    if len(indices) < 3:
        raise InputError(path, "its times hardly advance", "Correct or remove the time column")
    if (firsts := _batches(latest)) is not None:
        return _steady(latest, firsts)
    return times if len(indices) == len(times) else _spread(indices, latest[indices], len(times))


def _batches(times: np.ndarray) -> np.ndarray | None:
    """The first sample of each, if most samples are stamped far closer than they were taken."""
    lag = max(1, len(times) // 4)
    step = np.nanmedian(times[lag:] - times[:-lag]) / lag
    is_close = np.diff(times) < 0.45 * step
    firsts = np.flatnonzero(np.isfinite(times) & np.r_[True, ~is_close])
    batches = np.count_nonzero(np.diff(firsts) > 1)
    return firsts if step < SLOWEST_BURSTS and is_close.mean() > 0.3 and batches >= 3 else None


def _steady(times: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """The sensor's own clock is steady; the stamps give its rate, its drift and its gaps."""
    sizes = np.diff(firsts, append=len(times))
    # An arrival dates a batch's last sample, and a coarse clock's tick dates the first.
    indices = min(
        (firsts, firsts + sizes - 1),
        key=lambda at: np.subtract(*np.percentile(np.diff(times[firsts]) / np.diff(at), [90, 10])),
    )
    stamps, lag = times[firsts] - times[firsts[0]], max(1, len(firsts) // 4)
    step = np.median((stamps[lag:] - stamps[:-lag]) / (indices[lag:] - indices[:-lag]))
    delays = median_filter(stamps - step * indices, 9, mode="mirror")
    samples = np.arange(len(times))
    offsets = np.interp(samples, indices, delays)
    for batch in np.flatnonzero(np.diff(delays) > LOST) + 1:
        offsets[indices[batch - 1] : firsts[batch]] = delays[batch - 1]
        offsets[firsts[batch] : indices[batch] + 1] = delays[batch]
    steps = np.maximum(step + np.diff(offsets), step / 10)
    return times[firsts[0]] + np.r_[0, np.cumsum(steps)]


def _spread(indices: np.ndarray, stamps: np.ndarray, count: int) -> np.ndarray:
    everywhere = np.arange(count)
    # The first run of one stamp may be cut short, so the step is taken from the rest.
    step = (stamps[-1] - stamps[1]) / (indices[-1] - indices[1])
    inside = np.clip(everywhere, indices[0], indices[-1])
    return np.interp(inside, indices, stamps) + step * (everywhere - inside)
