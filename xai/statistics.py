"""Averages, intervals and tests. Samples of one subject or article are not independent."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

CONFIDENCE = 0.95
MIN_GROUPS = 5  # Four groups all fall on one side of their centre in one run of eight.
RESAMPLES = 2000
FEWEST_RESAMPLES = 400  # For very large runs, whose intervals are narrow anyway.
WEIGHTS_IN_ALL = 20_000_000
WEIGHTS_AT_ONCE = 500_000


class Estimate(NamedTuple):
    """An average with its 95% interval, or with the reason why it has none."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    groups: int
    note: str = ""


class Correlation(NamedTuple):
    rho: float | None
    p: float | None
    n: int


def group_interval(values: ArrayLike, groups: ArrayLike, average: str = "mean") -> Estimate:
    """The "mean" or "median" of the finite values, with a bootstrap over whole groups."""
    numbers = np.asarray(values, dtype=float)
    finite = np.isfinite(numbers)
    order = np.argsort(numbers[finite], kind="stable")
    numbers = numbers[finite][order]
    names, members = np.unique(np.asarray(groups)[finite][order], return_inverse=True)
    n, count = len(numbers), len(names)
    if n == 0:
        return Estimate(None, None, None, 0, 0, "no values")
    weighted = {"mean": _weighted_mean, "median": _weighted_median}[average]
    value = float(weighted(numbers, np.ones((1, n), dtype=int))[0])
    if count < MIN_GROUPS:
        note = f"too few groups for an interval: {count}, where {MIN_GROUPS} are needed"
        return Estimate(value, None, None, n, count, note)

    generator = np.random.default_rng(0)
    resamples = min(RESAMPLES, max(FEWEST_RESAMPLES, WEIGHTS_IN_ALL // n))
    step = max(1, WEIGHTS_AT_ONCE // n)
    averages = []
    for start in range(0, resamples, step):
        rows = min(step, resamples - start)
        drawn = generator.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        times_drawn = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(rows, count)
        averages.append(weighted(numbers, times_drawn[:, members]))
    # Plain percentiles are too narrow for few groups: expand them (Hesterberg 2015).
    reach = np.sqrt(count / (count - 1)) * special.stdtrit(count - 1, (1 + CONFIDENCE) / 2)
    low, high = np.quantile(np.concatenate(averages), special.ndtr([-reach, reach]))
    return Estimate(value, float(low), float(high), n, count)


def paired_margin(
    first: ArrayLike, second: ArrayLike, groups: ArrayLike, average: str = "mean"
) -> Estimate:
    """The average of `first - second`, over the samples that have both."""
    return group_interval(np.subtract(*_as_floats(first, second)), groups, average)


def wilcoxon(first: ArrayLike, second: ArrayLike) -> float | None:
    """The two-sided p of the paired signed-rank test; None with under two unequal pairs."""
    from scipy import stats  # Slow to import, and few runs need it.

    differences = np.subtract(*_complete_pairs(first, second))
    differences = differences[differences != 0]
    if len(differences) < 2:
        return None
    # With ties, SciPy's default enumerates every sign pattern of a small sample, which is slow.
    method = "exact" if len(differences) <= 50 else "approx"
    return float(stats.wilcoxon(differences, method=method).pvalue)


def spearman(first: ArrayLike, second: ArrayLike) -> Correlation:
    """Rank correlation; none for fewer than three pairs or a constant side."""
    from scipy import stats

    x, y = _complete_pairs(first, second)
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return Correlation(None, None, len(x))
    result = stats.spearmanr(x, y)
    return Correlation(float(result.statistic), float(result.pvalue), len(x))


def _as_floats(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(first, dtype=float), np.asarray(second, dtype=float)


def _complete_pairs(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    x, y = _as_floats(first, second)
    both = np.isfinite(x) & np.isfinite(y)
    return x[both], y[both]


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ values / weights.sum(axis=1)


def _weighted_median(sorted_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weights, the median once every value is repeated that many times."""
    seen = weights.cumsum(axis=1)
    half = seen[:, -1:] / 2
    lower, upper = (seen < half).sum(axis=1), (seen <= half).sum(axis=1)
    return (sorted_values[lower] + sorted_values[upper]) / 2
