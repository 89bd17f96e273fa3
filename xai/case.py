"""What video and text have in common: an input made of parts, and a model to ask again."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from attriscope.errors import InputError
from attriscope.xai.declarations import Method
from attriscope.xai.score import Arrays, Score
from attriscope.xai.shared_work import SharedWork


class NoExplanation(Exception):
    """A method cannot explain this case; the message says why."""


class SkipSample(Exception):
    """A sample is left out; the message is the reason by which such samples are counted."""


@dataclass
class Explanation:
    scores: np.ndarray  # One for each part: `[rows, columns]` of a clip, `[spans]` of a text.
    _: KW_ONLY
    note: str = ""
    measures: dict[str, Score] = field(default_factory=dict)  # Of itself, such as its cost.
    arrays: Arrays = field(default_factory=dict)  # Saved beside it.
    seconds: float = 0.0  # What it would have taken with no other method run.
    method: Method = field(default=Method("given", lambda case: None), repr=False)


class Case(ABC):
    """One input before one model. Masks of parts are boolean, `[m, *scores.shape]`."""

    seed: int  # This input's own.
    work: SharedWork

    def explain(self, method: Method) -> Explanation:
        """Raises NoExplanation where the method cannot work on this case."""
        key = method.family, method.samples  # Once for a method's sum and its max.
        found = self.work.once(key, lambda: self.attempt(method))
        return replace(found, method=method, seconds=found.seconds + self.work.seconds(key))

    def attempt(self, method: Method) -> Explanation:
        found = method(self)
        if isinstance(found, Explanation):
            return found
        if found is None:
            raise NoExplanation("it gave no scores")
        return self.adopt(_numbers(found, method.name), method.name)

    def ranked_groups(self, scores: np.ndarray) -> np.ndarray:
        """Masks of nearly equal size, from the highest scores down."""
        groups = np.array_split(self.ranking(scores), min(self.groups, scores.size))
        masks = np.zeros((len(groups), scores.size), dtype=bool)
        for mask, group in zip(masks, groups, strict=True):
            mask[group] = True
        return masks.reshape(-1, *scores.shape)

    def at_equal_steps(self, shares: np.ndarray, curve: np.ndarray) -> np.ndarray:
        """A curve over the shares of parts changed. Many parts make those equal already."""
        return curve

    @property
    @abstractmethod
    def groups(self) -> int:
        """How many groups of parts a metric removes."""

    @abstractmethod
    def adopt(self, scores: np.ndarray, name: str) -> Explanation:
        """The plain numbers that the method of this name gave, as an explanation."""

    @abstractmethod
    def random_scores(self) -> np.ndarray:
        """Seeded, in 0..1."""

    @abstractmethod
    def obstacle(self, scores: np.ndarray) -> str:
        """Why removing parts in the order of these scores would tell nothing; else empty."""

    @abstractmethod
    def ranking(self, scores: np.ndarray) -> np.ndarray:
        """Flat indices from the highest score down. Ties keep the parts' order."""

    @abstractmethod
    def salience(self, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each group's score `[m]`."""

    @abstractmethod
    def remaining(self, kept: np.ndarray) -> np.ndarray:
        """How much of the model's answer `[m]` is left with only these parts."""

    @abstractmethod
    def impacts(self, removed: np.ndarray) -> np.ndarray:
        """How far the model's answer `[m]` moves without these parts."""

    @abstractmethod
    def keep(self, sample: Any, explanation: Explanation) -> Arrays:
        """Put an explanation into the sample, or give it as arrays."""

    @abstractmethod
    def keep_curve(self, sample: Any, method: Method, metric: str, score: Score) -> Arrays:
        """Likewise for the curve behind a score."""


def _numbers(given: Any, name: str) -> np.ndarray:
    detach: Callable[[], Any] | None = getattr(given, "detach", None)
    try:
        scores = np.array(detach().cpu().double().numpy() if detach else given, dtype=float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            name, f"it gave a {type(given).__name__}", "Return a tensor, array or list of numbers"
        ) from error
    if not np.isfinite(scores).all():
        raise NoExplanation("its scores are not finite numbers")
    return scores
