"""Explaining texts from Python."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import nan
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
import torch

from attriscope.datamodules.text.examples import (
    MAX_CHARACTERS,
    ReadContext,
    TextExample,
    original_offsets,
    plain_line_breaks,
)
from attriscope.errors import InputError
from attriscope.lightning_modules.text.access import case_of, explained, require_suitable
from attriscope.lightning_modules.text.loading import FIRST_TEXTS, open_model
from attriscope.lightning_modules.text.model import TextModel, as_input
from attriscope.lightning_modules.text.retries import first_line
from attriscope.settings.text_data import CorpusSettings
from attriscope.settings.text_explaining import (
    ClassifierSettings,
    Outputs,
    SegmentSettings,
    Side,
    Splitter,
    Unit,
)
from attriscope.xai.case import NoExplanation, SkipSample
from attriscope.xai.catalogue import Choice
from attriscope.xai.declarations import Method
from attriscope.xai.text.case import Attribution
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.methods.auto import chosen_for
from attriscope.xai.text.segments import Span, covering, split, splitter_note

if TYPE_CHECKING:
    from pandas import DataFrame


class Segment(NamedTuple):
    text: str
    start: int  # Character offsets into the text as it was given.
    end: int
    score: float  # With a signed method, positive where it raises the explained output.
    probed: bool  # If not, the method never tried it: its score of 0 says nothing.


@dataclass(frozen=True)
class TextExplanation:
    method: str  # For `auto`, the one that it chose.
    label: str  # The explained class, or the name of a score.
    probability: float  # NaN for a model that gives scores.
    segments: list[Segment]
    words: list[Segment]  # All of them with `presence`; with `zoom`, those of one segment.
    calls: int  # Texts sent through the model.
    notes: list[str]  # The splitter, any windows, and any doubt about the scores.
    prediction: float = nan  # The explained output on the model's own scale.
    scale: str = ""  # Of the segments' scores: probability, log-odds, score, or none.
    phrases: list[Segment] = field(default_factory=list)  # With `presence`.

    @property
    def top(self) -> Segment:
        """The probed segment with the highest score."""
        return max(self.segments, key=lambda segment: (segment.probed, segment.score))

    def to_dataframe(self) -> "DataFrame":
        from attriscope.report.notebook import text_frame

        return text_frame(self)

    def _repr_html_(self) -> str:
        from attriscope.report.notebook import text_html

        return text_html(self)


@overload
def explain_text(model: Any, text: str, **options: Any) -> TextExplanation: ...  # type: ignore[overload-overlap]
@overload
def explain_text(model: Any, text: Iterable[Any], **options: Any) -> list[TextExplanation]: ...
def explain_text(  # type: ignore[misc]
    model: Any,
    text: Any,
    *,
    tokenizer: Any = None,
    question: str = "",
    side: Side = "second",
    method: Choice = "auto",
    unit: Unit = "sentence",
    language: str = "en",
    splitter: Splitter = "sentencex",
    spans: Sequence[tuple[int, int]] = (),
    label: str | int | None = None,
    outputs: Outputs = "auto",
    candidates: Sequence[str] = (),
    prompt: str | None = None,
    zoom: bool = False,
    zoom_at: int | None = None,
    seed: int = 0,
) -> TextExplanation | list[TextExplanation]:
    """Score each segment of a text by its effect on one of a model's outputs.

    Args:
        model: A transformers model with its `tokenizer`, or a pipeline; a checkpoint, a Hugging
            Face name or a model folder; a scikit-learn pipeline; or a function from a list of
            texts to probabilities `[n, classes]`, or `[n]` for class 1 of two, or to the name of
            each one's answer.
        text: The text to explain. A list of texts or of pairs, a DataFrame or a `Dataset` gives
            a list of explanations.
        tokenizer: That of a transformers model.
        question: The first text of a pair. A function then takes two lists.
        side: Which text of a pair to explain: `first`, `second` or `both`. With both, offsets
            count through the first, one more character, and the second.
        method: Any name that `evaluate --methods` takes, such as `gutek_100`, or a function.
            `auto` is `presence` where the network allows it, and else `surrogate`.
        unit: `word`, `phrase`, `sentence` or `paragraph`.
        language: The code of the text's language, for its abbreviations.
        splitter: What finds sentences: `sentencex`, or `punkt` as in the GUTEK paper.
        spans: Your own segments of `text`, as character offsets.
        label: The class, by name or index. By default the predicted one, or `answerable`.
        outputs: What the model gives, if not what it says or probabilities: `logits` of
            classes, independent `labels`, or `scores` such as stars or margins.
        candidates: Labels for zero-shot classification by an NLI model; the answers to a
            `prompt`; or the names that a function returns.
        prompt: What a language model is asked, with `{}` for the text.
        zoom: Also score the words of the key segment, for up to 63 short calls.
        zoom_at: Zoom into the segment of this index instead.
        seed: The seed of the method's random choices.
    """
    chosen = replace(TEXT.find_method(method), zooms=True)
    wanted = None if label is None else str(label)
    segments = SegmentSettings(
        unit, language, splitter, side, zoom=zoom, zoom_at=zoom_at, label=wanted
    )
    names = candidates.split(",") if isinstance(candidates, str) else candidates
    answers = [name.strip() for name in names]
    settings = ClassifierSettings(outputs=outputs, candidates=answers, prompt=prompt)
    examples = _examples(text, question, spans)
    with torch.inference_mode(False):
        opened = _open(model if tokenizer is None else (model, tokenizer), settings, examples)
        found = [_explain_or_refuse(opened, one, chosen, segments, seed) for one in examples]
    return found[0] if isinstance(text, str) else found


def _examples(given: Any, question: str, spans: Sequence[tuple[int, int]]) -> list[TextExample]:
    if isinstance(given, bytes | PathLike) or not hasattr(given, "__len__"):
        raise InputError("text", f"it is a {type(given).__name__}", "Give a string, or a list")
    if len(spans) and not isinstance(given, str):
        raise InputError("spans", "they belong to one text, and there are several", "Give one")
    texts = [given] if isinstance(given, str) else given
    if isinstance(texts, list | tuple) and texts and all(isinstance(one, str) for one in texts):
        # As they are, so that offsets fit them.
        names = ["text"] if isinstance(given, str) else [f"text {at}" for at in range(len(texts))]
        own = [(int(start), int(end)) for start, end in spans]
        examples = [
            TextExample(name, "", one, spans=own) for name, one in zip(names, texts, strict=True)
        ]
    else:
        from attriscope.datamodules.text.sources import read_memory

        examples = list(read_memory(given, ReadContext(CorpusSettings(), as_written=True)))
    if not examples:
        raise InputError("text", "it holds no texts", "Give at least one")
    for one in examples:
        if len(one.text) > MAX_CHARACTERS:
            cause = f"it has over {MAX_CHARACTERS:,} characters"
            raise InputError(one.id, cause, "Explain it in parts")
        if not plain_line_breaks(one.text).strip():
            raise InputError(one.id, one.skipped or "it is empty", "Give some words")
    if question:
        return [one._replace(question=question, is_question=True) for one in examples]
    return examples


def _open(model: Any, settings: ClassifierSettings, examples: list[TextExample]) -> TextModel:
    first = [
        as_input(plain_line_breaks(one.text), plain_line_breaks(one.question))
        for one in examples[:FIRST_TEXTS]
    ]
    opened = open_model(model, settings, lambda: first)
    is_ours = isinstance(model, str | PathLike)
    if is_ours and isinstance(opened, torch.nn.Module) and torch.cuda.is_available():
        opened.cuda()
    return opened


def _explain_or_refuse(
    model: TextModel, given: TextExample, method: Method, segments: SegmentSettings, seed: int
) -> TextExplanation:
    try:
        return _explain(model, given, method, segments, seed)
    except SkipSample as reason:
        detail = f" ({first_line(reason.__cause__)})" if reason.__cause__ else ""
        remedy = "Check the model on parts of this text. `evaluate` skips such texts, and goes on"
        raise InputError(given.id, f"{reason}{detail}", remedy) from reason.__cause__


def _explain(
    model: TextModel, given: TextExample, method: Method, segments: SegmentSettings, seed: int
) -> TextExplanation:
    require_suitable(model, "model", bool(given.question))
    covering(given.text, given.spans)  # Refused in the user's own offsets, before they move.
    own = np.searchsorted(original_offsets(given.text), given.spans).tolist() if given.spans else []
    example = given._replace(
        text=plain_line_breaks(given.text),
        question=plain_line_breaks(given.question),
        spans=[(start, end) for start, end in own if start < end],
    )
    case = case_of(model, example, segments, seed)
    try:
        if method.name == "auto":
            method = replace(chosen_for(case), zooms=True)
        found = case.explain(method)
    except NoExplanation as reason:
        raise InputError(
            method.name, str(reason), "Choose another method, such as surrogate"
        ) from None

    text = explained(given.text, given.question, segments.side)[0]
    offsets = original_offsets(text)
    phrases = None
    if found.words and found.words.spans == case.words and not case.zoomed:
        cuts = split(case.text, "phrase", segments.language, segments.splitter or "sentencex")
        phrases = Attribution(found.words.pooled(cuts, "sum"), cuts)
    prediction = float(case.box([case.text])[0, case.label])
    cut_by = splitter_note(segments.unit, segments.splitter or "sentencex")
    notes = [
        "The segments are your spans, and what they leave out." if own else cut_by,
        *model.notes,
        *model.usage_notes(),
        found.note,
        model.window_note(as_input(example.text, example.question)),
    ]
    return TextExplanation(
        method=method.name,
        label=model.labels[case.label],
        probability=prediction if model.scale == "probability" else nan,
        segments=_segments(text, offsets, found, set(found.unprobed)),
        words=_segments(text, offsets, found.words),
        calls=int(found.measures["calls"].value or 0),
        notes=[note for note in notes if note],
        prediction=prediction,
        scale=found.scale,
        phrases=_segments(text, offsets, phrases),
    )


def _segments(
    text: str, offsets: list[int], scored: Attribution | None, unprobed: Collection[int] = ()
) -> list[Segment]:
    if scored is None:
        return []
    spans = [Span(offsets[start], offsets[end]) for start, end in scored.spans]
    return [
        Segment(span.of(text), *span, float(score), index not in unprobed)
        for index, (span, score) in enumerate(zip(spans, scored.scores, strict=True))
    ]
