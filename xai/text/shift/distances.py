"""Telling two sets of embeddings apart: by distance (section 2.1.1), and by a forest (2.1.2)."""

from typing import NamedTuple

import numpy as np
import ot
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.manifold import TSNE
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from attriscope.xai.statistics import Estimate, group_interval

DEPTHS = (2, 5, 7, 10, 15, 20)
TEST_SHARE = 0.25
# Under the paper's random split most test texts have their other version, with the other label,
# among the training texts. That misleads the forest, and can push it below chance.
SPLITS = ("random", "paired")
PERPLEXITY = 100
TSNE_ITERATIONS = 5000
NO_EARLY_STOP = 2**31 - 1


def wasserstein(first: np.ndarray, second: np.ndarray) -> float:
    """The exact W1 between two sets [n, d] and [m, d], under the Euclidean distance."""
    return float(ot.emd2([], [], cdist(first, second), numItermax=NO_EARLY_STOP))


def wasserstein_between_halves(altered: np.ndarray, originals: np.ndarray, seed: int) -> float:
    """W1 from half of the texts, altered, to the other half.

    With every original present, the cheapest plan moves most texts to their own original. W1 is
    then about how far a text moved, whether or not it left the distribution.
    """
    one, other = np.array_split(np.random.default_rng(seed).permutation(len(originals)), 2)
    return wasserstein(altered[one], originals[other])


def tsne(sets: np.ndarray, seed: int) -> list[np.ndarray]:
    """One map of [sets, n, d], as [n, 2] for each. Few points lower the perplexity."""
    points = np.concatenate(sets)
    perplexity = min(PERPLEXITY, (len(points) - 1) / 3)
    model = TSNE(init="pca", perplexity=perplexity, max_iter=TSNE_ITERATIONS, random_state=seed)
    return np.split(model.fit_transform(points), len(sets))


class Detection(NamedTuple):
    accuracy: Estimate
    depth: int


def detect(originals: np.ndarray, altered: np.ndarray, split: str, seed: int) -> Detection:
    """The forest's accuracy on a quarter of the embeddings. Row i of both is one text."""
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
    best = best_forest(embeddings[train], is_altered[train], seed)
    right = best.predict(embeddings[test]) == is_altered[test]
    return Detection(group_interval(right, texts[test]), best.max_depth)


def best_forest(
    embeddings: np.ndarray, is_altered: np.ndarray, seed: int
) -> RandomForestClassifier:
    """The forest whose depth does best out of bag."""
    forests = (
        RandomForestClassifier(max_depth=depth, oob_score=True, random_state=seed, n_jobs=-1).fit(
            embeddings, is_altered
        )
        for depth in DEPTHS
    )
    return max(forests, key=lambda forest: forest.oob_score_)
