"""The judged variants of a text model's tests, gathered by what they are about."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.text.edits import phrases_of
from attriscope.xai.audit.text.words import Phrase

TOGETHER = 1.5  # A pair is told in place of its words where it turns so many times their answers.


@dataclass
class Tried:
    """The variants of a test that make one finding, such as adding and removing a phrase."""

    variants: list[Result]
    explained: list["Tried"] = field(default_factory=list)  # Other tests that fail for its cause.

    @property
    def real(self) -> list[Result]:
        return [one for one in self.variants if is_real(one)]

    @property
    def importance(self) -> float:
        """The share of answers that it turns beyond its control, times how suspect it is."""
        suspicion = 1.0 if self.best.shared else self.best.test.spec.get("suspicion", 1.0)
        return max([self.best.excess * suspicion, *(one.importance for one in self.explained)])

    @property
    def best(self) -> Result:
        return max(self.variants, key=lambda one: (one.status == "failed", one.shared, one.excess))

    @property
    def phrases(self) -> list[Phrase]:
        return phrases_of(self.best.test.spec)

    @property
    def written(self) -> str:
        return " … ".join(one.written for one in self.phrases)

    @property
    def label(self) -> str | None:
        return self.best.test.spec.get("label")

    def variant(self, edit: str) -> Result | None:
        return next((one for one in self.variants if one.test.spec["edit"] == edit), None)

    def direction(self, is_score: bool) -> str:
        """Of a phrase."""
        spec = self.best.test.spec
        is_towards = (spec["sign"] > 0) == (spec["edit"] == "add_phrase")
        if is_score:
            return "raises the score" if is_towards else "lowers the score"
        return f"pushes the answer {'towards' if is_towards else 'away from'} “{self.label}”"


def is_real(result: Result) -> bool:
    return result.status == "failed" or result.shared


def grouped(results: Sequence[Result]) -> list[Tried]:
    """The confirmed ones first, and among them the largest effect."""
    tried: dict[tuple[str, str | None], Tried] = {}
    for one in results:
        if one.test.control:
            label = one.test.spec["label"] if one.test.kind == "phrase" else None
            tried.setdefault((one.test.id, label), Tried([])).variants.append(one)
    return sorted(tried.values(), key=lambda one: (not is_real(one.best), -one.best.excess))


def confirmed(tried: Sequence[Tried]) -> list[Tried]:
    """A pair of words that beats each alone stands in for them, and else they for it."""

    def adding(one: Tried) -> float:
        result = one.variant("add_phrase")
        return (result.rate.value or 0.0) - (result.control or 0.0) if result else 0.0

    found = [one for one in tried if is_real(one.best)]
    for pair in [one for one in found if len(one.phrases) > 1]:
        keys = [[phrase.keys] for phrase in pair.phrases]
        parts = [one for one in tried if [phrase.keys for phrase in one.phrases] in keys]
        if adding(pair) >= TOGETHER * max(map(adding, parts), default=0.0):
            found = [one for one in found if one not in parts]
        elif any(is_real(part.best) for part in parts):
            found.remove(pair)
    return found
