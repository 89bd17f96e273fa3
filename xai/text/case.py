"""What a text method is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from attriscope.xai.text.black_box import Meter
from attriscope.xai.text.segments import Span, join

if TYPE_CHECKING:
    from attriscope.xai.text.white_box import Window


@dataclass(frozen=True)
class Case:
    """One text before one model."""

    text: str
    question: str
    spans: list[Span]
    model: Meter
    seed: int
    windows: Callable[[], Iterable["Window"]] | None = None  # Only where the network is at hand.

    def keeping(self, masks: Iterable[np.ndarray]) -> np.ndarray:
        """The probability [m] with only each mask's segments kept."""
        return self.model([join(self.text, self.spans, mask) for mask in masks])


class Attribution(NamedTuple):
    """Scores for a case's segments, or for finer pieces such as words or tokens."""

    spans: list[Span]
    scores: np.ndarray
    unprobed: tuple[int, ...] = ()  # Segments that the method never tried: they score 0.


class NoExplanation(Exception):
    """A method cannot explain this text; the message says why."""


def pool(pieces: Attribution, segments: list[Span], pooling: str) -> np.ndarray:
    """Each segment's score: the "sum" or "max" of the pieces that overlap it, or 0 with none."""
    starts, ends = np.reshape(pieces.spans, (-1, 2)).T
    firsts = np.searchsorted(ends, [segment.start for segment in segments], side="right")
    lasts = np.searchsorted(starts, [segment.end for segment in segments], side="left")
    within = (pieces.scores[first:last] for first, last in zip(firsts, lasts, strict=True))
    combine = np.add.reduce if pooling == "sum" else np.maximum.reduce
    return np.array([combine(scores) if len(scores) else 0.0 for scores in within], dtype=float)
