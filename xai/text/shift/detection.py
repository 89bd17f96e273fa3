"""Can a random forest tell altered texts from originals? (section 2.1.2)"""

from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from attriscope.xai.statistics import Estimate, group_interval

DEPTHS = (2, 5, 7, 10, 15, 20)
TEST_SHARE = 0.25
# Under the paper's random split most test texts have their twin, with the other label, among
# the training texts. That misleads the forest, and can push it below chance.
SPLITS = ("random", "paired")


class Detection(NamedTuple):
    accuracy: Estimate
    depth: int


def detect(originals: np.ndarray, altered: np.ndarray, split: str, seed: int) -> Detection:
    """Test accuracy of the forest whose depth does best out of bag. Row i of both is one text."""
    embeddings = np.concatenate([originals, altered])
    is_altered = np.repeat([False, True], len(originals))
    texts = np.tile(np.arange(len(originals)), 2)
    if split == "paired":
        parts = GroupShuffleSplit(1, test_size=TEST_SHARE, random_state=seed).split(
            texts, groups=texts
        )
    else:
        parts = ShuffleSplit(1, test_size=TEST_SHARE, random_state=seed).split(texts)
    train, test = next(parts)
    forests = (
        RandomForestClassifier(max_depth=depth, oob_score=True, random_state=seed, n_jobs=-1).fit(
            embeddings[train], is_altered[train]
        )
        for depth in DEPTHS
    )
    best = max(forests, key=lambda forest: forest.oob_score_)
    right = best.predict(embeddings[test]) == is_altered[test]
    return Detection(group_interval(right, texts[test]), best.max_depth)
