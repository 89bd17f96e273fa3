"""Explanations that also keep each word's score, for the methods that score words."""

from dataclasses import replace

from attriscope.callbacks.text.explanations import TextExplanations
from attriscope.runs.samples import Sample
from attriscope.xai.text.explainer import Explainer
from attriscope.xai.text.methods.registry import Method
from attriscope.xai.text.segments import split


class WordExplanations(TextExplanations):
    def _add(self, sample: Sample, explainer: Explainer, method: Method, gold: list[int]) -> None:
        super()._add(sample, explainer, method, gold)
        if method.pooling:
            # The copy shares the explainer's results, so the method does not run again.
            by_word = replace(explainer, spans=split(explainer.text, "word"))
            scores = by_word.explain(method).scores.tolist()
            sample.details["words"][method.name] = {"spans": by_word.spans, "scores": scores}
