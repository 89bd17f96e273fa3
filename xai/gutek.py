"""GUTEK (Rychener et al., section 3) for any input made of parts that can be removed."""

from itertools import chain, combinations, islice

import numpy as np


def neighbourhood(n: int, budget: int, seed: int) -> np.ndarray:
    """Masks [m, n] of the parts kept: all, then all but one, all but two, up to the budget.

    The seed shuffles the parts, which decides who is covered when the budget ends in a group.
    """
    order = np.random.default_rng(seed).permutation(n).tolist()
    fewest_first = chain.from_iterable(combinations(order, size) for size in range(n + 1))
    removals = list(islice(fewest_first, budget))
    masks = np.ones((len(removals), n), dtype=bool)
    for mask, removed in zip(masks, removals, strict=True):
        mask[list(removed)] = False
    return masks


def probed(masks: np.ndarray) -> np.ndarray:
    """Which parts [n] are kept in some masks and removed in others."""
    return masks.min(axis=0) != masks.max(axis=0)


def fit_effects(masks: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Each part's coefficient [n] in an unweighted linear fit of the outputs [m].

    An unprobed part gets exactly 0, so that rounding noise cannot rank it.
    """
    effects = np.zeros(masks.shape[1])
    varied = probed(masks)
    if varied.any():
        kept, values = masks[:, varied].astype(float), np.asarray(outputs, float)
        centred = kept - kept.mean(0), values - values.mean()  # In place of an intercept.
        effects[varied] = np.linalg.lstsq(*centred, rcond=1e-9)[0]
    return effects
