"""Finding a phrase in a text, taking it out, and putting it in."""

import random
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from attriscope.xai.text.segments import Span, split

Place = tuple[int, int]  # A run of words: its first index, and the one after its last.


class Phrase(NamedTuple):
    keys: tuple[str, ...]  # Its words, without case or punctuation.
    written: str
    is_sentence: bool = False

    @classmethod
    def of(cls, written: str, is_sentence: bool = False) -> "Phrase":
        return cls(tuple(Wording(written).keys), written, is_sentence)


@dataclass
class Wording:
    text: str

    @cached_property
    def words(self) -> list[Span]:
        """Without the punctuation round them."""
        return [core for word in split(self.text, "word") if (core := _core(self.text, word))]

    @cached_property
    def keys(self) -> list[str]:
        return [word.of(self.text).casefold() for word in self.words]

    @cached_property
    def sentences(self) -> list[Span]:
        return split(self.text)

    @cached_property
    def sentence_of(self) -> list[int]:
        ends = [sentence.end for sentence in self.sentences]
        return np.searchsorted(ends, [word.start for word in self.words], side="right").tolist()

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for index, key in enumerate(self.keys):
            places[key].append(index)
        return places

    def find(self, keys: Sequence[str]) -> list[Place]:
        runs = ((first, first + len(keys)) for first in self._places.get(keys[0], ()))
        return [(first, stop) for first, stop in runs if self.keys[first:stop] == list(keys)]

    def continues(self, index: int, onto: int) -> bool:
        """Whether there is a word at `onto`, in the sentence of the one at `index`."""
        return 0 <= onto < len(self.words) and self.sentence_of[index] == self.sentence_of[onto]

    def shared_out(self, spans: Sequence[Sequence[int]], scores: Sequence[float]) -> np.ndarray:
        """Each word's equal part of the score of the span that holds it, or 0 outside them."""
        starts, ends = np.reshape(spans, (-1, 2)).T
        at = np.array([word.start for word in self.words], dtype=int)
        holders = (np.searchsorted(starts, at, side="right") - 1).clip(0)
        inside = (starts[holders] <= at) & (at < ends[holders])
        sharing = np.bincount(holders[inside], minlength=len(starts)).clip(1)
        return inside * (np.asarray(scores) / sharing)[holders]

    def phrase_at(self, place: Place) -> Phrase:
        keys = tuple(self.keys[slice(*place)])
        return Phrase(keys, self._span(place).of(self.text), self._is_sentence(place))

    def without(self, places: Iterable[Place]) -> str:
        pieces, done = [], 0
        for start, end in sorted(map(self._span, places)):
            pieces.append(self.text[done:start])
            spaced = self.text[start - 1 : start] in ("", " ") and self.text[end : end + 1] == " "
            done = max(done, end + spaced)
        return "".join([*pieces, self.text[done:]]).strip(" ")

    def inserting(self, phrases: Sequence[Phrase], seed: int) -> str:
        """A sentence goes between sentences, and anything else before a word. Seeds fix where."""
        between = [*(sentence.start for sentence in self.sentences), len(self.text)]
        within = [word.start for word in split(self.text, "word")] or between
        chooser, text = random.Random(seed), self.text
        starts = [chooser.choice(between if one.is_sentence else within) for one in phrases]
        for start, phrase in sorted(zip(starts, phrases, strict=True), reverse=True):
            added = f"{phrase.written} " if start < len(self.text) else f" {phrase.written}"
            text = text[:start] + added + text[start:]
        return text

    def _is_sentence(self, place: Place) -> bool:
        first, last = place[0], place[1] - 1
        return not (self.continues(first, first - 1) or self.continues(last, last + 1))

    def _span(self, place: Place) -> Span:
        """A whole sentence takes its punctuation along."""
        first, last = place[0], place[1] - 1
        if self._is_sentence(place):
            opening, closing = (self.sentences[self.sentence_of[one]] for one in (first, last))
            return Span(opening.start, closing.end)
        return Span(self.words[first].start, self.words[last].end)


def _core(text: str, word: Span) -> Span | None:
    kept = [at for at in range(*word) if unicodedata.category(text[at])[0] not in "PCZ"]
    return Span(kept[0], kept[-1] + 1) if kept else None
