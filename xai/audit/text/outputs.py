"""What it is for a text model's answer to change: for classes, for labels, and for a score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from attriscope.xai.text.answers import Kind


class Prediction(NamedTuple):
    """One row of `Answers`."""

    outputs: np.ndarray
    log_odds: np.ndarray  # A score stands for itself.


class Direction(NamedTuple):
    """Towards an output, or with a sign of -1 away from it."""

    output: int
    sign: int = 1

    def along(self, moves: np.ndarray) -> np.ndarray:
        """How far moves of the log-odds [..., outputs] go this way."""
        return self.sign * moves[..., self.output]


class Outputs(NamedTuple):
    kind: Kind
    labels: Sequence[str]
    spread: float = 1.0  # The standard deviation of the log-odds, or the scores, over the texts.

    def given(self, answer: Prediction) -> set[int]:
        if self.kind == "classes":
            return {int(answer.log_odds.argmax())}
        return set(np.flatnonzero(answer.log_odds > 0).tolist())

    def has_reached(self, given: set[int], direction: Direction) -> bool:
        """Whether an answer lies in the direction already. A score can always move further."""
        return self.kind != "score" and (direction.output in given) == (direction.sign > 0)

    def moved(
        self, before: Prediction, after: Prediction, direction: Direction | None
    ) -> tuple[bool, float]:
        """Whether the answer changed, and how far it moved. None stands for any direction."""
        if direction is None:
            given, ways = self.given(before), range(len(self.labels))
            options = [Direction(one, -1 if one in given else 1) for one in ways]
            if self.kind == "classes":
                options = [Direction(one, -1) for one in given]
            elif self.kind == "score":
                options = [Direction(one, sign) for one in ways for sign in (1, -1)]
            return max(self.moved(before, after, one) for one in options)
        effect = float(direction.along(after.log_odds - before.log_odds))
        if self.kind == "score":
            return effect > self.spread / 2, effect
        return self.has_reached(self.given(after), direction), effect

    def in_words(self, answer: Prediction) -> str:
        if self.kind == "score":
            return ", ".join(f"{one:.3g}" for one in answer.outputs)
        return " | ".join(self.labels[one] for one in sorted(self.given(answer))) or "no label"
