"""A text model as the methods see it, for one text or for either side of a pair."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from attriscope.datamodules.text.examples import ANSWERABILITY, TextExample
from attriscope.errors import InputError
from attriscope.lightning_modules.text.labels import choose_label
from attriscope.lightning_modules.text.model import Input, TextModel, as_input
from attriscope.lightning_modules.text.retries import answer_with_retries
from attriscope.settings.text_explaining import SegmentSettings, Side
from attriscope.xai.text.case import TextCase
from attriscope.xai.text.models import BlackBox, Window
from attriscope.xai.text.segments import SEPARATOR, Span, covering, segments_at, split


def case_of(
    model: TextModel, example: TextExample, segments: SegmentSettings, seed: int
) -> TextCase:
    side = segments.side
    text, other = explained(example.text, example.question, side)
    spans = spans_of(example, segments)
    if not spans:
        raise InputError("text", "it is empty", "Give some words")
    if (segments.zoom_at or 0) >= len(spans):
        cause = f"the text has no segment {segments.zoom_at}"
        raise InputError("zoom_at", cause, "Count segments from 0")
    box = black_box(model, other, side)
    [log_odds] = box.answers([text]).log_odds
    if not np.isfinite(log_odds).all():
        raise InputError("model", model.no_answer, "Check the model")
    asks = model.kind == "classes" and (example.is_question or model.labels == ANSWERABILITY)
    label = choose_label(model.labels, segments.label, asks, log_odds)
    inside = partial(windows, model, text, other, label, side) if model.capabilities else None
    case = TextCase(text, other, spans, box, label, seed, inside, id=example.id)
    case.zoomed, case.zoom_at = segments.zoom or segments.zoom_at is not None, segments.zoom_at
    if side != "first":
        shift = len(text) - len(example.text)
        case.gold = segments_at(spans, [start + shift for start in example.answer_starts])
        case.rationale = [(start + shift, end + shift) for start, end in example.rationale]
    return case


def spans_of(example: TextExample, segments: SegmentSettings) -> list[Span]:
    """The segments of the explained text. The user's own lie in the second of a pair."""
    text = explained(example.text, example.question, segments.side)[0]
    how = segments.unit, segments.language, segments.splitter or "sentencex"
    if not example.spans or segments.side == "first":
        return split(text, *how)
    shift = len(text) - len(example.text)
    own = [Span(start + shift, end + shift) for start, end in covering(example.text, example.spans)]
    return [*split(text[:shift], *how), *own]


def explained(text: str, question: str, side: Side) -> tuple[str, str]:
    """The text that a method may alter, and the one that it may not."""
    if side != "second" and not question:
        raise InputError("side", "the text is not one of a pair", "Give both texts")
    if side == "both":
        return SEPARATOR.join(one.replace(SEPARATOR, " ") for one in (question, text)), ""
    return (question, text) if side == "first" else (text, question)


def model_input(text: str, other: str, side: Side) -> Input:
    """The reverse of `explained`."""
    if side == "both":
        first, _, second = text.partition(SEPARATOR)
        return first, second
    return (text, other) if side == "first" else as_input(text, other)


def black_box(model: TextModel, other: str, side: Side = "second") -> BlackBox:
    return BlackBox(
        lambda texts: answer_with_retries(model, [model_input(one, other, side) for one in texts]),
        lambda texts: model.lengths([model_input(text, other, side) for text in texts]),
        model.scale,
    )


def windows(
    model: TextModel, text: str, other: str, label: int, side: Side = "second"
) -> Iterator[Window]:
    given = model_input(text, other, side)
    places = {"first": [0], "second": [len(given) - 1], "both": [0, 1]}
    return model.windows(given, places[side], label)


def lacks_question(model: TextModel, has_question: bool) -> bool:
    return model.labels == ANSWERABILITY and not has_question


def require_suitable(model: TextModel, name: str, has_pairs: bool) -> None:
    if lacks_question(model, has_pairs):
        raise InputError(
            name,
            "this model judges whether a text answers a question, and there is no question",
            "Give a question with the text, or data that has questions",
        )
    if has_pairs and not model.takes_pairs:
        raise InputError(
            name, "this model takes single texts, and these are pairs", "Give one text"
        )
