"""What a text model says, on its own scale and in log-odds."""

from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

# One of several classes; labels that each apply or not; or numbers, such as stars.
Kind = Literal["classes", "labels", "score"]
Scale = Literal["probability", "score"]
TINY = 1e-15  # Stands in for a probability of exactly 0, where nothing smaller is known.
ROUNDING = 1e-4  # How far a probability may stray past 0 or 1.


class Answers(NamedTuple):
    """Both are [texts, outputs]. The log-odds of a score are the score itself."""

    outputs: np.ndarray
    log_odds: np.ndarray

    @classmethod
    def of_log_odds(cls, log_odds: np.ndarray, scale: Scale) -> "Answers":
        if scale == "score":
            return cls(log_odds, log_odds)
        return cls(torch.from_numpy(log_odds).sigmoid().numpy(), log_odds)

    @classmethod
    def of_probabilities(cls, probabilities: np.ndarray, kind: Kind = "classes") -> "Answers":
        """For a black box. The other classes' sum keeps digits that 1 - p has lost."""
        rest = 1 - probabilities
        if kind == "classes" and probabilities.shape[1] > 1:
            rest = np.where(sums_to_one(probabilities), _sum_of_others(probabilities), rest)
        for_it, against = (np.where(one <= 0, TINY, one) for one in (probabilities, rest))
        return cls(probabilities, np.log(for_it) - np.log(against))


def one_against_rest(logits: Tensor) -> Tensor:
    """Each class's log-odds under a softmax over the last axis: z[c] - log Σ exp z[others]."""
    best = logits.argmax(-1, keepdim=True)
    is_best = torch.zeros_like(logits, dtype=torch.bool).scatter(-1, best, True)
    rest = logits.masked_fill(is_best, -torch.inf).logsumexp(-1, keepdim=True)
    # Only the best class's probability can round to 1.
    log_p = logits.log_softmax(-1)
    others = log_p - (-log_p.masked_fill(is_best, -1.0).exp()).log1p()
    return torch.where(is_best, logits - rest, others)


def sums_to_one(probabilities: np.ndarray) -> np.ndarray:
    """[n, 1]. Probabilities are often rounded, or kept in half precision."""
    return abs(probabilities.sum(1, keepdims=True) - 1) <= 0.02


def _sum_of_others(values: np.ndarray) -> np.ndarray:
    """For each column, the sum of the rest of its row, with no subtraction to cancel digits."""
    before, after = np.zeros_like(values), np.zeros_like(values)
    before[:, 1:] = values[:, :-1].cumsum(1)
    after[:, :-1] = values[:, :0:-1].cumsum(1)[:, ::-1]
    return before + after
