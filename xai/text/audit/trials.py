"""Trying a cue by deleting it and inserting it, beside as many other words."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from attriscope.xai.seeds import derive_seed
from attriscope.xai.text.audit.evidence import Evidence, PhraseTrial, decided_share
from attriscope.xai.text.audit.nominating import Cue, Pull
from attriscope.xai.text.audit.phrases import Phrase, Place, Wording

FIRST_ROUND = 8  # Texts. A cue that does next to nothing to these is tried no further.
NEXT_TO_NOTHING = 0.1  # In `Bench.unit`s.


class Heard(NamedTuple):
    """A text with the model's answer."""

    id: str
    wording: Wording
    other: str  # The rest of a pair, which is never changed.
    log_odds: np.ndarray  # [outputs]; a score stands for itself.
    truth: Collection[int] | None = None  # The outputs that should be given.


Change = tuple[Heard, str, str]  # A text, the same with the cue changed, and with its control.


@dataclass
class Bench:
    texts: Sequence[Heard]  # None of them nominated a cue.
    ask: Callable[[list[tuple[str, str]]], np.ndarray]  # From (text, other) to log-odds.
    kind: str  # "classes", independent "labels", or a "score".
    most: int  # Texts for each of the two tests.
    seed: int

    def __post_init__(self) -> None:
        spread = float(np.std([text.log_odds for text in self.texts]))
        self.unit = spread if self.kind == "score" and spread else 1.0

    def try_out(self, cue: Cue) -> Evidence:
        seed = derive_seed(self.seed, cue.written)
        texts = random.Random(seed).sample(self.texts, len(self.texts))
        has = [all(text.wording.find(one.keys) for one in cue.phrases) for text in texts]
        having = [text for text, found in zip(texts, has, strict=True) if found]
        lacking = [text for text, found in zip(texts, has, strict=True) if not found]
        others = [
            text
            for text in lacking
            if (self.kind == "score" or not self._holds(text.log_odds, cue.pull))
            and not any(text.wording.find(one.keys) for one in cue.phrases)
        ]
        deleted: list[PhraseTrial] = []
        inserted: list[PhraseTrial] = []
        for part in (slice(min(FIRST_ROUND, self.most)), slice(FIRST_ROUND, self.most)):
            deleted += self._run([self._deleting(one, cue) for one in having[part]], cue, -1)
            inserted += self._run([self._inserting(one, cue) for one in others[part]], cue, 1)
            gains = [[one.effect - one.control for one in test] for test in (deleted, inserted)]
            if all(np.mean(gain) < NEXT_TO_NOTHING * self.unit for gain in gains if gain):
                break
        parts = [cue._replace(phrases=(one,)) for one in cue.phrases if len(cue.phrases) > 1]
        alone = [
            self._run([self._inserting(text, part) for text in others[: len(inserted)]], part, 1)
            for part in parts
        ]
        return Evidence(
            phrases=[one.written for one in cue.phrases],
            output=cue.pull.output,
            sign=cue.pull.sign,
            unit=self.unit,
            having=len(having),
            texts=len(texts),
            deleted=deleted,
            inserted=inserted,
            alone=max(map(decided_share, alone)) if parts and inserted else None,
            accuracy_with=self._accuracy(having),
            accuracy_without=self._accuracy(lacking),
        )

    def _deleting(self, text: Heard, cue: Cue) -> Change:
        wording, chooser = text.wording, random.Random(derive_seed(self.seed, text.id, cue.written))
        places = [place for one in cue.phrases for place in wording.find(one.keys)]
        taken, controls = {index for place in places for index in range(*place)}, list[Place]()
        for first, stop in places:
            runs = [(at, at + stop - first) for at in range(len(wording.keys) - stop + first + 1)]
            if free := [run for run in runs if taken.isdisjoint(range(*run))]:
                controls.append(chooser.choice(free))
                taken.update(range(*controls[-1]))
        return text, wording.without(places), wording.without(controls)

    def _inserting(self, text: Heard, cue: Cue) -> Change:
        seed = derive_seed(self.seed, text.id, cue.written)
        chooser = random.Random(seed)
        controls = [self._other_words(one, cue, chooser) for one in cue.phrases]
        inserting = text.wording.inserting
        return text, inserting(cue.phrases, seed), inserting(controls, seed)

    def _other_words(self, phrase: Phrase, cue: Cue, chooser: random.Random) -> Phrase:
        """As many words from any text, with the cue taken out of it."""
        words: list[str] = []
        for text in chooser.choices(self.texts, k=len(phrase.keys) + FIRST_ROUND):
            wording = text.wording
            places = (place for one in cue.phrases for place in wording.find(one.keys))
            taken = {index for place in places for index in range(*place)}
            free = [word for index, word in enumerate(wording.words) if index not in taken]
            wanted = len(phrase.keys) - len(words)
            first = chooser.randrange(max(1, len(free) - wanted + 1))
            words += [word.of(wording.text) for word in free[first : first + wanted]]
            if len(words) == len(phrase.keys):
                break
        return phrase._replace(written=" ".join(words) + "." * phrase.is_sentence)

    def _run(self, changes: list[Change], cue: Cue, direction: int) -> list[PhraseTrial]:
        """`direction` is 1 where the change should strengthen the cue's pull, else -1."""
        if not changes:
            return []
        asked = [(one, text.other) for text, *altered in changes for one in altered]
        answers = self.ask(asked).reshape(len(changes), 2, -1)
        trials = []
        for (text, *_), both in zip(changes, answers, strict=True):
            moves = direction * cue.pull.sign * (both - text.log_odds)[:, cue.pull.output]
            if self.kind == "score":
                decided = moves > self.unit / 2
            else:
                held = [self._holds(one, cue.pull) for one in (text.log_odds, *both)]
                decided = direction * (np.array(held[1:], int) - held[0]) > 0
            rights = (self._is_right(one, text.truth) for one in (text.log_odds, both[0]))
            trials.append(PhraseTrial(text.id, *moves.tolist(), *decided.tolist(), *rights))
        return trials

    def _given(self, log_odds: np.ndarray) -> set[int]:
        if self.kind == "classes":
            return {int(log_odds.argmax())}
        return set(np.flatnonzero(log_odds > 0).tolist())

    def _holds(self, log_odds: np.ndarray, pull: Pull) -> bool:
        return (pull.output in self._given(log_odds)) == (pull.sign > 0)

    def _is_right(self, log_odds: np.ndarray, truth: Collection[int] | None) -> bool | None:
        return None if truth is None else self._given(log_odds) == set(truth)

    def _accuracy(self, texts: Sequence[Heard]) -> float | None:
        rights = [self._is_right(one.log_odds, one.truth) for one in texts if one.truth is not None]
        return sum(map(bool, rights)) / len(rights) if rights else None
