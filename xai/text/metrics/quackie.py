"""QUACKIE's metrics, times 100. Of several gold segments, the best-ranked one counts.

The paper's tables binarise the scores: every segment that ties for the top is selected.
"""

from collections.abc import Callable, Sequence

import numpy as np

from attriscope.xai.faithfulness import levelled
from attriscope.xai.score import MetricInfo, Score
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT

AgainstGold = Callable[[np.ndarray, Sequence[int]], Score]


def _against_gold(
    title: str, meaning: str, higher_is_better: bool | None = True, average: str = "mean"
) -> Callable[[AgainstGold], AgainstGold]:
    def declare(score: AgainstGold) -> AgainstGold:
        def measure(case: TextCase, explanation: Attribution) -> Score:
            return score(explanation.scores, case.gold)

        info = MetricInfo(title, meaning, higher_is_better, average)
        TEXT.metric(info, score.__name__, needs=("answers",), among="quackie")(measure)
        return score

    return declare


@_against_gold(
    "IoU", "How often, in percent, the top segment holds the answer. Tied segments share the hit."
)
def iou(scores: np.ndarray, gold: Sequence[int]) -> Score:
    selected = _selection(scores)
    return Score(100 * selected[_best(scores, gold)] / selected.sum())


@_against_gold(
    "HPD", "As the paper's tables compute it: IoU, but a miss scores 100 over the segment count."
)
def hpd(scores: np.ndarray, gold: Sequence[int]) -> Score:
    return hpd_rank(_selection(scores), gold)


@_against_gold(
    "SNR",
    "As the paper's tables compute it. It exists almost only for misses, so it says "
    "nothing of quality.",
    higher_is_better=None,
)
def snr(scores: np.ndarray, gold: Sequence[int]) -> Score:
    return snr_scores(_selection(scores), gold)


@_against_gold("HPD by rank", "100 over the rank of the answer's segment.")
def hpd_rank(scores: np.ndarray, gold: Sequence[int]) -> Score:
    """One over the gold segment's rank, with ties counted against it."""
    levels = levelled(scores)
    return Score(100 / (levels >= levels[_best(scores, gold)]).sum())


@_against_gold(
    "SNR of scores",
    "The squared gap between the answer's segment and the others over their variance, times 100.",
    average="median",
)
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
