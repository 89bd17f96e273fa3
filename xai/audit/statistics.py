"""Rates, intervals and p-values of trials. The unit of evidence is the group, not the sample."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from attriscope.xai.statistics import Estimate

# The chance of any false finding in an audit is 5%: half for its tests, and half for its slices.
FALSE_ALARMS = 0.025
LARGE = 0.1  # The smallest share of failing samples that is worth telling.
RANKS = 32  # Differences are graded this finely.


def group_means(values: ArrayLike, groups: ArrayLike) -> np.ndarray:
    _, members = np.unique(np.asarray(groups), return_inverse=True)
    return np.bincount(members, np.asarray(values, dtype=float)) / np.bincount(members)


def rate(values: ArrayLike, groups: ArrayLike, confidence: float = 0.95) -> Estimate:
    """A share with Wilson's interval, as wide as if each group's samples were copies."""
    shares = np.asarray(values, dtype=float)
    if not len(shares):
        return Estimate(None, None, None, 0, 0, "no trials")
    sizes = np.unique(np.asarray(groups), return_counts=True)[1]
    n, share = sizes.sum() ** 2 / (sizes**2).sum(), float(shares.mean())  # Kish's effective n.
    z2 = special.ndtri((1 + confidence) / 2) ** 2
    centre = (n * share + z2 / 2) / (n + z2)
    reach = np.sqrt(z2 * (n * share * (1 - share) + z2 / 4)) / (n + z2)
    low, high = np.clip([centre - reach, centre + reach], [0, share], [share, 1]).tolist()
    return Estimate(share, low, high, len(shares), len(sizes))


def p_above_zero(differences: ArrayLike, groups: ArrayLike) -> float:
    """The exact one-sided signed-rank test of the groups' mean paired differences.

    For differences of 0 and ±1 it is the sign test. SciPy's exact form takes no ties.
    """
    means = group_means(differences, groups).round(9) if np.size(differences) else np.zeros(0)
    means = means[means != 0]
    if not len(means):
        return 1.0
    sizes = np.sort(abs(means))
    ranks = np.ceil(RANKS * np.searchsorted(sizes, abs(means), "right") / len(sizes)).astype(int)
    chances = np.zeros(ranks.sum() + 1)  # Of each sum of the positive ranks, if signs are luck.
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return float(chances[ranks[means > 0].sum() :].sum())


def p_common(failed: ArrayLike, groups: ArrayLike) -> float:
    """The exact binomial test that more than `LARGE` of the groups fail in half their samples."""
    if not np.size(failed):
        return 1.0
    failing = group_means(failed, groups) >= 0.5
    return float(special.bdtrc(int(failing.sum()) - 1, len(failing), LARGE))


def paired_rates(steps: ArrayLike, groups: ArrayLike, confidence: float = 0.95) -> Estimate:
    """The mean of steps of 0 and ±1, with Agresti and Min's (2005) interval over groups."""
    if not np.size(steps):
        return Estimate(None, None, None, 0, 0, "no paired trials")
    means = group_means(steps, groups)
    n = len(means) + 2  # Half a pair is added to each of the four cells.
    centre = means.sum() / n
    error = np.sqrt((((means**2).sum() + 1) / n - centre**2) / n)
    reach = special.ndtri((1 + confidence) / 2) * error
    value = float(means.mean())
    low, high = np.clip([centre - reach, centre + reach], [-1, value], [value, 1]).tolist()
    return Estimate(value, low, high, int(np.size(steps)), len(means))
