"""One text being explained, and what a method says of it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np
import torch
from torch import Tensor

from attriscope.errors import InputError
from attriscope.xai.case import Case, Explanation, NoExplanation
from attriscope.xai.declarations import Method
from attriscope.xai.faithfulness import levelled
from attriscope.xai.samples import TextSample
from attriscope.xai.score import Arrays, Score
from attriscope.xai.seeds import derive_seed
from attriscope.xai.shared_work import SharedWork
from attriscope.xai.text import doubts, zoom
from attriscope.xai.text.models import BlackBox, Meter, Window
from attriscope.xai.text.segments import Span, join, split

GROUPS = 5
HALVES = 20
OUTPUT_DIGITS = 13
FEWEST_TO_HALVE = 4  # Segments. With fewer, a method needs every subset for itself.


@dataclass
class Attribution(Explanation):
    """Scores for a case's segments, or for finer pieces such as words or tokens."""

    spans: list[Span]
    unprobed: tuple[int, ...] = ()  # Segments that the method never tried: they score 0.
    words: "Attribution | None" = None  # The key segment's after a zoom; or every word's.
    scale: str = ""  # Of the scores: "probability", "log-odds", "score", or "" if arbitrary.
    worth_words: bool = False  # Its pieces are fine enough that a run keeps every word's score.
    asked: Collection[str] = field(default=(), repr=False)  # The texts that it was fitted on.

    def gap_to(self, change: float) -> dict[str, Score]:
        """The measure of how far the scores are from adding up to this."""
        return {"completeness_gap": Score(abs(float(self.scores.sum() - change)))}

    def pooled(self, segments: list[Span], pooling: str) -> np.ndarray:
        """Each segment's score: the "sum" or "max" of the pieces that overlap it, or 0."""
        starts, ends = np.reshape(self.spans, (-1, 2)).T
        firsts = np.searchsorted(ends, [segment.start for segment in segments], side="right")
        lasts = np.searchsorted(starts, [segment.end for segment in segments], side="left")
        within = (self.scores[first:last] for first, last in zip(firsts, lasts, strict=True))
        combine = np.add.reduce if pooling == "sum" else np.maximum.reduce
        return np.array([combine(one) if len(one) else 0.0 for one in within], dtype=float)


