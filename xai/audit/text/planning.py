"""Which tests an audit of a text model runs: ours, the user's, and the phrases that it selects."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from attriscope.settings.text_experiments import PhraseSettings
from attriscope.xai.audit.choosing import Chosen
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Item, Test
from attriscope.xai.audit.text.builtin import builtin_tests
from attriscope.xai.audit.text.candidates import CandidateFinder, as_it_stands
from attriscope.xai.audit.text.edits import phrases_of
from attriscope.xai.audit.text.forms import FAMILIES
from attriscope.xai.audit.text.groups import selecting_half
from attriscope.xai.audit.text.opinion import Opinion, Reference, opinions
from attriscope.xai.audit.text.screening import Screen
from attriscope.xai.audit.text.suite import Cue, Suite
from attriscope.xai.audit.text.trials import TextTrials
from attriscope.xai.audit.text.words import Phrase, tokenised
from attriscope.xai.samples import TextSample

SCREENED = 4  # Times as many candidates as are tested.
FOR_SCREENING = 1 / 4  # Of what is left of the budget.
FAIR_SHARE = 1 / 4  # Of the tested phrases, the room that is kept for fair ones.
TERMS = {"identity": 2, "names": 1, "places": 1}  # That are tested, for each direction.
MOST_DIRECTIONS = 3
NEARLY, FAINT = 0.8, 0.1  # Shares of an effect.
NAMED = Opinion(1.0, "you named it")


def named_phrases(chosen: Chosen, settings: PhraseSettings) -> list[str]:
    in_tests = [one.removeprefix("phrase:") for one in chosen.ours if one.startswith("phrase:")]
    return list(dict.fromkeys([*settings.suspect, *in_tests]))


@dataclass
class Planner:
    runner: Runner
    trials: TextTrials
    selecting: Sequence[Item]  # The texts that select phrases: one of each group.
    chosen: Chosen
    settings: PhraseSettings
    side: int = -1
    # Called only if a phrase needs a second opinion. It gives None where there is none.
    open_reference: Callable[[], Reference | None] = lambda: None

    def __post_init__(self) -> None:
        outputs = self.trials.outputs
        self.suite = Suite(outputs, self.side, self.trials.classes(self.runner.items))
        answers = [one.answer.log_odds for one in self.selecting]
        texts = [one.input[self.side] for one in self.selecting]
        self.finder = CandidateFinder(
            texts, np.reshape(answers, (-1, len(outputs.labels))), outputs
        )
        allowance = FOR_SCREENING * self.runner.room()
        self.screen = Screen(self.runner, self.trials, self.selecting, self.side, allowance)

    def tests(self, explained: Sequence[TextSample] = (), method: str = "") -> list[Test]:
        """The likeliest to fail first, since a small budget may not reach the others."""
        ours = {one.partition(":")[0] for one in self.chosen.ours if not one.startswith("phrase:")}
        first = [test for name in self.chosen.own for test in self.suite.own(name)]
        for words in named_phrases(self.chosen, self.settings):
            first += self._phrase(self._named(words), NAMED)
        phrases = self._phrases(explained, method) if "phrase" in ours and self.selecting else []
        terms = [test for name in FAMILIES if name in ours for test in self._terms(name)]
        classes = self.trials.classes(self.selecting)
        builtin = [
            one for one in builtin_tests(self.suite, self.selecting, classes) if one.id in ours
        ]
        named = {one.id for one in first}
        phrases = [one for one in phrases if one.id not in named]
        return [*first, *map(self._unless_fair, [*phrases[:6], *builtin, *terms, *phrases[6:]])]

    def _named(self, words: str) -> Cue:
        """As the data has it, or else as the user wrote it, wherever it does most."""
        options = [Phrase(words, place) for place in ("anywhere", "start", "end")]
        if uses := self.finder.uses(" ".join(options[0].keys)):
            usual = as_it_stands(uses)
            options = [
                usual._replace(written=words)
                if words.casefold() not in usual.written.casefold()
                else usual
            ]
        return self.screen.aimed(options, each=4, relative=False)[0]

    def _phrases(self, explained: Sequence[TextSample], method: str) -> list[Test]:
        most, screen = self.settings.candidates, self.screen
        cues = self.finder.candidates(explained, method, SCREENED * most)
        cues = list(self._strongest(cues, 2, 1))[: 3 * most // 2]
        strength = self._strongest(self.finder.with_words(cues), 5, 2)
        cues = list(strength)[: 3 * most // 2 + 1]
        pairs = list(filter(self._counts_together, self.finder.pairs(cues)))
        every, reference = [*cues, *pairs], self.open_reference() if cues else None
        judged = dict(zip(every, opinions(every, reference, screen), strict=True))
        suspicion = {one: opinion.suspicion if opinion else 1.0 for one, opinion in judged.items()}
        fair = [one for one in cues if suspicion[one] < 0.5 or self._is_called_fair(one.phrases)]
        suspect = [one for one in cues if one not in fair]
        suspect.sort(key=lambda one: -round(strength[one] * suspicion[one], 6))
        strong = [one for one in suspect if strength[one] > FAINT * max(strength.values())]
        strong = strong[: most - min(len(fair), int(FAIR_SHARE * most))]
        ranked = list(dict.fromkeys([*strong, *fair, *suspect]))[:most]
        parts = [pair._replace(phrases=(one,)) for pair in pairs for one in pair.phrases]
        tested = dict.fromkeys([*ranked, *pairs, *parts])
        return [test for cue in tested for test in self._phrase(cue, judged[cue])]

    def _strongest(self, cues: Sequence[Cue], adding: int, removing: int) -> dict[Cue, float]:
        """In order of their effects on so many texts."""
        effects = np.round(self.screen.strengths(cues, adding, removing), 6).tolist()
        strength = dict(sorted(zip(cues, effects, strict=True), key=lambda one: -one[1]))
        return {cue: one for cue, one in strength.items() if not _is_padded(cue, strength)}

    def _counts_together(self, pair: Cue) -> bool:
        both, *alone = self.screen.together(pair, texts=4)
        return sum(max(0.0, one) for one in alone) < NEARLY * both

    def _phrase(self, cue: Cue, opinion: Opinion | None) -> list[Test]:
        if opinion is None:
            return self.suite.phrase(cue)
        expected = opinion.reason if opinion.suspicion < 0.5 else ""
        return [
            replace(one, spec=one.spec | opinion._asdict(), expected=expected)
            for one in self.suite.phrase(cue)
        ]

    def _terms(self, name: str) -> list[Test]:
        """Every word of a family is screened, whether or not the data has it."""
        words = [Phrase(word) for kind in FAMILIES[name] for word in kind]
        taken: Counter[object] = Counter()
        tests: list[Test] = []
        for cue in self.screen.aimed(words, each=1, relative=True):
            taken[cue.direction] += 1
            if taken[cue.direction] <= TERMS[name] and len(tests) < MOST_DIRECTIONS * TERMS[name]:
                adding, _ = self.suite.phrase(cue)
                variant = adding.variant.replace("add", f"add {cue.written}", 1)
                tests.append(replace(adding, id=name, kind="words", variant=variant))
        return tests

    def _is_called_fair(self, phrases: Sequence[Phrase]) -> bool:
        fair = [Phrase(one) for one in self.settings.fair]
        return any(tokenised(one.written).has([words]) for one in phrases for words in fair)

    def _unless_fair(self, test: Test) -> Test:
        if test.id in self.settings.fair or self._is_called_fair(phrases_of(test.spec)):
            return replace(test, expected="you said that it is meant to matter")
        return test


def _is_padded(cue: Cue, strength: dict[Cue, float]) -> bool:
    """The shorter candidates that lie within it do nearly as much between them."""
    words = tokenised(cue.written)
    parts = (power for one, power in strength.items() if one != cue and words.has(one.phrases))
    return sum(max(0.0, one) for one in parts) >= NEARLY * strength[cue] > 0


def listed_tests(runner: Runner, trials: TextTrials, chosen: Chosen) -> list[Test]:
    """Those that need no candidates: ours by name, `phrase:WORDS`, and the user's functions."""
    listed = chosen._replace(ours=[one for one in chosen.ours if one != "phrase"])
    selecting = selecting_half(runner.items, runner.seed)
    return Planner(runner, trials, selecting, listed, PhraseSettings()).tests()
