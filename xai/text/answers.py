"""What a text model says, on its own scale and in log-odds."""

from typing import Literal, NamedTuple

import numpy as np

# One of several classes; labels that each apply or not; or a number, such as stars.
Kind = Literal["classes", "labels", "score"]
Scale = Literal["probability", "score"]
TINY = 1e-15  # Stands in for a probability of exactly 0, where nothing smaller is known.


class Answers(NamedTuple):
    """Both are [texts, outputs]. The log-odds of a score are the score itself."""

    outputs: np.ndarray
    log_odds: np.ndarray

    @classmethod
    def of_probabilities(cls, probabilities: np.ndarray, kind: Kind = "classes") -> "Answers":
        """For a black box. The other classes' sum keeps digits that 1 - p has lost."""
        rest = 1 - probabilities
        if kind == "classes" and probabilities.shape[1] > 1:
            rest = sum_of_others(probabilities)
        for_it, against = (np.where(one > 0, one, TINY) for one in (probabilities, rest))
        return cls(probabilities, np.log(for_it) - np.log(against))


def sum_of_others(values: np.ndarray) -> np.ndarray:
    """For each column, the sum of the rest of its row, with no subtraction to cancel digits."""
    before, after = np.zeros_like(values), np.zeros_like(values)
    before[:, 1:] = values[:, :-1].cumsum(1)
    after[:, :-1] = values[:, :0:-1].cumsum(1)[:, ::-1]
    return before + after
