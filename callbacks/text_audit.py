"""A text model as the audit's runner asks it, and the samples that an audit saves on its way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from attriscope.datamodules.text.examples import TextExample
from attriscope.errors import InputError
from attriscope.lightning_modules.text.access import lacks_question
from attriscope.lightning_modules.text.model import Input, TextModel, as_input
from attriscope.lightning_modules.text.prediction import Predictor
from attriscope.lightning_modules.text.truth import true_labels
from attriscope.runs.samples import SampleStore
from attriscope.xai.audit.asking import Asker
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Item
from attriscope.xai.audit.text.edits import Functions
from attriscope.xai.audit.text.groups import copy_groups
from attriscope.xai.audit.text.outputs import Outputs, Prediction
from attriscope.xai.audit.text.trials import TextTrials
from attriscope.xai.case import SkipSample
from attriscope.xai.plan import Plan
from attriscope.xai.text.answers import Answers
from attriscope.xai.text.models import Window

AT_ONCE = 128  # Texts that are predicted, and then saved.


def empty_runner(model: TextModel, make: Callable[..., Runner]) -> Runner:
    """It has no texts until `load_texts`."""

    def predictions(inputs: list[Input]) -> list[Prediction | None]:
        rows = map(Prediction, *model.answer(inputs))
        return [one if np.isfinite(one.log_odds).all() else None for one in rows]

    return make([], None, Asker(predictions, key=tuple, meter=lambda: model.inputs_sent))


def load_texts(
    runner: Runner,
    model: TextModel,
    examples: Sequence[TextExample],
    classes: Mapping[str, int],
    functions: Functions,
    side: int = -1,
) -> TextTrials:
    """Give the runner the texts that the model answers, and the way to try a test on them."""
    inputs = [as_input(one.text, one.question) for one in examples]
    groups = copy_groups([one[side] for one in inputs], [one.group for one in examples])
    items = map(Item, [one.id for one in examples], groups, inputs, runner.ask(inputs))
    runner.items = [one for one in items if one.answer is not None]
    truths = {
        one.id: {classes[name] for name in names}
        for one in examples
        if (names := true_labels(one)) is not None and classes and model.kind != "score"
    }
    outputs = Outputs(model.kind, model.labels)
    trials = TextTrials(runner.items, outputs, truths, functions, runner.seed)
    runner.start, runner.applies = trials.start, trials.applies
    return trials


@dataclass
class AuditSamples:
    """Predictions and explanations go through the runner, so that they count, and are retried."""

    runner: Runner
    model: TextModel
    store: SampleStore
    predictor: Predictor

    def predict(self, examples: Sequence[TextExample]) -> list[TextExample]:
        """Save a sample for each text that has none. Gives those that the model answers."""
        runner, saved = self.runner, {one.id for one in self.store.readable()}
        runner.processes.gather(None)  # No process writes a sample before all have read them.
        to_do = [one for one in examples if one.id not in saved]
        for start in range(0, len(to_do), AT_ONCE):
            some = to_do[start : start + AT_ONCE]
            usable = (
                one
                for one in some
                if not one.skipped and not lacks_question(self.model, bool(one.question))
            )
            runner.ask([as_input(one.text, one.question) for one in usable])
            self._save(some, None, self.model.inputs_sent + runner.room() / runner.processes.size)
        answered = []
        for one in examples:
            if not (sample := self.store.read(one.id)).skipped:
                answer = Prediction(np.array(sample.outputs), np.array(sample.log_odds))
                runner.asker.remember(as_input(one.text, one.question), answer)
                answered.append(one)
        return answered

    def explain(self, examples: Sequence[TextExample], plan: Plan, allowance: float) -> None:
        """As many as `allowance` inputs will explain."""
        samples = [self.store.read(one.id) for one in examples]
        done = {one.id for one in samples if one.scores or one.failures}
        to_do = [one for one in examples if one.id not in done]
        size = self.runner.processes.size
        self.runner.processes.gather(None)
        stop_at = self.model.inputs_sent + allowance / size
        for start in range(0, len(to_do), 8 * size):
            self._save(to_do[start : start + 8 * size], plan, stop_at)

    def _save(self, examples: Sequence[TextExample], plan: Plan | None, stop_at: float) -> None:
        rank, size, _ = self.runner.processes
        self.runner.asker.begin(spare=(stop_at - self.model.inputs_sent) / 2)
        asked = cast(TextModel, _Asked(self.model, self.runner.asker, stop_at))
        for example in examples[rank::size]:
            sample, case = self.predictor(asked, example)
            if plan and case:
                try:
                    plan.run(case, sample)
                except (SkipSample, _OutOfBudget) as reason:  # Its prediction still stands.
                    left = (one.name for one in plan.methods if one.name not in sample.scores)
                    sample.failures |= dict.fromkeys(left, getattr(reason, "cause", str(reason)))
            self.store.write(sample)
        self.runner.count()
        self.runner.after_step(self.runner.audit)


class _OutOfBudget(InputError):
    pass


@dataclass
class _Asked:
    """The model behind the runner's cache and retries, until it has had `stop_at` inputs."""

    model: TextModel
    asker: Asker
    stop_at: float

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def answer(self, inputs: Sequence[Input]) -> Answers:
        self._afford(self.asker.unknown(list(inputs)))
        missing = Prediction(*np.full((2, len(self.model.labels)), np.nan))
        # Methods may delete every word, and it is no fault to have no answer then.
        blank = {one for one in inputs if not all(map(str.strip, one))}
        known = {one: Prediction(*np.concatenate(self.model.answer([one]))) for one in blank}
        asked = [one for one in inputs if one not in blank]
        known.update(zip(asked, self.asker(asked), strict=True))
        rows = [known[one] or missing for one in inputs]
        return Answers(*map(np.array, zip(*rows, strict=True)))

    def windows(self, *place: Any) -> Iterator[Window]:
        def passing(function: Callable[..., Any], *given: Any, **named: Any) -> Any:
            self._afford(max(len(one) for one in [*given, *named.values()] if one is not None))
            return function(*given, **named)

        for one in self.model.windows(*place):
            log_odds = one.log_odds and partial(passing, one.log_odds)
            yield one._replace(forward=partial(passing, one.forward), log_odds=log_odds)

    def _afford(self, inputs: int) -> None:
        if inputs and self.model.inputs_sent + inputs > self.stop_at:
            raise _OutOfBudget("--budget", "the budget ran out", "Raise it")
