"""Texts as cases."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from attriscope.callbacks.explain import Explain, Prepared
from attriscope.datamodules.text.examples import TextExample
from attriscope.errors import InputError
from attriscope.lightning_modules.text.access import black_box, lacks_question, window_note, windows
from attriscope.lightning_modules.text.base import TextModule
from attriscope.lightning_modules.text.labels import choose_label
from attriscope.runs.samples import Record, Sample, SampleStore
from attriscope.settings.text_explaining import SegmentSettings
from attriscope.xai.plan import Plan
from attriscope.xai.score import MetricInfo
from attriscope.xai.text.case import TextCase
from attriscope.xai.text.segments import segments_at, split

NO_ANSWER = "the question has no answer"
MODEL_METRICS = {
    "probability": MetricInfo("Probability", "Of the explained class.", None, "mean"),
    "accuracy": MetricInfo(
        "Accuracy", "The share of labelled texts predicted right.", True, "mean"
    ),
}


class Skip(Exception):
    """A text is left out; the message is the reason by which such texts are counted."""


class ExplainTexts(Explain):
    def __init__(
        self,
        store: SampleStore,
        plan: Plan,
        segments: SegmentSettings,
        seed: int,
        classes: Mapping[str, int],
        by_word: bool = False,
    ) -> None:
        """`classes` gives the model's class for each label of the data that has one."""
        super().__init__(store, plan)
        self.segments, self.seed, self.classes, self.by_word = segments, seed, classes, by_word
        self.needs_gold = plan.needs("answers")

    def cases(self, module: Any, batch: list[TextExample], outputs: Any) -> Iterator[Prepared]:
        for example in batch:
            sample = Sample(example.id, example.group, details={"source": example.source})
            case = None
            try:
                case = self._case(sample, module, example)
            except Skip as reason:
                sample.skipped = str(reason)
            except InputError as error:
                sample.skipped = error.reason
            yield Prepared(sample, case, {})

    def _case(self, sample: Sample, module: TextModule, example: TextExample) -> TextCase:
        text, question = example.text, example.question
        spans = split(text, self.segments.unit)
        gold = segments_at(spans, example.answer_starts)
        windowed = window_note(module, text, question)
        if example.skipped or not spans:
            raise Skip(example.skipped or "the text is empty")
        if lacks_question(module, bool(question)):
            raise Skip("the model needs a question, and there is none")
        if self.needs_gold and not gold:
            raise Skip(NO_ANSWER)
        if self.needs_gold and windowed:
            raise Skip("the question and its text are longer than the model's limit")

        box = black_box(module, question)
        probabilities = box([text])[0]
        if not np.isfinite(probabilities).all():
            raise Skip("the model's output is not a finite number")
        label = choose_label(module.labels, self.segments.label, question, probabilities)
        if self.needs_gold and probabilities[label] <= 0.5:
            raise Skip("the model calls the question unanswerable")

        sample.details |= {
            "text": text,
            "question": question,
            "label": module.labels[label],
            "prediction": float(probabilities[label]),
            "predicted_label": module.labels[probabilities.argmax()],
            "true_label": example.label,
            "note": windowed,
            "spans": spans,
            "gold": gold,
            **{key: {} for key in ("scores", "unprobed", "words", "deletion", "failures")},
        }
        sample.records.append(
            Record("model", "probability", sample.details["prediction"], sample.details["note"])
        )
        truth = self.classes.get(example.label)
        if truth is not None and not self.needs_gold:  # QUACKIE keeps only the right predictions.
            sample.records.append(
                Record("model", "accuracy", float(probabilities.argmax() == truth))
            )

        inside = partial(windows, module, text, question, label)
        case = TextCase(text, question, spans, box, label, self.seed, inside, gold, example.id)
        case.zoomed, case.by_word = self.segments.zoom, self.by_word
        return case
