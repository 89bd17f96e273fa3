"""The salience-guided faithfulness coefficient (Wu et al. 2024)."""

import numpy as np
from numpy.typing import ArrayLike

from attriscope.xai.score import Score


def saco(salience: ArrayLike, impacts: ArrayLike) -> Score:
    """Eq. 4, from each group's salience and the impact of masking it.

    Equal impacts count neither for nor against, so that a constant model scores 0 and not 1.
    """
    salience, impacts = np.asarray(salience, float), np.asarray(impacts, float)
    gaps = salience[:, None] - salience
    if not gaps.any():
        return Score(None, "the explanation is flat")
    agreement = gaps * np.sign(impacts[:, None] - impacts)
    return Score(float(agreement.sum() / np.abs(gaps).sum()))
