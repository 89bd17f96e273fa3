"""A text audit's failed tests as augmentation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from attriscope.xai.audit.augmentation import Augmentation
from attriscope.xai.audit.test import Test
from attriscope.xai.audit.text.edits import Input, edited
from attriscope.xai.audit.text.words import Phrase, tokenised

REMOVALS, SWAP = ("remove_phrase", "remove_form", "remove_edge"), "swap_terms"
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
        if all(map(str.strip, given)):
            for test in self._drawn(chooser):
                given = self._edited(test, given, chooser)
        return given[0] if isinstance(text, str) and second is None else given

    def _drawn(self, chooser: random.Random) -> list[Test]:
        """A cue always goes, and comes back by chance: then it says nothing of the class."""
        usable = [one for one in self.tests if one.spec.get("keeps_label", True)]
        once = {(one.id, one.spec.get("edit")): one for one in usable}  # Not once for each class.
        removals = [one for name in REMOVALS for (_, edit), one in once.items() if edit == name]
        swaps = [one for (_, edit), one in once.items() if edit == SWAP]
        others = [one for one in usable if one.spec.get("edit") not in (*REMOVALS, SWAP)]
        by_id = [some for name in self.by_id() if (some := [one for one in name if one in others])]
        chance = min(CHANCE, MOST_EDITS / max(1, len(by_id)))
        drawn = [chooser.choice(some) for some in by_id if chooser.random() < chance]
        return [*removals, *drawn, *swaps]

    def _edited(self, test: Test, given: Input, chooser: random.Random) -> Input:
        after = edited(test.spec, given, chooser.getrandbits(32), self.functions) or given
        # A failed phrase was judged as a whole, even if one of its words is fair alone.
        is_safe = test.kind == "phrase" or self._fair_in(after) == self._fair_in(given)
        return after if is_safe else given

    def _fair_in(self, given: Input) -> list[bool]:
        return [tokenised(text).has([one]) for text in given for one in self.fair]
