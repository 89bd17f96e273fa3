"""What the page needs to show a text: its segments' scores by method, and its classes' colours."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from attriscope.analysis.formatting import printable
from attriscope.analysis.scores import Results
from attriscope.analysis.text.texts import prediction_text, worst_first
from attriscope.report.browsing import Entry, Viewer, rounded
from attriscope.report.evidence import marked
from attriscope.report.text.shading import (
    class_colours,
    full_scale,
    scale_of,
    top_segment,
)
from attriscope.xai.audit.test import Example, Test
from attriscope.xai.samples import TextSample

LONGEST_EXCERPT = 110


def viewer(results: Results) -> Viewer:
    classes: Counter[str] = Counter()
    for sample in results.run.samples:
        classes.update({sample.label, sample.against} - {""})
    best = results.best_methods()
    unit = results.config.get("segments", {}).get("unit", "segment")
    shared = {"colours": class_colours(classes), "best": best, "unit": unit}
    return Viewer("text", worst_first(results), partial(_entry, results, best), shared, _change)


def _change(sample: TextSample, test: Test, example: Example) -> dict[str, Any]:
    return dict(zip(("before", "after"), marked(example), strict=True))


def _entry(results: Results, best: list[str], sample: TextSample) -> Entry:
    if sample.skipped:
        return Entry(sample.skipped)
    named = {"Predicted": sample.predicted_label, "Label": sample.true_label}
    if sample.output == "score":
        named = {}
    named |= sample.columns
    named |= {"Group": sample.group} if sample.question else {}
    facets = {name: [str(value)] for name, value in named.items() if value}
    if sample.predicted_labels is not None:
        facets["Predicted"], facets["Label"] = (
            sample.predicted_labels,
            sample.true_labels or [],
        )
    line = prediction_text(sample)
    if sample.true_label:
        line += f", labelled {printable(sample.true_label, 40)}"

    methods = {
        method: _explanation(sample, method, method in results.manifest.signed)
        for method in results.manifest.methods
        if method in sample.scores or method in sample.failures
    }
    row: dict[str, Any] = {
        "label": sample.label,
        "against": sample.against,
        "output": sample.output,
    }
    row |= {"text": sample.text, "question": sample.question}
    if best and (top := top_segment(sample, best[0])) is not None:
        start, end = sample.spans[top]
        explanation = methods[best[0]]
        strength = (explanation["scores"][top] or 0.0) / explanation["full"]
        excerpt = printable(sample.text[start:end], LONGEST_EXCERPT)
        row["top"] = [excerpt, round(strength, 2), explanation["signed"]]
    shown = {"spans": _steps(sample.spans), "gold": sample.gold, "methods": methods}
    return Entry(line, sample.has_wrong_label(), facets, row, {**shown, "remark": sample.note})


def _explanation(sample: TextSample, method: str, signed: bool) -> dict[str, Any]:
    if method in sample.failures:
        return {"failure": sample.failures[method]}
    scores, scale = sample.scores[method], scale_of(sample, method, signed)
    explanation = {
        "scores": rounded(scores),
        "unprobed": sample.unprobed.get(method, []),
        "signed": signed,
        "scale": scale,
        "full": full_scale(scores, scale),
        "remark": sample.notes.get(method, ""),
    }
    if words := sample.words.get(method):
        explanation["words"] = {
            "spans": _steps(words["spans"]),
            "scores": rounded(words["scores"]),
            "full": full_scale(words["scores"], scale),
        }
    return explanation


def _steps(spans: Sequence[Sequence[int]]) -> list[int]:
    """Each offset less the one before: small numbers, which pack well."""
    return np.diff(np.ravel(spans), prepend=0).tolist()