@dataclass
class TextCase(Case):
    text: str
    question: str
    spans: list[Span]
    box: BlackBox
    label: int  # The explained class.
    run_seed: int = 0
    windows: Callable[[], Iterable[Window]] | None = None  # Only where the network is at hand.
    gold: Sequence[int] = ()  # The segments that hold an answer.
    id: str = ""
    zoomed: bool = False  # Methods that can zoom also score their key segment's words.
    by_word: bool = False  # Methods that score finer pieces also keep every word's score.
    zoom_at: int | None = None  # The segment to zoom into, in place of the key one.
    rationale: Sequence[tuple[int, int]] = ()  # The characters that a person marked as the reason.
    purpose: str = ""  # Each method has a copy of the case, with its own seed and its own bill.
    work: SharedWork = field(default_factory=SharedWork)

    def __post_init__(self) -> None:
        self.model = Meter(self.box, self.label)
        words = "".join(word.of(self.text) for word in self.words)
        # Seeded by its words, a text gets the same scores under any id, encoding or line ending.
        self.seed = derive_seed(self.run_seed, self.purpose, self.question, words)
        self._text_seed = derive_seed(self.run_seed, self.question, words)

    @property
    def words(self) -> list[Span]:
        return self.work.once(("words", self.text), lambda: split(self.text, "word"))

    @property
    def additive_scale(self) -> str:
        """What `model.log_odds` gives."""
        return "log-odds" if self.box.scale == "probability" else self.box.scale

    @property
    def held_out(self) -> np.ndarray:
        """The forecast's masks [m, n], the same for every method: each segment stays by a coin.

        They are distinct, and at most half of all subsets, which leaves a method enough to fit.
        """
        if (n := len(self.spans)) < FEWEST_TO_HALVE:
            return np.zeros((0, n), dtype=bool)
        coins = np.random.default_rng(derive_seed(self._text_seed, "held out"))
        halves: dict[bytes, np.ndarray] = {}
        while len(halves) < min(HALVES, 2 ** min(n - 1, HALVES) - 1):
            if 0 < (mask := coins.random(n) < 0.5).sum() < n:
                halves[mask.tobytes()] = mask
        return np.array(list(halves.values()))

    def joined(self, masks: Iterable[np.ndarray], parts: list[Span] | None = None) -> list[str]:
        """The text with only each mask's segments kept, or other parts such as its words."""
        return [join(self.text, parts or self.spans, mask) for mask in masks]

    def keeping(self, masks: Iterable[np.ndarray]) -> np.ndarray:
        """The probability [m] with only each mask's segments kept."""
        return self.model(self.joined(masks))

    def log_odds_keeping(self, masks: Iterable[np.ndarray]) -> np.ndarray:
        return self.model.log_odds(self.joined(masks))

    def score_tokens(
        self, passes: int, score: Callable[[Window], Tensor], by_share: bool = False
    ) -> Attribution:
        """Every window's token scores [T] in a row. Of overlapping ones, the earlier counts.

        `by_share` weighs each window as the text's output does, and skips those with no say.
        """
        if self.windows is None:
            raise NoExplanation("it needs the network itself, not only its predictions")
        spans: list[Span] = []
        scores: list[float] = []
        for window in self.windows():
            if not (weight := window.share if by_share else 1):
                continue
            self.model.charge([window.embeddings.shape[1]] * passes)
            covered = spans[-1].end if spans else 0
            with torch.enable_grad():
                values = (weight * score(window)).tolist()
            for span, value in zip(window.spans, values, strict=True):
                if span.start >= covered:
                    spans.append(span)
                    scores.append(value)
        if not spans:
            raise NoExplanation("the tokenizer finds no tokens in the text")
        return Attribution(np.array(scores), spans)

    def attempt(self, method: Method) -> Explanation:
        own = replace(self, purpose=method.family, zoomed=False)
        found = Case.attempt(own, method)
        assert isinstance(found, Attribution)
        note = doubts.joined(found.note, self._saturation(found.scale, found.scores))
        return own.billed(replace(found, note=note, asked=found.asked or own.model.asked))

    def billed(self, found: Attribution) -> Attribution:
        """With what this copy of the case has spent added to its costs."""
        for name, spent in (("calls", self.model.calls), ("tokens", self.model.tokens)):
            earlier = found.measures.get(name, Score(0)).value or 0
            found = replace(found, measures={**found.measures, name: Score(earlier + spent)})
        return replace(found, seconds=found.seconds + self.model.seconds_saved)

    def explain(self, method: Method) -> Attribution:
        pieces = super().explain(method)
        assert isinstance(pieces, Attribution)
        found = pieces
        if method.pooling:
            found = replace(
                pieces, scores=pieces.pooled(self.spans, method.pooling), spans=self.spans
            )
            if self.by_word or pieces.worth_words:
                found.words = Attribution(pieces.pooled(self.words, method.pooling), self.words)
        if not np.isfinite(found.scores).all():
            raise NoExplanation("its scores are not finite numbers")
        return self._zoomed(found) if self.zoomed and method.zooms else found

    def _zoomed(self, found: Attribution) -> Attribution:
        """With the words of one segment: the chosen one, or else the key one."""
        start, own = perf_counter(), replace(self)
        index = self.zoom_at
        if index is None:
            index = zoom.key_segment(found.scores, found.unprobed, own.log_odds_keeping)
        if index is None:
            found = replace(found, note=doubts.joined(found.note, doubts.NOTHING_TO_ZOOM))
        else:
            words = own._words_of(self.spans[index], found)
            found = replace(found, words=words, note=doubts.joined(found.note, words.note))
        return own.billed(replace(found, seconds=found.seconds + perf_counter() - start))

    def _words_of(self, key: Span, found: Attribution) -> Attribution:
        words = [
            Span(key.start + word.start, key.start + word.end)
            for word in split(key.of(self.text), "word")
        ]
        if found.words:
            return Attribution(found.words.pooled(words, "sum"), words)
        ask = self.model.log_odds if found.scale == "log-odds" else self.model
        effects = zoom.word_effects(len(words), lambda masks: ask(self.joined(masks, words)))
        return Attribution(effects, words, note=self._saturation(found.scale, effects))

    def _saturation(self, scale: str, scores: np.ndarray) -> str:
        if scale != "probability":
            return ""
        return doubts.saturated(self.box([self.text])[0, self.label], scores)

    @property
    def groups(self) -> int:
        return GROUPS

    def adopt(self, scores: np.ndarray, name: str) -> Attribution:
        if scores.shape != (len(self.spans),):
            cause = f"it gave scores of the shape {scores.shape} for {len(self.spans)} spans"
            raise InputError(name, cause, "Return one number for each of case.spans")
        return Attribution(scores, self.spans)

    def random_scores(self) -> np.ndarray:
        return np.random.default_rng(self.seed).random(len(self.spans))

    def obstacle(self, scores: np.ndarray) -> str:
        return "the text has only one segment" if len(scores) < 2 else ""

    def ranking(self, scores: np.ndarray) -> np.ndarray:
        return np.argsort(-levelled(scores), kind="stable")

    def salience(self, scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return groups @ levelled(scores)

    def remaining(self, kept: np.ndarray) -> np.ndarray:
        return self.keeping(kept)

    def impacts(self, removed: np.ndarray) -> np.ndarray:
        outputs = self.keeping([np.ones(len(self.spans), dtype=bool), *~removed])
        # Pooling windows rounds the last bits, which must not order equal impacts.
        size = np.abs(outputs).max() or 1
        return size * np.round((outputs[0] - outputs[1:]) / size, OUTPUT_DIGITS)

    def at_equal_steps(self, shares: np.ndarray, curve: np.ndarray) -> np.ndarray:
        return np.interp(np.linspace(0, 1, GROUPS + 1), shares, curve)

    def keep(self, sample: TextSample, explanation: Explanation) -> Arrays:
        assert isinstance(explanation, Attribution)
        name = explanation.method.name
        sample.scores[name] = explanation.scores.tolist()
        sample.unprobed[name] = list(explanation.unprobed)
        sample.scales[name] = explanation.scale
        if words := explanation.words:
            sample.words[name] = {"spans": list(words.spans), "scores": words.scores.tolist()}
        if explanation.note:
            sample.notes[name] = explanation.note
        return {}

    def keep_curve(self, sample: TextSample, method: Method, metric: str, score: Score) -> Arrays:
        curves = {"deletion": sample.deletion, "insertion": sample.insertion, "saco": sample.saco}
        if metric in curves:
            curves[metric][method.name] = np.asarray(score.curve).tolist()
        return {}
