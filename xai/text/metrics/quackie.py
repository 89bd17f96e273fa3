"""QUACKIE's metrics, times 100. Of several gold segments, the best-ranked one counts.

The paper's tables binarise the scores: every segment that ties for the top is selected.
"""

from collections.abc import Sequence

import numpy as np

from attriscope.xai.score import Score
from attriscope.xai.text.metrics.ranking import levelled


def iou(scores: np.ndarray, gold: Sequence[int]) -> Score:
    selected = _selection(scores)
    return Score(100 * selected[_best(scores, gold)] / selected.sum())


def hpd(scores: np.ndarray, gold: Sequence[int]) -> Score:
    return hpd_rank(_selection(scores), gold)


def snr(scores: np.ndarray, gold: Sequence[int]) -> Score:
    return snr_scores(_selection(scores), gold)


def hpd_rank(scores: np.ndarray, gold: Sequence[int]) -> Score:
    """One over the gold segment's rank, with ties counted against it."""
    levels = levelled(scores)
    return Score(100 / (levels >= levels[_best(scores, gold)]).sum())


def snr_scores(scores: np.ndarray, gold: Sequence[int]) -> Score:
    levels, best = levelled(scores), _best(scores, gold)
    others = np.delete(levels, best)
    if len(set(others)) < 2:
        return Score(None, "the other segments' scores do not vary")
    return Score(100 * (levels[best] - others.mean()) ** 2 / others.var())


def _selection(scores: np.ndarray) -> np.ndarray:
    levels = levelled(scores)
    return (levels == levels.max()).astype(float)


def _best(scores: np.ndarray, gold: Sequence[int]) -> int:
    return max(gold, key=lambda index: scores[index])
