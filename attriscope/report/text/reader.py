"""What the page needs to show a text: its segments' scores by method, and its classes' colours."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from attriscope.analysis.scores import Results
from attriscope.report.browsing import Entry, Viewer, rounded
from attriscope.report.formatting import printable
from attriscope.report.text.shading import (
    class_colours,
    full_scale,
    prediction_text,
    scale_of,
    top_segment,
)
from attriscope.report.text.texts import is_error, worst_first
from attriscope.runs.samples import Sample

LONGEST_EXCERPT = 110


def viewer(results: Results) -> Viewer:
    classes: Counter[str] = Counter()
    for sample in results.run.samples:
        keys = ("label", "against")
        classes.update({name for key in keys if (name := sample.details.get(key))})
    best = results.best_methods()
    unit = results.config.get("segments", {}).get("unit", "segment")
    shared = {"colours": class_colours(classes), "best": best, "unit": unit}
    return Viewer("text", worst_first(results), partial(_entry, results, best), shared)


def _entry(results: Results, best: list[str], sample: Sample) -> Entry:
    if sample.skipped:
        return Entry(sample.skipped)
    details, private = sample.details, results.settings.private
    named = {"Predicted": details["predicted_label"], "Label": details["true_label"]}
    if details.get("output") == "score":
        named = {}
    if not private:
        named |= details.get("columns", {})
        named |= {"Group": sample.group} if details["question"] else {}
    facets = {name: [str(value)] for name, value in named.items() if value}
    if "predicted_labels" in details:
        facets["Predicted"], facets["Label"] = (
            details["predicted_labels"],
            details.get("true_labels") or [],
        )
    line = prediction_text(details)
    if details["true_label"]:
        line += f", labelled {printable(details['true_label'], 40)}"

    methods = {
        method: _explanation(details, method, method in results.manifest.signed)
        for method in results.manifest.methods
        if method in details["scores"] or method in details["failures"]
    }
    row = {key: details.get(key) for key in ("label", "against", "output")}
    if not private:
        row |= {"text": details["text"], "question": details["question"]}
        if best and (top := top_segment(details, best[0])) is not None:
            start, end = details["spans"][top]
            explanation = methods[best[0]]
            strength = (explanation["scores"][top] or 0.0) / explanation["full"]
            excerpt = printable(details["text"][start:end], LONGEST_EXCERPT)
            row["top"] = [excerpt, round(strength, 2), explanation["signed"]]
    shown = {"spans": _steps(details["spans"]), "gold": details["gold"], "methods": methods}
    return Entry(line, is_error(sample), facets, row, {**shown, "remark": details["note"]})


def _explanation(details: dict[str, Any], method: str, signed: bool) -> dict[str, Any]:
    if method in details["failures"]:
        return {"failure": details["failures"][method]}
    scores, scale = details["scores"][method], scale_of(details, method, signed)
    explanation = {
        "scores": rounded(scores),
        "unprobed": details["unprobed"].get(method, []),
        "signed": signed,
        "scale": scale,
        "full": full_scale(scores, scale),
        "remark": details.get("notes", {}).get(method, ""),
    }
    if words := details["words"].get(method):
        explanation["words"] = {
            "spans": _steps(words["spans"]),
            "scores": rounded(words["scores"]),
            "full": full_scale(words["scores"], scale),
        }
    return explanation


def _steps(spans: Sequence[Sequence[int]]) -> list[int]:
    """Each offset less the one before: small numbers, which pack well."""
    return np.diff(np.ravel(spans), prepend=0).tolist()
