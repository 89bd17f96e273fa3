"""Finding a phrase in a text, taking it out, and putting it in."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import regex

from attriscope.xai.text.segments import UNSPACED, Span, split

Run = tuple[int, int]  # Of words: the first one's index, and the one after the last.
_SOLID = rf"[^\p{{P}}\p{{C}}\p{{Z}}{UNSPACED}]"
WORD = regex.compile(rf"[{UNSPACED}]|{_SOLID}(?:[^\s{UNSPACED}]*{_SOLID})?")


class Phrase(NamedTuple):
    written: str  # With its case and punctuation.
    place: str = "anywhere"  # Or "start", "end", or "sentence" for between two sentences.

    @property
    def keys(self) -> list[str]:
        return tokenised(self.written).keys


@dataclass
class TokenisedText:
    text: str

    @cached_property
    def words(self) -> list[Span]:
        """Without the punctuation round them."""
        return [Span(*word.span()) for word in WORD.finditer(self.text)]

    @cached_property
    def keys(self) -> list[str]:
        """The words without their case."""
        return [word.of(self.text).casefold() for word in self.words]

    @cached_property
    def sentences(self) -> list[Span]:
        return split(self.text)

    @cached_property
    def _sentence_of(self) -> list[int]:
        ends = [sentence.end for sentence in self.sentences]
        return np.searchsorted(ends, [word.start for word in self.words], side="right").tolist()

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for index, key in enumerate(self.keys):
            places[key].append(index)
        return places

    def find(self, keys: Sequence[str]) -> list[Run]:
        runs = ((first, first + len(keys)) for first in self._places.get(keys[0], ()))
        return [(first, stop) for first, stop in runs if self.keys[first:stop] == list(keys)]

    def has(self, phrases: Iterable[Phrase]) -> bool:
        return all(self.find(one.keys) for one in phrases)

    def continues(self, index: int, onto: int) -> bool:
        """Whether there is a word at `onto`, in the sentence of the one at `index`."""
        return 0 <= onto < len(self.words) and self._sentence_of[index] == self._sentence_of[onto]

    def shared_out(self, spans: Sequence[Sequence[int]], scores: Sequence[float]) -> np.ndarray:
        """Each word's equal part of the score of the span that holds it, or 0 outside them."""
        starts, ends = np.reshape(spans, (-1, 2)).T
        at = np.array([word.start for word in self.words], dtype=int)
        holders = (np.searchsorted(starts, at, side="right") - 1).clip(0)
        inside = (starts[holders] <= at) & (at < ends[holders])
        sharing = np.bincount(holders[inside], minlength=len(starts)).clip(1)
        return inside * (np.asarray(scores) / sharing)[holders]

    def span(self, run: Run) -> Span:
        return Span(self.words[run[0]].start, self.words[run[1] - 1].end)

    def is_sentence(self, run: Run) -> bool:
        first, last = run[0], run[1] - 1
        return not (self.continues(first, first - 1) or self.continues(last, last + 1))

    def punctuation(self, run: Run) -> tuple[str, str]:
        """What is joined to its first word, and what lies between its last word and the next."""
        (start, end), after = self.span(run), self.words[run[1] : run[1] + 1]
        lead = self.text[self.words[run[0] - 1].end if run[0] else 0 : start]
        trail = self.text[end : after[0].start if after else None]
        return regex.split(r"\s", lead)[-1], trail.rstrip()

    def spans_of(self, phrase: Phrase) -> list[Span]:
        """Wherever its words stand, with its own punctuation where they have that."""
        own = tokenised(phrase.written).words
        lead, trail = phrase.written[: own[0].start], phrase.written[own[-1].end :]
        spans = []
        for start, end in map(self.span, self.find(phrase.keys)):
            start -= len(lead) if self.text.endswith(lead, 0, start) else 0
            spans.append(Span(start, end + (len(trail) if self.text.startswith(trail, end) else 0)))
        return spans


@lru_cache(maxsize=8192)
def tokenised(text: str) -> TokenisedText:
    return TokenisedText(text)


def common_start(one: str, other: str) -> int:
    """How many characters they begin with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """It leaves no doubled space behind."""
    kept, done = "", 0
    for start, end in sorted(spans):
        kept += text[done:start]
        is_spaced = kept[-1:] in ("", " ") and text[end : end + 1] == " "
        done = max(done, end + is_spaced)
    return kept + text[done:] if text[done:] else kept.rstrip(" ")


def inserted(text: str, words: str, at: int) -> str:
    return f"{text[:at]}{words} {text[at:]}" if at < len(text) else f"{text} {words}"


def with_phrases(text: str, phrases: Iterable[Phrase], chooser: random.Random) -> str:
    """Each in a place of its kind."""
    starts = []
    for written, place in phrases:
        if place == "sentence":
            free = [*(sentence.start for sentence in tokenised(text).sentences), len(text)]
        elif place == "anywhere":
            free = [word.start for word in split(text, "word")] or [0]
        else:
            free = [0 if place == "start" else len(text)]
        starts.append((chooser.choice(free), written))
    for start, written in sorted(starts, reverse=True):
        text = inserted(text, written, start)
    return text
