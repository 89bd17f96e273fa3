"""Runs methods and metrics on one text, sharing whatever they have in common."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

import numpy as np

from attriscope.xai.score import Score
from attriscope.xai.seeds import derive_seed
from attriscope.xai.text.black_box import BlackBox, Meter
from attriscope.xai.text.case import Attribution, Case, NoExplanation, pool
from attriscope.xai.text.methods.registry import Method
from attriscope.xai.text.methods.zoom import zoom
from attriscope.xai.text.metrics.faithfulness import deletion_curve
from attriscope.xai.text.metrics.registry import GOLD_METRICS, REMOVAL_METRICS
from attriscope.xai.text.segments import Span, split
from attriscope.xai.text.white_box import Window


class Explanation(NamedTuple):
    scores: np.ndarray  # By segment.
    unprobed: tuple[int, ...]
    words: Attribution | None  # The key segment's, after a zoom.
    calls: int
    tokens: int
    seconds: float


@dataclass
class Explainer:
    text: str
    question: str
    spans: list[Span]
    box: BlackBox
    label: int
    seed: int
    windows: Callable[[], Iterable[Window]] | None = None
    _found: dict[tuple[str, int], tuple[Attribution, Meter, float]] = field(default_factory=dict)

    def explain(self, method: Method, zoomed: bool = False) -> Explanation:
        """Raises NoExplanation where the method cannot work on this text."""
        pieces, meter, seconds = self._attribute(method)
        scores = pool(pieces, self.spans, method.pooling) if method.pooling else pieces.scores
        if not np.isfinite(scores).all():
            raise NoExplanation("its scores are not finite numbers")
        found = Explanation(scores, pieces.unprobed, None, meter.calls, meter.tokens, seconds)
        if not zoomed:
            return found
        key = self.spans[scores.argmax()]
        words, meter, seconds = self._metered("zoom", lambda case: zoom(case, key))
        return found._replace(
            words=words,
            calls=found.calls + meter.calls,
            tokens=found.tokens + meter.tokens,
            seconds=found.seconds + seconds,
        )

    def score(self, metric: str, scores: np.ndarray, gold: Sequence[int]) -> Score:
        if metric in REMOVAL_METRICS:
            return REMOVAL_METRICS[metric][0](self._case(), scores)
        return GOLD_METRICS[metric][0](scores, gold)

    def deletion_curve(self, scores: np.ndarray) -> np.ndarray:
        return deletion_curve(self._case(), scores)

    def _attribute(self, method: Method) -> tuple[Attribution, Meter, float]:
        """Once for a method's sum and its max."""
        key = method.family_name, method.samples
        if key not in self._found:
            self._found[key] = self._metered(
                method.family_name, lambda case: method.family.explain(case, method.samples)
            )
        return self._found[key]

    def _metered(
        self, name: str, work: Callable[[Case], Attribution]
    ) -> tuple[Attribution, Meter, float]:
        case, start = self._case(name), perf_counter()
        attribution = work(case)
        return attribution, case.model, perf_counter() - start + case.model.seconds_saved

    def _case(self, name: str = "") -> Case:
        # Seeded by its words, a text gets the same scores under any id, encoding or line ending.
        words = "".join(word.of(self.text) for word in split(self.text, "word"))
        seed = derive_seed(self.seed, name, self.question, words)
        meter = Meter(self.box, self.label)
        return Case(self.text, self.question, self.spans, meter, seed, self.windows)
