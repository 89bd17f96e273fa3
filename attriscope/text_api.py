"""Explaining one text from Python."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike, fspath
from typing import Any, NamedTuple

import numpy as np
import torch

from attriscope.datamodules.text.examples import MAX_CHARACTERS, original_offsets, plain_line_breaks
from attriscope.errors import InputError
from attriscope.lightning_modules.text.labels import choose_label
from attriscope.settings.text_explaining import Unit
from attriscope.xai.case import NoExplanation
from attriscope.xai.catalogue import Choice
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.models import BlackBox
from attriscope.xai.text.segments import SPLITTERS, split, splitter_note


class Segment(NamedTuple):
    text: str
    start: int  # Character offsets into the text as it was given.
    end: int
    score: float  # With a signed method, positive where it raises the explained probability.
    probed: bool  # If not, the method never tried it: its score of 0 says nothing.


@dataclass(frozen=True)
class TextExplanation:
    method: str
    label: str  # The explained class.
    probability: float
    segments: list[Segment]
    words: list[Segment]  # Those of the top segment, with `zoom`; else empty.
    calls: int  # Texts sent through the model.
    notes: list[str]  # The splitter, and whether the text was read in windows.

    @property
    def top(self) -> Segment:
        """The probed segment with the highest score."""
        return max(self.segments, key=lambda segment: (segment.probed, segment.score))


class _Model(NamedTuple):
    box: BlackBox
    labels: list[str]  # Empty where the classes have no names.
    windows: Callable[..., Any] | None = None
    notes: tuple[str, ...] = ()


def explain_text(
    model: Any,
    text: str,
    *,
    question: str = "",
    method: Choice = "gutek",
    unit: Unit = "sentence",
    label: str | int | None = None,
    zoom: bool = False,
    seed: int = 0,
) -> TextExplanation:
    """Score each segment of a text by its effect on one class's probability.

    Args:
        model: A function from a list of texts to probabilities `[n, classes]`, or `[n]` for
            class 1 of two; an object with `predict_proba`, such as a scikit-learn pipeline; or
            a checkpoint, a Hugging Face name or a model folder.
        text: The text to explain.
        question: The first text of a pair, for a model given by name. It is never altered.
        method: Any name that `evaluate --methods` takes, such as `gutek_100` or `adaptive`.
        unit: `word`, `sentence` or `paragraph`.
        label: The class, by name or index. By default the predicted one, or `answerable`.
        zoom: Also score the words of the top segment, for up to 63 short calls.
        seed: The seed of the method's random choices.
    """
    chosen = TEXT.find_method(method)
    if unit not in SPLITTERS:
        raise InputError(
            "unit", f"there is no unit {unit!r}", f"Choose from {', '.join(SPLITTERS)}"
        )
    if not isinstance(text, str):
        raise InputError("text", f"it is a {type(text).__name__}", "Give one string")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            "text", f"it has over {MAX_CHARACTERS:,} characters", "Explain it in parts"
        )
    given, text = text, plain_line_breaks(text)
    if not (spans := split(text, unit)):
        raise InputError("text", "it is empty", "Give some words")
    named = isinstance(model, str | PathLike)
    seen = _load(fspath(model), text, question) if named else _wrap(model, question)

    probabilities = seen.box([text])[0]
    labels = seen.labels or [str(index) for index in range(len(probabilities))]
    index = choose_label(labels, label, question, probabilities)
    windows = seen.windows and partial(seen.windows, index)
    try:
        case = TextCase(text, question, spans, seen.box, index, seed, windows, zoomed=zoom)
        found = case.explain(replace(chosen, zooms=True))
    except NoExplanation as reason:
        raise InputError(chosen.name, str(reason), "Choose another method, such as gutek") from None
    return TextExplanation(
        method=chosen.name,
        label=labels[index],
        probability=float(probabilities[index]),
        segments=_segments(given, found, set(found.unprobed)),
        words=_segments(given, found.words) if found.words else [],
        calls=int(found.measures["calls"].value or 0),
        notes=[splitter_note(unit), *seen.notes],
    )


def _segments(text: str, scored: Attribution, unprobed: Collection[int] = ()) -> list[Segment]:
    offsets = original_offsets(text)
    spans = [(offsets[start], offsets[end]) for start, end in scored.spans]
    return [
        Segment(text[start:end], start, end, float(score), index not in unprobed)
        for index, ((start, end), score) in enumerate(zip(spans, scored.scores, strict=True))
    ]


def _load(name: str, text: str, question: str) -> _Model:
    # Lightning and transformers take seconds to import, and a plain function needs neither.
    from attriscope.lightning_modules.text.access import (
        black_box,
        require_question,
        window_note,
        windows,
    )
    from attriscope.lightning_modules.text.loading import load_text_module
    from attriscope.settings.text_explaining import ClassifierSettings

    module = load_text_module(name, ClassifierSettings())
    require_question(module, name, bool(question))
    if torch.cuda.is_available():
        module.cuda()
    note = window_note(module, text, question)
    inside = partial(windows, module, text, question)
    return _Model(black_box(module, question), module.labels, inside, (note,) if note else ())


def _wrap(model: Any, question: str) -> _Model:
    predict = getattr(model, "predict_proba", model)
    if not callable(predict):
        raise InputError(
            "model",
            f"a {type(model).__name__} has no `predict_proba` and cannot be called",
            "Give a function from a list of texts to their probabilities",
        )
    if question:
        raise InputError(
            "question", "a function is given only the texts", "Let the function add the question"
        )
    box = BlackBox(
        lambda texts: _probabilities(predict(texts), len(texts)), lambda texts: [0] * len(texts)
    )
    return _Model(box, [str(name) for name in getattr(model, "classes_", [])])


def _probabilities(output: Any, count: int) -> np.ndarray:
    remedy = "Return one probability, or one row of probabilities, for each text"
    if isinstance(output, torch.Tensor):
        output = output.detach().cpu().double()
    try:
        values = np.asarray(output, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("model", "its output is not an array of numbers", remedy) from error
    if values.ndim not in (1, 2) or len(values) != count or not values.size:
        raise InputError("model", f"it gave shape {values.shape} for {count} texts", remedy)
    if not np.isfinite(values).all():
        raise InputError("model", "its output has NaN or infinite values", remedy)
    return np.stack([1 - values, values], axis=1) if values.ndim == 1 else values
