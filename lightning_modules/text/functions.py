"""A function, or a scikit-learn model, as a black box."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from attriscope.errors import InputError
from attriscope.importing import code_digest
from attriscope.lightning_modules.text.labels import class_names
from attriscope.lightning_modules.text.model import Input, ModelError, TextModel
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.text.answers import ROUNDING, Answers, one_against_rest, sums_to_one

SHAPE_REMEDY = "Return one number, or one row of numbers, for each text"
CHARACTERS_AT_ONCE = 2_000_000  # A user's function seldom makes batches of its own.


class FunctionModel(TextModel):
    def __init__(self, model: Any, settings: ClassifierSettings, first: Sequence[Input]) -> None:
        """Its answers to the `first` inputs tell what its outputs are."""
        super().__init__()
        if settings.candidates:
            cause = "a function or a scikit-learn model has classes of its own"
            raise InputError("candidates", cause, "Give an NLI model, or leave them out")
        self.predict, self.outputs = _way_in(model, settings.outputs)
        self.takes_pairs = _required_arguments(self.predict) == 2
        self.scale = "score" if self.outputs == "scores" else "probability"
        self.code = code_digest(model) if callable(model) else None
        own = _own_classes(model)
        self.first = dict(zip(first, self._first_numbers(first), strict=True))

        values = np.array(list(self.first.values()))
        count = values.shape[1]
        # One number stands for the second of two classes, unless it is a regressor's.
        self.mirrored = count == 1 and (self.outputs != "scores" or bool(own))
        if count == 1 and not self.mirrored:
            self.kind = "score"
        elif count > 1 and (settings.outputs == "labels" or _is_multilabel(model)):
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
        self.answer(first)

    def answer(self, inputs: Sequence[Input]) -> Answers:
        new = [one for one in inputs if one not in self.first]
        rows = self.first | dict(zip(new, self._numbers(new), strict=True))
        if {len(row) for row in rows.values()} != {len(self.labels) - self.mirrored}:
            raise ModelError("model", "the number of its outputs changes", SHAPE_REMEDY)
        values = np.array([rows[one] for one in inputs])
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
                'Say what it gives: outputs="logits" or "scores" (--classifier.outputs)',
            )
        values = values.clip(0, 1)
        both = np.hstack([1 - values, values]) if self.mirrored else values
        return Answers.of_probabilities(both, self.kind)

    def lengths(self, inputs: Sequence[Input]) -> list[int]:
        """A word counts as a token."""
        return [sum(len(text.split()) for text in one) for one in inputs]

    def signature(self) -> object:
        return self.code, [[f"{value:.4g}" for value in row] for row in self.first.values()]

    def _are_independent(self, values: np.ndarray) -> bool:
        known = values[np.isfinite(values).all(1)]
        return self.outputs == "auto" and not sums_to_one(known).all()

    def _first_numbers(self, inputs: Sequence[Input]) -> list[np.ndarray]:
        try:
            return self._numbers(inputs)
        except InputError:
            raise
        except Exception as error:  # The user's code may raise anything.
            detail = str(error).strip().partition("\n")[0][:200]
            raise ModelError(
                "model",
                f"it fails on a list of texts ({type(error).__name__}: {detail})",
                "Give a model that takes raw texts, such as a pipeline with its vectoriser",
            ) from error

    def _numbers(self, inputs: Sequence[Input]) -> list[np.ndarray]:
        if {len(one) for one in inputs} - {1 + self.takes_pairs}:
            if self.takes_pairs:
                raise InputError("model", "it takes pairs of texts", "Give both texts")
            cause = "this function is given only the texts, and here they come in pairs"
            raise InputError("question", cause, "Let it take two lists: `f(firsts, seconds)`")
        longest = max((sum(map(len, one)) for one in inputs), default=0)
        size = max(1, CHARACTERS_AT_ONCE // (longest + 1))
        rows: list[np.ndarray] = []
        for start in range(0, len(inputs), size):
            batch = inputs[start : start + size]
            self.inputs_sent += len(batch)
            rows += list(_table(self.predict(*map(list, zip(*batch, strict=True))), len(batch)))
        return rows


def _way_in(model: Any, outputs: str) -> tuple[Callable[..., Any], str]:
    """What to call, and what that gives."""
    margins = getattr(model, "decision_function", None)
    if hasattr(model, "predict_proba") and (margins is None or outputs in ("auto", "labels")):
        return lambda texts: _one_column_a_label(model.predict_proba(texts), model), outputs
    if margins is not None:
        return margins, "logits" if outputs == "logits" else "scores"
    if hasattr(model, "predict") and not hasattr(model, "classes_") and not callable(model):
        return model.predict, "scores" if outputs == "auto" else outputs
    if not callable(model):
        raise InputError(
            "model",
            f"a {type(model).__name__} has no `predict_proba` or margins, and cannot be called",
            "Give a function from a list of texts to their probabilities",
        )
    return partial(model), outputs  # Bare, a torch module would become a part of ours.


def _one_column_a_label(output: Any, model: Any) -> Any:
    """scikit-learn gives a list of [n, 2] where it has a classifier for each label."""
    classes = getattr(model, "classes_", [])
    if isinstance(output, list) and len(classes) and np.ndim(classes[0]):
        return np.stack([one[:, -1] for one in output], axis=1)
    return output


def _is_multilabel(model: Any) -> bool:
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    return bool(getattr(last, "multilabel_", False))


def _own_classes(model: Any) -> list[str]:
    classes = getattr(model, "classes_", [])
    return [str(index if np.ndim(one) else one) for index, one in enumerate(classes)]


def _required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return 1
    by_place = (one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD)
    return sum(one.default is one.empty for one in by_place)


def _table(output: Any, count: int) -> np.ndarray:
    if isinstance(output, torch.Tensor):
        output = output.detach().cpu().double()
    try:
        values = np.array(output, dtype=float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModelError("model", "its output is not an array of numbers", SHAPE_REMEDY) from error
    if values.ndim not in (1, 2) or len(values) != count or not values.size:
        raise ModelError("model", f"it gave shape {values.shape} for {count} texts", SHAPE_REMEDY)
    return np.where(np.isfinite(values), values, np.nan).reshape(count, -1)
