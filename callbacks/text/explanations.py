"""The callback that explains each text and scores the explanations."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from attriscope.callbacks.sample_writer import Explained, SampleWriter
from attriscope.callbacks.text.access import black_box, lacks_question, window_note, windows
from attriscope.callbacks.text.choices import choose_label
from attriscope.datamodules.text.examples import TextExample
from attriscope.errors import InputError
from attriscope.lightning_modules.text.base import TextModule
from attriscope.runs.samples import Record, Sample, SampleStore
from attriscope.settings.text_explaining import SegmentSettings
from attriscope.xai.score import MetricInfo
from attriscope.xai.text.case import NoExplanation
from attriscope.xai.text.explainer import Explainer
from attriscope.xai.text.methods.registry import Method
from attriscope.xai.text.metrics.registry import GOLD_METRICS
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


class TextExplanations(SampleWriter):
    def __init__(
        self,
        store: SampleStore,
        methods: Sequence[Method],
        metrics: Sequence[str],
        segments: SegmentSettings,
        seed: int,
        classes: Mapping[str, int],
    ) -> None:
        """`classes` gives the model's class for each label of the data that has one."""
        super().__init__(store)
        self.classes = classes
        self.methods, self.metrics, self.segments, self.seed = methods, metrics, segments, seed
        self.needs_gold = any(metric in GOLD_METRICS for metric in metrics)

    def explain(self, module: Any, batch: list[TextExample], outputs: Any) -> Iterator[Explained]:
        for example in batch:
            sample = Sample(example.id, example.group, details={"source": example.source})
            try:
                self._fill(sample, module, example)
            except Skip as reason:
                sample.skipped = str(reason)
            except InputError as error:
                sample.skipped = error.reason
            yield sample, {}

    def _fill(self, sample: Sample, module: TextModule, example: TextExample) -> None:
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
        explainer = Explainer(text, question, spans, box, label, self.seed, inside)
        for method in self.methods:
            try:
                self._add(sample, explainer, method, gold)
            except NoExplanation as reason:
                sample.details["failures"][method.name] = str(reason)
                sample.records += [
                    Record(method.name, one, None, str(reason)) for one in self.metrics
                ]

    def _add(self, sample: Sample, explainer: Explainer, method: Method, gold: list[int]) -> None:
        name, details = method.name, sample.details
        found = explainer.explain(method, self.segments.zoom and method.zooms)
        details["scores"][name] = found.scores.tolist()
        details["unprobed"][name] = found.unprobed
        if found.words is not None:
            details["words"][name] = {
                "spans": found.words.spans,
                "scores": found.words.scores.tolist(),
            }
        if "deletion" in self.metrics and len(found.scores) > 1:
            details["deletion"][name] = explainer.deletion_curve(found.scores).tolist()
        sample.seconds[name] = found.seconds
        sample.records += [
            *(
                Record.of(name, one, explainer.score(one, found.scores, gold))
                for one in self.metrics
            ),
            Record(name, "calls", found.calls),
            Record(name, "tokens", found.tokens),
        ]
