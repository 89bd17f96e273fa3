"""From one segment into its words."""

from collections.abc import Callable, Sequence

import numpy as np

from attriscope.xai.gutek import fit_effects

Keeping = Callable[[np.ndarray], np.ndarray]  # From masks [m, n] to the model's answers [m].
CANDIDATES = 3
CUTS = (2, 4, 8, 16, 32)


def key_segment(scores: np.ndarray, unprobed: Sequence[int], log_odds: Keeping) -> int | None:
    """The top segment, unless it does little alone: a saturated model's ranking can be noise.

    Where nothing pushes towards the class, it is the segment that pushes most away from it.
    """
    sign = 1 if scores.max() >= -scores.min() / 10 else -1
    ranked = np.argsort(-sign * scores, kind="stable")
    candidates = ranked[~np.isin(ranked, unprobed)][:CANDIDATES]
    empty, *alone = log_odds(np.array([-1, *candidates])[:, None] == np.arange(len(scores)))
    moved = sign * (np.array(alone) - empty)
    if moved.max() <= 1e-9:
        return None
    return int(candidates[np.argmax(moved >= moved.max() / 2)])


def word_effects(count: int, keeping: Keeping) -> np.ndarray:
    """A fit to removing the halves of `count` words, their quarters and so on.

    Runs of words show what single words would not: a model often guesses one missing word.
    """
    indices = np.arange(count)
    runs = {tuple(run) for cuts in CUTS for run in np.array_split(indices, cuts)} | {()}
    masks = np.array([~np.isin(indices, run) for run in sorted(runs)])
    return fit_effects(masks, keeping(masks))
