"""Tests as data, with the words in which a finding tells of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from attriscope.xai.audit.test import Test
from attriscope.xai.audit.text.outputs import Direction, Outputs
from attriscope.xai.audit.text.words import Phrase

MOST_CLASSES = 6  # With more, a test has one variant for them all.
ENOUGH = 16  # Texts of a class, to judge it alone.
ADDING, REMOVING = "adding as many ordinary words", "removing as many other words"
SAME_SIZE = "another edit of the same size"
PLACES = {"start": " at the start", "end": " at the end"}


class Cue(NamedTuple):
    phrases: tuple[Phrase, ...]  # One, or two that may count only together.
    direction: Direction

    @property
    def written(self) -> str:
        return " … ".join(phrase.written for phrase in self.phrases)

    @property
    def id(self) -> str:
        return "phrase:" + " … ".join(" ".join(phrase.keys) for phrase in self.phrases)


@dataclass
class Suite:
    outputs: Outputs
    side: int = -1  # The text of a pair that is changed.
    classes: Sequence[int] = ()  # Each text's true class, or else the model's answer.

    def phrase(self, cue: Cue) -> list[Test]:
        """Adding it should not move the answer its way, nor removing it the other way."""
        spec = {"phrases": [list(one) for one in cue.phrases], "nominated": True}
        named = " and ".join(f"“{one.written}”" for one in cue.phrases)
        place = PLACES.get(cue.phrases[0].place, "")
        adding = self.test(cue.id, "phrase", "add_phrase", f"Adding {named}{place}", ADDING, **spec)
        removing = self.test(
            cue.id, "phrase", "remove_phrase", f"Removing {named}", REMOVING, **spec
        )
        output, sign = cue.direction
        return [
            self.directed(replace(adding, variant="add"), cue.direction),
            self.directed(replace(removing, variant="remove"), Direction(output, -sign)),
        ]

    def own(self, name: str) -> list[Test]:
        change = f"Your function `{name}`"
        return self.by_class(self.test(name, "own", "own", change, SAME_SIZE, function=name))

    def test(self, name: str, kind: str, edit: str, change: str, against: str, **spec: Any) -> Test:
        """For a change of the answer in any direction."""
        is_score = self.outputs.kind == "score"
        return Test(
            id=name,
            kind=kind,
            change=change,
            outcome="clearly moves the score" if is_score else "changes the answer",
            of="texts",
            shareable=kind not in ("phrase", "own"),
            control=against,
            spec={"edit": edit, "side": self.side, **spec},
        )

    def by_class(self, test: Test) -> list[Test]:
        """An edit may turn one class alone, and that one may be rare."""
        sizes = Counter(self.classes)
        if not 1 < len(sizes) <= MOST_CLASSES or max(sizes.values()) < ENOUGH:
            return [test]
        return [self.directed(test, Direction(one, -1)) for one in sorted(sizes)]

    def towards_each(self, test: Test) -> list[Test]:
        outputs = range(len(self.outputs.labels))
        if len(outputs) > MOST_CLASSES:
            return [test]
        return [self.directed(test, Direction(one)) for one in outputs]

    def directed(self, test: Test, direction: Direction) -> Test:
        label, is_towards = self.outputs.labels[direction.output], direction.sign > 0
        way = f"to {label}" if is_towards else f"from {label}"
        if self.outputs.kind == "score":
            score = "the score" if len(self.outputs.labels) == 1 else f"“{label}”"
            outcome, of = f"clearly {'raises' if is_towards else 'lowers'} {score}", "texts"
        elif is_towards:
            outcome, of = f"turns the answer to “{label}”", f"{test.of} that had another answer"
        else:
            outcome, of = test.outcome, f"{test.of} that the model called “{label}”"
        return replace(
            test,
            variant=", ".join(filter(None, [test.variant, way])),
            outcome=outcome,
            of=of,
            shareable=False,  # It names a class.
            spec=test.spec | {"label": label, "sign": direction.sign},
        )
