"""A quick look at many candidates, on a few texts, to choose those worth a test."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Item
from attriscope.xai.audit.text.edits import Spec
from attriscope.xai.audit.text.outputs import Direction
from attriscope.xai.audit.text.suite import Cue
from attriscope.xai.audit.text.trials import TextTrials
from attriscope.xai.audit.text.words import Phrase, tokenised

AIMED_AT = 4  # The most kinds of answer on which it is seen which way a phrase pushes.


@dataclass
class Screen:
    runner: Runner
    trials: TextTrials
    items: Sequence[Item]
    side: int  # The text of a pair that is changed.
    allowance: float  # Inputs that it may still send.

    def strengths(self, cues: Sequence[Cue], adding: int, removing: int) -> list[float]:
        """The mean effect of adding each to so many texts, or of removing it: the larger."""
        wanted = [
            (self._edit(cue.phrases, having), item)
            for cue in cues
            for having, count in [(False, adding), (True, removing)]
            for item in self._padded(cue, having, count)
        ]
        moves, strengths = self._moves(wanted), []
        by_cue = moves.reshape(len(cues), adding + removing, moves.shape[1])
        for cue, own in zip(cues, by_cue, strict=True):
            added, removed = np.split(cue.direction.along(own), [adding])
            known = (some[np.isfinite(some)] for some in (added, -removed))
            strengths.append(max((some.mean() for some in known if len(some)), default=0.0))
        return strengths

    def beside(self, cues: Sequence[Cue], others: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each cue, the effects of adding it and then each of its `others` to one text."""
        wanted = [
            (self._edit(phrases), item)
            for cue, words in zip(cues, others, strict=True)
            for item in self._padded(cue, False, 1)
            for phrases in [cue.phrases, *([Phrase(one, cue.phrases[0].place)] for one in words)]
        ]
        parts = np.split(self._moves(wanted), np.cumsum([len(one) + 1 for one in others]))
        return [cue.direction.along(part) for cue, part in zip(cues, parts, strict=False)]

    def together(self, pair: Cue, texts: int) -> list[float]:
        """The summed effects of adding both of its phrases, and each alone, to the same texts."""
        items = self._padded(pair, False, texts)
        ways = [pair.phrases, *([one] for one in pair.phrases)]
        moves = self._moves([(self._edit(one), item) for one in ways for item in items])
        return np.nansum(pair.direction.along(moves).reshape(len(ways), texts), 1).tolist()

    def aimed(self, phrases: Sequence[Phrase], each: int, relative: bool) -> list[Cue]:
        """Each with the way that it pushes most, the strongest first; `relative` to the median.

        They are added to `each` so many texts of every answer.
        """
        outputs, width = self.trials.outputs, len(self.trials.outputs.labels)
        by_answer: dict[frozenset[int], list[Item]] = {}
        for one in self.items:
            by_answer.setdefault(frozenset(outputs.given(one.answer)), []).append(one)
        count = each if len(by_answer) > 1 else 2 * each
        items = [one for some in list(by_answer.values())[:AIMED_AT] for one in some[:count]]
        moves = self._moves([(self._edit([one]), item) for one in phrases for item in items])
        moves = np.nan_to_num(moves).reshape(len(phrases), len(items), width)
        moves = (moves - np.median(moves, 0) if relative else moves).sum(1) / max(1, len(items))
        signed = moves if outputs.kind == "classes" else abs(moves)
        cues = []
        for at in np.argsort(-signed.max(1), kind="stable").tolist():
            output = int(signed[at].argmax()) if signed[at].any() else at % width
            sign = 1 if outputs.kind == "classes" or moves[at, output] >= 0 else -1
            cues.append(Cue((phrases[at],), Direction(output, sign)))
        return cues

    def _edit(self, phrases: Sequence[Phrase], removes: bool = False) -> Spec:
        edit = "remove_phrase" if removes else "add_phrase"
        return {"edit": edit, "side": self.side, "phrases": phrases}

    def _padded(self, cue: Cue, having: bool, count: int) -> list[Item | None]:
        """Texts with the cue and its answer, or with neither."""
        outputs = self.trials.outputs
        way = cue.direction._replace(sign=-cue.direction.sign) if having else cue.direction
        usable = (
            one
            for one in self.items
            if not outputs.has_reached(outputs.given(one.answer), way)
            and all(tokenised(one.input[self.side]).has([part]) == having for part in cue.phrases)
        )
        return [*islice(usable, count), *[None] * count][:count]

    def _moves(self, wanted: Sequence[tuple[Spec, Item | None]]) -> np.ndarray:
        """How each edit moves the log-odds [edits, outputs]; NaN where that is not known."""
        inputs = [item and self.trials.edited(spec, item) for spec, item in wanted]
        distinct = [one for one in dict.fromkeys(inputs) if one]
        asked = distinct[: int(max(0, min(len(distinct), self.allowance)))]
        before = self.runner.audit.inputs
        answers = dict(zip(asked, self.runner.ask(asked), strict=True))
        self.allowance -= self.runner.audit.inputs - before
        moves = np.full((len(wanted), len(self.trials.outputs.labels)), np.nan)
        for row, ((_, item), sent) in enumerate(zip(wanted, inputs, strict=True)):
            if item and sent and (answer := answers.get(sent)):
                moves[row] = answer.log_odds - item.answer.log_odds
        return moves
