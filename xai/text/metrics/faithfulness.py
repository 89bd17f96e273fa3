"""Metrics that need no gold segment: remove what a method ranks high, and watch the model."""

import numpy as np

from attriscope.xai.saco import saco as salience_agreement
from attriscope.xai.score import Score
from attriscope.xai.text.case import Case
from attriscope.xai.text.metrics.ranking import levelled, ranked_groups

GROUPS = 5


def saco(case: Case, scores: np.ndarray) -> Score:
    """SaCo: a group's salience is its total score, and its impact the fall in probability."""
    if len(scores) < 2:
        return Score(None, "the text has only one segment")
    if not np.ptp(levelled(scores)):
        return Score(None, "the explanation is flat")
    removed = _group_masks(scores)
    outputs = case.keeping([np.ones(len(scores), dtype=bool), *~removed])
    return salience_agreement(removed @ levelled(scores), outputs[0] - outputs[1:])


def deletion_curve(case: Case, scores: np.ndarray) -> np.ndarray:
    """The probability [GROUPS + 1] at equal steps from the whole text to none of it."""
    removed = np.logical_or.accumulate(_group_masks(scores))
    outputs = case.keeping([np.ones(len(scores), dtype=bool), *~removed])
    shares = [0, *removed.mean(axis=1)]
    return np.interp(np.linspace(0, 1, GROUPS + 1), shares, outputs)


def deletion(case: Case, scores: np.ndarray) -> Score:
    if len(scores) < 2:
        return Score(None, "the text has only one segment")
    return Score(float(np.trapezoid(deletion_curve(case, scores), dx=1 / GROUPS)))


def _group_masks(scores: np.ndarray) -> np.ndarray:
    """[groups, n]: the members of each group, from the highest scores down."""
    return np.array([np.isin(np.arange(len(scores)), one) for one in ranked_groups(scores, GROUPS)])
