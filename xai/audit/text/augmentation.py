"""A text audit's failed tests as augmentation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from attriscope.xai.audit.augmentation import Augmentation
from attriscope.xai.audit.test import Test
from attriscope.xai.audit.text.edits import Input, change
from attriscope.xai.audit.text.words import Phrase, tokenised

CHANCE = 0.5
MOST_EDITS = 3  # Of one text, on average: more would bury what its label rests on.


@dataclass
class TextAugmentation(Augmentation):
    fair: Sequence[Phrase] = ()  # They are meant to matter, so the label may rest on them.

    def __call__(
        self, text: str | Input, second: str | None = None, *, seed: int | None = None
    ) -> Any:
        """The text, or the pair, with a fresh draw of the edits. Its label stays true.

        No edit looks at the label, so what an edit adds or removes stops predicting it.
        """
        given = (text,) if isinstance(text, str) else tuple(text)
        given += () if second is None else (second,)
        chooser = self.chooser(seed)
        removals = [one for one in self.tests if one.spec.get("edit") == "remove_phrase"]
        others = [[one for one in some if one not in removals] for some in self.by_id()]
        others = [some for some in others if some]
        chance = min(CHANCE, MOST_EDITS / max(1, len(others)))
        # A phrase always goes, and comes back by chance: then it says nothing of the class.
        drawn = [chooser.choice(some) for some in others if chooser.random() < chance]
        for test in [*removals, *drawn]:
            given = self._edited(test, given, chooser)
        return given[0] if isinstance(text, str) and second is None else given

    def _edited(self, test: Test, given: Input, chooser: random.Random) -> Input:
        after = change(test, given, chooser.getrandbits(32), self.functions) or given
        # A failed phrase was judged as a whole, even if one of its words is fair alone.
        is_safe = test.kind == "phrase" or self._fair_in(after) == self._fair_in(given)
        return after if is_safe else given

    def _fair_in(self, given: Input) -> list[bool]:
        return [tokenised(text).has([one]) for text in given for one in self.fair]
