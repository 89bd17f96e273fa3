"""Asking the model: no input twice, and past NaN and passing errors."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from attriscope.errors import InputError

RETRIES = 2
MOST_IN_A_ROW = 20  # Errors, after which the model is taken to be down.


@dataclass
class Asker:
    model: Callable[[list[Any]], Sequence[Any]]  # An answer for each input; None for NaN.
    key: Callable[[Any], Hashable] | None = None  # Without it, answers are not kept.
    meter: Callable[[], int] | None = None  # The model's own count of inputs, where it keeps one.
    counts: Counter[str] = field(default_factory=Counter)
    last_error: str = ""
    _answers: dict[Hashable, Any] = field(default_factory=dict)
    _spare: float = float("inf")
    _in_a_row: int = 0
    _metered: int = 0

    def begin(self, spare: float) -> None:
        """Count afresh. `spare` is how many inputs the budget leaves for trying again."""
        self.counts, self._spare = Counter(), spare
        self._metered = self.meter() if self.meter else 0

    def tally(self) -> Counter[str]:
        if self.meter:
            self.counts["inputs"] = self.meter() - self._metered
        return self.counts

    def remember(self, one: Any, answer: Any) -> None:
        if self.key:
            self._answers[self.key(one)] = answer

    def unknown(self, inputs: list[Any]) -> int:
        """How many of them the model would be sent."""
        if self.key is None:
            return len(inputs)
        return sum(key not in self._answers for key in set(map(self.key, inputs)))

    def __call__(self, inputs: list[Any]) -> list[Any]:
        if self.key is None:
            return self._ask(inputs)
        keys = [self.key(one) for one in inputs]
        new = {key: one for key, one in zip(keys, inputs, strict=True) if key not in self._answers}
        self._answers.update(zip(new, self._ask(list(new.values())), strict=True))
        return [self._answers[key] for key in keys]

    def _ask(self, inputs: list[Any]) -> list[Any]:
        if not inputs:
            return []
        return self._call(inputs) or [self._again(one) for one in inputs]

    def _again(self, one: Any) -> Any:
        """Alone, so that one bad input does not cost the others their answers."""
        for _ in range(RETRIES):
            if self._spare >= 1:
                self._spare -= 1
                if answers := self._call([one]):
                    return answers[0]
        return None

    def _call(self, inputs: list[Any]) -> list[Any] | None:
        self.counts["inputs"] += len(inputs)
        try:
            answers = list(self.model(inputs))
        except Exception as error:  # The user's model may raise anything.
            self.counts["errors"] += 1
            self._in_a_row, self.last_error = self._in_a_row + 1, type(error).__name__
            if self._in_a_row < MOST_IN_A_ROW:
                return None
            cause = f"it failed {MOST_IN_A_ROW} times in a row ({self.last_error}: {error})"
            remedy = "Put that right, then repeat the command with the same --out"
            raise InputError("the model", cause, remedy) from error
        self._in_a_row = 0
        self.counts["not_a_number"] += sum(one is None for one in answers)
        return answers
