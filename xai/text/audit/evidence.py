"""What the trials of a cue showed, and which cues that confirms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

FALSE_ALARMS = 0.05  # The chance that any test of a whole audit passes by luck.
FEWEST_TRIALS = 3
LARGE_MOVE = 0.5  # In log-odds, or in deviations of a score.
OFTEN = 0.1  # Of the tried texts.


class PhraseTrial(NamedTuple):
    """One text. Effects are positive where the change did what the cue's pull foretells."""

    id: str
    effect: float
    control: float
    decided: bool  # The prediction changed; a score moved by over half of its deviation.
    control_decided: bool
    right_before: bool | None
    right_after: bool | None


def decided_share(trials: Sequence[PhraseTrial]) -> float:
    """Beyond what the control decides."""
    return float(np.mean([one.decided - one.control_decided for one in trials])) if trials else 0.0


def gain(trials: Sequence[PhraseTrial]) -> float:
    return float(np.mean([one.effect - one.control for one in trials])) if trials else 0.0


def p_value(trials: Sequence[PhraseTrial]) -> float:
    """One-sided paired t-test of the cue against its control."""
    gains = np.array([one.effect - one.control for one in trials])
    if len(gains) < FEWEST_TRIALS or not gains.mean() > 0:
        return 1.0
    error = max(gains.std(ddof=1) / np.sqrt(len(gains)), 1e-12)
    return float(special.stdtr(len(gains) - 1, -gains.mean() / error))


@dataclass
class Evidence:
    phrases: list[str]
    output: int
    sign: int
    unit: float  # 1 for log-odds; a score's deviation over the texts.
    having: int  # Of the texts that did not nominate it.
    texts: int
    deleted: list[PhraseTrial]
    inserted: list[PhraseTrial]
    alone: float | None  # For a pair: the most that inserting one part decides, in the same texts.
    accuracy_with: float | None
    accuracy_without: float | None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Evidence":
        tests = {
            name: [PhraseTrial(*one) for one in saved[name]] for name in ("deleted", "inserted")
        }
        fields: dict[str, Any] = saved | tests
        return cls(**fields)

    @property
    def written(self) -> str:
        return " … ".join(self.phrases)

    @property
    def tests(self) -> list[list[PhraseTrial]]:
        return [test for test in (self.deleted, self.inserted) if test]

    @property
    def decides(self) -> float:
        """About the share of all predictions that it decides.

        Where the rest of a text agrees with a cue, deleting it changes nothing, and only
        inserting it shows that it would win. So the larger of the two rates counts.
        """
        rate = max([0.0, *map(decided_share, self.tests)])
        return rate * max(self.having, 0.5) / self.texts

    @property
    def counts_only_together(self) -> bool:
        """Inserting both parts decides at least half as many again as inserting either."""
        return self.alone is not None and decided_share(self.inserted) >= max(
            OFTEN, 1.5 * self.alone
        )

    def is_confirmed(self, cues: int) -> bool:
        """One test is clear of chance and large enough to matter, and none gainsays it."""
        passes = (
            p_value(test) < FALSE_ALARMS / (2 * cues)
            and (gain(test) >= LARGE_MOVE * self.unit or decided_share(test) >= OFTEN)
            for test in self.tests
        )
        gainsaid = (len(test) >= FEWEST_TRIALS and gain(test) < 0 for test in self.tests)
        return any(passes) and not any(gainsaid)


def confirmed(tried: Sequence[Evidence]) -> list[Evidence]:
    """By the predictions that each decides. A pair that beats its parts stands in for them."""
    found = [one for one in tried if one.is_confirmed(len(tried))]
    for pair in [one for one in found if len(one.phrases) > 1]:
        parts = [one for one in tried if one.written in pair.phrases and one.output == pair.output]
        if pair.counts_only_together:
            found = [one for one in found if one not in parts]
        elif any(part.is_confirmed(len(tried)) for part in parts):
            found.remove(pair)
    return sorted(found, key=lambda one: (-one.decides, -one.having * max(map(gain, one.tests))))
