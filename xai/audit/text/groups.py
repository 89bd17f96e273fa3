"""Copies and near copies of a text are one piece of evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attriscope.xai.audit.test import Item
from attriscope.xai.audit.text.words import tokenised
from attriscope.xai.seeds import derive_seed

NEAR = 0.7  # The cosine of two texts' TF-IDF weights, in which shared boilerplate counts little.
COMMON = 1000  # Texts. A term in more is left out of the products, which keeps them sparse.
AT_ONCE = 500


def copy_groups(texts: Sequence[str], groups: Sequence[str]) -> list[str]:
    """The data's own `groups`, joined where they hold copies or near copies of one text."""
    from scipy.cluster.hierarchy import DisjointSet  # Most reports need neither library.

    words = [*map(_words, texts)]
    originals = _originals(sorted(set(words)))
    joined = DisjointSet(groups)
    first_group: dict[str, str] = {}
    for text, group in zip(words, groups, strict=True):
        joined.merge(group, first_group.setdefault(originals[text], group))
    names = {group: name for some in joined.subsets() for name in [min(some)] for group in some}
    return [names[group] for group in groups]


def copies_among(texts: Sequence[str], originals: Sequence[str]) -> list[int]:
    """The places of those `texts` that are a copy or a near copy of one of the `originals`."""
    weights = _weights([*map(_words, [*texts, *originals])])
    own, theirs = weights[: len(texts)], weights[len(texts) :].T.tocsr()
    parts = (own[start : start + AT_ONCE] @ theirs for start in range(0, len(texts), AT_ONCE))
    return np.flatnonzero(np.concatenate([(one >= NEAR).getnnz(axis=1) for one in parts])).tolist()


def _words(text: str) -> str:
    return " ".join(tokenised(text).keys) or text


def _weights(texts: list[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 2)).fit_transform(texts)


def _originals(texts: list[str]) -> dict[str, str]:
    """For each, the first text that it is near. A copy draws in no others, so no chains form."""
    if len(texts) < 2:
        return {text: text for text in texts}
    weights = _weights(texts)
    weights = weights[:, weights.getnnz(axis=0) <= COMMON]
    original = np.full(len(texts), -1)
    for start in range(0, len(texts), AT_ONCE):
        near = weights[start : start + AT_ONCE] @ weights.T >= NEAR
        for index, others in enumerate(np.split(near.indices, near.indptr[1:-1]), start):
            if original[index] < 0:
                original[[index, *others[original[others] < 0]]] = index
    return {text: texts[index] for text, index in zip(texts, original, strict=True)}


def selecting_half(items: Sequence[Item], seed: int) -> list[Item]:
    """The texts that may suggest a test, in a seeded order. No group lies in both halves."""
    groups = sorted({one.group for one in items}, key=lambda one: (derive_seed(seed, one), one))
    places = {group: place for place, group in enumerate(groups[: len(groups) // 2])}
    return sorted((one for one in items if one.group in places), key=lambda one: places[one.group])
