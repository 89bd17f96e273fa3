"""A function, or a scikit-learn model, as a black box."""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import torch

from attriscope.errors import InputError
from attriscope.importing import code_digest
from attriscope.lightning_modules.text.estimators import entry_point, is_multilabel, own_classes
from attriscope.lightning_modules.text.labels import class_names
from attriscope.lightning_modules.text.model import Input, ModelError, TextModel
from attriscope.lightning_modules.text.named_answers import OTHER, Reply, named_answers
from attriscope.lightning_modules.text.retries import counting_errors, first_line, retried
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.text.answers import ROUNDING, Answers, one_against_rest, sums_to_one

SHAPE_REMEDY = "Return one number, one row of numbers or one answer's name for each text"
CHARACTERS_AT_ONCE = 2_000_000  # A user's function seldom makes batches of its own.
MOST_FAILURES = 4  # Of the first inputs, with no answer yet: the model does not work at all.
CHECKED_INPUTS = 8


class FunctionModel(TextModel):
    def __init__(
        self,
        model: Any,
        settings: ClassifierSettings,
        first: Sequence[Input],
        data_labels: Collection[str] = (),
    ) -> None:
        """Its replies to the `first` inputs tell what its outputs are."""
        super().__init__()
        self.predict, self.outputs = entry_point(model, settings.outputs)
        self.takes_pairs = _required_arguments(self.predict) == 2
        self.scale = "score" if self.outputs == "scores" else "probability"
        self.code = code_digest(model) if callable(model) else None
        self.first = self._first_replies(list(dict.fromkeys(first)))
        self._unused = dict(self.first)  # Each saves one later call.

        own, self.names, self.mirrored = own_classes(model), None, False
        if self.outputs == "auto":
            given = own or settings.candidates or settings.classes
            self.names = named_answers(list(self.first.values()), given, data_labels)
        if self.names:
            self.labels = class_names(self.names.labels, settings.classes if own else ())
            self.no_answer = "the model's answer is none of the named ones"
            self.notes = ["The model gives only its answer, so a score shows only what changes it."]
        elif settings.candidates:
            cause = "this model gives numbers for classes of its own"
            raise InputError("candidates", cause, "Give an NLI model, or leave them out")
        else:
            self._read_numbers(model, settings, own)
        answers = self._answers(list(self.first.values()))
        if self.names:
            self.names.unknown = 0  # They are counted when they are used.
        elif own and self.kind == "classes" and hasattr(model, "predict"):
            self._check_against(model.predict, own, answers.log_odds)

    def answer(self, inputs: Sequence[Input]) -> Answers:
        new = [one for one in dict.fromkeys(inputs) if one not in self._unused]
        replies = dict(zip(new, self._replies(new), strict=True))
        replies |= {one: self._unused.pop(one) for one in set(inputs) - replies.keys()}
        return self._answers([replies[one] for one in inputs])

    def lengths(self, inputs: Sequence[Input]) -> list[int]:
        """A word counts as a token."""
        return [sum(len(text.split()) for text in one) for one in inputs]

    def signature(self) -> object:
        """Its answers are not a part of it: a resumed run asks for every one of those again."""
        return self.code

    def usage_notes(self) -> list[str]:
        if not self.names or not self.names.unknown:
            return []
        counted = f"{self.names.unknown:,} of the model's {self.inputs_sent:,} replies were"
        if self.names.is_open:
            return [f"{counted} taken as “{OTHER}”. --classifier.classes names all its answers."]
        return [f"{counted} none of the named answers, and were not used."]

    def _read_numbers(self, model: Any, settings: ClassifierSettings, own: list[str]) -> None:
        """Set the kind and the names of the outputs."""
        rows = [one for one in self.first.values() if one is not None]
        count = np.size(rows[0])
        values = _table(rows, count)
        # One number stands for the second of two classes, unless it is a regressor's.
        self.mirrored = count == 1 and (self.outputs != "scores" or bool(own))
        if count == 1 and not self.mirrored:
            self.kind = "score"
        elif count > 1 and (settings.outputs == "labels" or is_multilabel(model)):
            self.kind = "labels"
        elif count > 1 and self._are_independent(values):
            self.kind = "labels"
            self.notes = ["The model's probabilities are read as those of independent labels."]
        count += self.mirrored
        if own and len(own) != count:
            cause = f"it gives {count} numbers for its {len(own)} classes"
            raise InputError("model", cause, "Give one that has a probability or margin for each")
        plain = ["score"] if self.kind == "score" else [str(index) for index in range(count)]
        self.labels = class_names(own or plain, settings.classes)

    def _answers(self, replies: Sequence[Reply]) -> Answers:
        if self.names:
            rows = [self.names.row(reply) for reply in replies]
            return Answers.of_probabilities(np.reshape(rows, (-1, len(self.labels))))
        values = _table(replies, len(self.labels) - self.mirrored)
        if self.outputs in ("scores", "logits"):
            if self.mirrored:
                values = np.hstack([-values, values])
            elif self.outputs == "logits" and self.kind == "classes":
                values = one_against_rest(torch.from_numpy(values)).numpy()
            return Answers.of_log_odds(values, self.scale)
        if (outside := values[(values < -ROUNDING) | (values > 1 + ROUNDING)]).size:
            raise ModelError(
                "model",
                f"it gave {outside[0]:.4g}, which is no probability",
                'Say what it gives: outputs="logits" or "scores" (--classifier.outputs). '
                "If it is the number of a class, name them all with --classifier.classes",
            )
        values = values.clip(0, 1)
        both = np.hstack([1 - values, values]) if self.mirrored else values
        return Answers.of_probabilities(both, self.kind)

    def _check_against(self, predict: Callable[..., Any], own: list[str], ours: np.ndarray) -> None:
        """The class that the model's own `predict` gives must be our best one."""

        def ask(inputs: Sequence[Input]) -> Any:
            self.inputs_sent += len(inputs)
            return predict(*map(list, zip(*inputs, strict=True)))

        inputs = list(self.first)[:CHECKED_INPUTS]
        for said, log_odds in zip(retried(ask, inputs), ours, strict=False):
            if str(said) in own and log_odds[own.index(str(said))] < log_odds.max() - 1e-6:
                raise ModelError(
                    "model",
                    f"its own `predict` gives {said}, where its probabilities or margins favour "
                    f"{own[log_odds.argmax()]}",
                    "Give the one that you deploy, as a function: `model.predict`, with its "
                    "classes named, or `model.predict_proba`",
                )

    def _are_independent(self, values: np.ndarray) -> bool:
        known = values[np.isfinite(values).all(1)]
        return self.outputs == "auto" and not sums_to_one(known).all()

    def _first_replies(self, inputs: Sequence[Input]) -> dict[Input, Reply]:
        replies: dict[Input, Reply] = {}
        errors = []

        def ask(some: Sequence[Input]) -> list[Reply]:
            with counting_errors(self):
                return self._replies(some)

        found = retried(ask, inputs, lambda reply: reply is not None)
        for given, reply in zip(inputs, found, strict=True):
            if isinstance(reply, Exception):
                errors.append(reply)
            elif reply is not None:
                replies[given] = reply
            if not replies and len(errors) >= MOST_FAILURES:
                break
        if replies:
            return replies
        if not errors:
            raise ModelError("model", "it returns None for each text", SHAPE_REMEDY)
        raise ModelError(
            "model",
            f"it fails on a list of texts ({first_line(errors[0])})",
            "Give a model that takes raw texts, such as a pipeline with its vectoriser",
        ) from errors[0]

    def _replies(self, inputs: Sequence[Input]) -> list[Reply]:
        if {len(one) for one in inputs} - {1 + self.takes_pairs}:
            if self.takes_pairs:
                raise InputError("model", "it takes pairs of texts", "Give both texts")
            cause = "this function is given only the texts, and here they come in pairs"
            raise InputError("question", cause, "Let it take two lists: `f(firsts, seconds)`")
        longest = max((sum(map(len, one)) for one in inputs), default=0)
        size = max(1, CHARACTERS_AT_ONCE // (longest + 1))
        replies: list[Reply] = []
        for start in range(0, len(inputs), size):
            batch = inputs[start : start + size]
            self.inputs_sent += len(batch)
            replies += _split(self.predict(*map(list, zip(*batch, strict=True))), len(batch))
        return replies


def _required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return 1
    by_place = (one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD)
    return sum(one.default is one.empty for one in by_place)


def _split(output: Any, count: int) -> list[Reply]:
    """What a model returned for so many texts, as a reply for each."""
    if isinstance(output, torch.Tensor):
        output = output.detach().cpu()
        output = output.double() if output.is_floating_point() else output
    items = output if isinstance(output, list | tuple) else np.asarray(output)
    shape = items.shape if isinstance(items, np.ndarray) else (len(items),)
    if shape[:1] != (count,):
        raise ModelError("model", f"it gave shape {shape} for {count} texts", SHAPE_REMEDY)
    return [one if one is None or isinstance(one, str) else _numbers(one) for one in items]


def _numbers(item: Any) -> np.ndarray:
    try:
        row = np.array(item)
        row = row if row.dtype.kind in "iu" else row.astype(float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModelError("model", "its output is not an array of numbers", SHAPE_REMEDY) from error
    if row.ndim > 1 or not row.size:
        raise ModelError("model", f"it gave shape {row.shape} for one text", SHAPE_REMEDY)
    return row.reshape(-1)


def _table(replies: Sequence[Reply], columns: int) -> np.ndarray:
    """[n, columns], with NaN for what is missing or infinite."""
    values = np.full((len(replies), columns), np.nan)
    for row, reply in zip(values, replies, strict=True):
        if isinstance(reply, str):
            raise ModelError("model", "it gave words where numbers were expected", SHAPE_REMEDY)
        if reply is None or not np.isfinite(reply).any():
            continue
        if len(reply) != columns:
            raise ModelError("model", "the number of its outputs changes", SHAPE_REMEDY)
        row[:] = np.where(np.isfinite(reply), reply, np.nan)
    return values
