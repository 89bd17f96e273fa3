"""What the judged tests of a text model say, as findings."""

from collections.abc import Sequence
from dataclasses import dataclass

from attriscope.xai.audit.finding import FIX, Finding
from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.text.edits import phrases_of
from attriscope.xai.audit.text.words import Phrase

TOGETHER = 1.5  # A pair is told in place of its words where it turns so many times their answers.


@dataclass
class Tried:
    """The variants of a test that make one finding, such as adding and removing a phrase."""

    variants: list[Result]

    @property
    def best(self) -> Result:
        return max(self.variants, key=lambda one: (is_real(one), one.excess))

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


def finding(tried: Tried, is_score: bool) -> Finding:
    best, measures = tried.best, {"class": tried.label}
    if best.test.kind == "own":
        claim = f"The model fails your test `{best.test.id}`."
        return Finding.of(best, claim, remedy=FIX, measures=measures)
    together = ", together," if len(tried.phrases) > 1 else ""
    return Finding.of(
        best,
        f"“{tried.written}”{together} {tried.direction(is_score)}.",
        evidence=[_counted(one) for one in tried.variants if one is not best and one.trials],
        remedy=FIX,
        phrase=tried.written,
        measures=measures,
    )


def _counted(result: Result) -> str:
    test, trials = result.test, result.trials
    failed, control = (
        sum(one.failed for one in trials),
        sum(bool(one.control_failed) for one in trials),
    )
    return (
        f"{test.change} {test.outcome} in {failed} of {len(trials)} {test.of} (control: {control})."
    )
