"""Metrics and a control for any case: change the highly ranked parts, and watch the model."""

import numpy as np
from numpy.typing import ArrayLike

from attriscope.xai.case import Case, Explanation
from attriscope.xai.score import Score

FLAT_EXPLANATION = Score(None, "the explanation is flat")
DIGITS = 10


def levelled(scores: np.ndarray) -> np.ndarray:
    """The scores as shares of the largest, rounded so that equal ones compare equal."""
    return np.round(scores / (np.abs(scores).max() or 1), DIGITS)


def salience_agreement(salience: ArrayLike, impacts: ArrayLike) -> Score:
    """Eq. 4, SaCo, from each group's salience and the impact of masking it.

    Equal impacts count neither for nor against, so that a constant model scores 0 and not 1.
    """
    curve = np.asarray(impacts)
    salience, impacts = np.asarray(salience, float), curve.astype(float)
    gaps = salience[:, None] - salience
    if not gaps.any():
        return FLAT_EXPLANATION
    agreement = gaps * np.sign(impacts[:, None] - impacts)
    return Score(float(agreement.sum() / np.abs(gaps).sum()), curve=curve)


def saco(case: Case, explanation: Explanation) -> Score:
    """Returns from -1 to 1 how well the groups' scores are ordered as their impacts are.

    Wu et al. 2024, https://arxiv.org/abs/2404.01415
    """
    scores = explanation.scores
    if obstacle := case.obstacle(scores):
        return Score(None, obstacle)
    if not np.ptp(levelled(scores)):
        return FLAT_EXPLANATION
    groups = case.ranked_groups(scores)
    return salience_agreement(case.salience(scores, groups), case.impacts(groups))


def deletion(case: Case, explanation: Explanation) -> Score:
    """Returns the area under the model's answer as groups are removed, the highest first.

    Petsiuk, Das and Saenko 2018, https://arxiv.org/abs/1806.07421
    """
    return _cumulative(case, explanation.scores, deleting=True)


def insertion(case: Case, explanation: Explanation) -> Score:
    """Returns the area under the model's answer as groups are put back, the highest first.

    Petsiuk, Das and Saenko 2018, https://arxiv.org/abs/1806.07421
    """
    return _cumulative(case, explanation.scores, deleting=False)


def _cumulative(case: Case, scores: np.ndarray, deleting: bool) -> Score:
    if obstacle := case.obstacle(scores):
        return Score(None, obstacle)
    groups = case.ranked_groups(scores)
    top = np.logical_or.accumulate([np.zeros_like(groups[0]), *groups])
    shares = top.reshape(len(top), -1).mean(1)
    return area_under(case.at_equal_steps(shares, case.remaining(~top if deleting else top)))


def area_under(curve: np.ndarray) -> Score:
    return Score(float(np.trapezoid(curve, dx=1 / (len(curve) - 1))), curve=curve)


def forecast_agreement(foreseen: ArrayLike, measured: ArrayLike) -> Score:
    """The forecast: Pearson's r between what an explanation foresees and what changes do."""
    foreseen, measured = np.asarray(foreseen, float), np.asarray(measured, float)
    if not np.ptp(levelled(measured)):
        return Score(None, "no change moves the model")
    if not np.ptp(levelled(foreseen)):
        return FLAT_EXPLANATION
    return Score(float(np.corrcoef(foreseen, measured)[0, 1]))


def random(case: Case) -> Explanation:
    """Returns seeded random scores: what chance gives."""
    return case.adopt(case.random_scores(), "random")
