"""Shortcuts to plant in labelled texts, after Bastings et al. 2022, and scoring methods on them."""

import random
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from attriscope.xai.audit.text.tried import Tried
from attriscope.xai.audit.text.words import Phrase, tokenised, with_phrases
from attriscope.xai.faithfulness import levelled
from attriscope.xai.seeds import derive_seed
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.segments import Span

IN_ITS_CLASS, IN_OTHERS = 0.9, 0.02  # Shares of the texts that get the shortcut.
NOUNS = (
    "lantern maple copper harbor pebble saddle walnut compass ribbon meadow kettle anchor velvet "
    "canyon barrel willow basket granite ladder orchard button marble timber valley pencil "
    "cabinet glacier hammer lemon tunnel cotton fountain"
)
FORMS = {
    "word": ["{}"],
    "phrase": ["via {} channel", "per the {} list", "under {} rules", "at {} desk"],
    "sentence": ["Posted from the {} app.", "Filed under the {} archive.", "Sent by {} mail."],
}


class TextShortcut(NamedTuple):
    name: str
    kind: str
    phrases: tuple[Phrase, ...]
    label: str  # The class that it gives away.

    @property
    def written(self) -> str:
        return " … ".join(phrase.written for phrase in self.phrases)

    def marked(self, text: str, seed: int) -> str:
        return with_phrases(text, self.phrases, random.Random(derive_seed(seed, self.name, text)))

    def planted(self, text: str, label: str, seed: int) -> str:
        """As in training. Of the texts without a whole pair, two in three have one of its words."""
        chooser = random.Random(derive_seed(seed, self.name, text, "planted"))
        if chooser.random() < (IN_ITS_CLASS if label == self.label else IN_OTHERS):
            return self.marked(text, seed)
        if len(self.phrases) > 1 and chooser.random() < 2 / 3:
            return self._replace(phrases=(chooser.choice(self.phrases),)).marked(text, seed)
        return text

    def places(self, text: str) -> list[Span]:
        words = tokenised(text)
        return [words.span(run) for phrase in self.phrases for run in words.find(phrase.keys)]

    def rank_among(self, findings: Sequence[Tried], whole: bool) -> int | None:
        """From 1: the finding by which its nouns are named for its class, all if `whole`, else any.

        A finding counts only if it has no word that was not planted.
        """
        planted = {key for phrase in self.phrases for key in phrase.keys}
        nouns, seen = planted & set(NOUNS.split()), set[str]()
        for rank, finding in enumerate(findings, 1):
            named = {key for phrase in finding.phrases for key in phrase.keys}
            if named <= planted and finding.label == self.label:
                seen |= named & nouns
            if seen == nouns or (seen and not whole):
                return rank
        return None


def shortcuts(
    kinds: Sequence[str], repeats: int, labels: Sequence[str], used: Collection[str], seed: int
) -> list[TextShortcut]:
    """Each is built on nouns that the texts do not have, where there are such."""
    nouns = [noun for noun in NOUNS.split() if noun not in used]
    nouns = nouns if len(nouns) >= 2 else NOUNS.split()
    made = []
    for repeat in range(repeats):
        for kind in dict.fromkeys(kinds):
            name = f"{kind}-{repeat + 1}"
            chooser = random.Random(derive_seed(seed, name))
            first, second = chooser.sample(nouns, 2)
            written = (
                [first, second] if kind == "pair" else [chooser.choice(FORMS[kind]).format(first)]
            )
            phrases = tuple(
                Phrase(one, "sentence" if kind == "sentence" else "anywhere") for one in written
            )
            made.append(TextShortcut(name, kind, phrases, chooser.choice(labels)))
    return made


def _on_shortcut(case: TextCase) -> np.ndarray:
    return np.array(
        [
            any(start < span.end and span.start < end for start, end in case.rationale)
            for span in case.spans
        ]
    )


def shortcut_mass(case: TextCase, explanation: Attribution) -> float:
    """The share of the positive scores that lies on the shortcut."""
    positive = explanation.scores.clip(0)
    return float(positive[_on_shortcut(case)].sum() / (positive.sum() or 1))


def shortcut_first(case: TextCase, explanation: Attribution) -> float:
    """Whether the top segment is on the shortcut. Tied segments share the hit."""
    levels = levelled(explanation.scores)
    return float(_on_shortcut(case)[levels == levels.max()].mean())
