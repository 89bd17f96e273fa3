"""One test on one text: its edit and a control go to the model, and the answers are compared.

A spec's `label` and `sign` say which way the answer must move to fail; without them, any way.
It may have a `control` edit of its own, and a second edit that must `also` fail. One that
`should_change` the answer fails where it stays.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from attriscope.xai.audit.checks import check_model
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Attempt, Example, Item, Test, Trial
from attriscope.xai.audit.text.controls import Controls
from attriscope.xai.audit.text.edits import Functions, Input, Spec, edited, phrases_of
from attriscope.xai.audit.text.forms import FORMS
from attriscope.xai.audit.text.outputs import Direction, Outputs, Prediction
from attriscope.xai.audit.text.words import common_start, tokenised
from attriscope.xai.seeds import derive_seed

CHECKED = 8  # Texts.
ROUNDING = 0.02  # Of the answers' spread. Half precision and padding move an answer by less.
UNRELATED = "NOTE: Is bus 42 <b>late</b> again?! Good, bad or neither, see https://example.com 🙂"
CONTEXT, LONGEST_EXCERPT = 100, 1000  # Characters.


class TextTrials:
    def __init__(
        self,
        items: Sequence[Item],
        outputs: Outputs,
        truths: Mapping[str, set[int]],
        functions: Functions,
        seed: int,
    ) -> None:
        """An item's input is a text or a pair, as a tuple, and its answer a `Prediction`."""
        scores = [one.answer.log_odds for one in items]
        spread = float(np.std(scores, axis=0).mean()) if items else 0.0
        self.outputs = outputs._replace(spread=spread)
        self.truths, self.functions, self.seed = truths, functions, seed
        self.controls = Controls(text for one in items for text in one.input)
        self.selecting: Collection[str] = ()  # Texts that chose the phrases cannot test them.

    def direction(self, test: Test) -> Direction | None:
        if (label := test.spec.get("label")) is None:
            return None
        return Direction(self.outputs.labels.index(label), test.spec["sign"])

    def classes(self, items: Sequence[Item]) -> list[int]:
        """Each text's true class, or else the model's answer. Labels and scores have none."""
        if self.outputs.kind != "classes":
            return []
        return [min(self.truths.get(one.id) or self.outputs.given(one.answer)) for one in items]

    def applies(self, test: Test, item: Item) -> bool:
        """What can be told without the model, so that a replay meets the same texts."""
        spec = test.spec
        if spec.get("label") not in (None, *self.outputs.labels):
            return False
        if spec.get("nominated") and item.id in self.selecting:
            return False
        if spec.get("edit") == "remove_phrase":  # Also where the phrase causes an error.
            return tokenised(item.input[spec["side"]]).has(phrases_of(spec))
        if "form" in spec and not FORMS[spec["form"]].search(item.input[spec["side"]]):
            return False
        direction, truth = self.direction(test), self.truths.get(item.id)
        return not (direction and truth is not None and self.outputs.has_reached(truth, direction))

    def start(self, test: Test, item: Item, _: int) -> Attempt:
        outputs, direction, spec = self.outputs, self.direction(test), test.spec
        if direction and outputs.has_reached(outputs.given(item.answer), direction):
            return None
        if (after := self.edited(spec, item)) is None:
            return None
        if "control" in spec:
            control = self.edited(spec["control"], item)
        else:
            control = self.controls.of(item.input, after, self._seed(item))
        also = [self.edited(spec["also"], item)] if "also" in spec else []
        if control is None:
            return None
        answer, *others = yield [after, *also, control]
        moves = [outputs.moved(item.answer, one, direction) for one in (answer, *others)]
        if spec.get("should_change"):
            moves = [(not changed, -effect) for changed, effect in moves]
        (failed, effect), (control_failed, control_effect) = min(moves[:-1]), moves[-1]
        trial = Trial(failed, control_failed, effect, control_effect, sent=derive_seed(0, *after))
        trial.example = self.example(item, after, answer) if failed else None
        if (truth := self.truths.get(item.id)) is not None:
            trial.measures["mended"] = outputs.given(item.answer) != truth == outputs.given(answer)
        return trial

    def edited(self, spec: Spec, item: Item) -> Input | None:
        return edited(spec, item.input, self._seed(item), self.functions)

    def _seed(self, item: Item) -> int:
        """The same in every test, so that they share controls."""
        return derive_seed(self.seed, *item.input)

    def example(self, item: Item, after: Input, answer: Prediction) -> Example:
        """Of a long text, only the part round the change is kept."""
        old, new = " ‖ ".join(item.input), " ‖ ".join(after)
        head = max(0, common_start(old, new) - CONTEXT)
        tail = max(0, common_start(old[head:][::-1], new[head:][::-1]) - 2 * CONTEXT)
        texts = (
            f"{'…' if head else ''}{one[head : len(one) - tail][:LONGEST_EXCERPT]}"
            for one in (old, new)
        )
        return Example(*texts, *map(self.outputs.in_words, (item.answer, answer)))

    def check(self, runner: Runner, cues: Sequence[str] = ()) -> None:
        """Whether the model is repeatable, and reads its input, if only for one of `cues`."""
        tolerance = 1e-6 + ROUNDING * self.outputs.spread

        def same(one: Prediction, other: Prediction) -> bool:
            return np.allclose(one.log_odds, other.log_odds, rtol=1e-5, atol=tolerance)

        def unrelated(item: Item) -> Input:
            return (" ".join([*cues, UNRELATED]),) * len(item.input)

        def example(item: Item, sent: Input, answer: Prediction) -> Example:
            exact = self.outputs._replace(kind="score").in_words
            shown = self.example(item, sent, answer)
            return replace(shown, answer_before=exact(item.answer), answer_after=exact(answer))

        forgetful = replace(runner, asker=replace(runner.asker, key=None))
        check_model(forgetful, lambda item: item.input, unrelated, same, example, CHECKED)
