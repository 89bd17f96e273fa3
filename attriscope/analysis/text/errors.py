"""Where a text model is wrong: by class, and by the user's own columns."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from attriscope.analysis.formatting import printable
from attriscope.analysis.scores import Results
from attriscope.datamodules.text.examples import as_number
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.slices import Slice, quarters, slices
from attriscope.xai.audit.text.groups import copy_groups
from attriscope.xai.samples import TextSample

FEWEST_TEXTS = 5  # In a slice.
MEASURES = {"accuracy": "Accuracy", "f1": "F1", "error": "Error"}


class Labelled(NamedTuple):
    id: str
    truth: str
    answer: str
    confidence: float
    opening: str
    error: float


@dataclass
class Errors:
    measure: str  # The title of what the slices give.
    wrong: list[Labelled]  # The worst first.
    confusion: Counter[tuple[str, str]]  # By true class and answer.
    slices: list[list[str | float | None]] = field(default_factory=list)
    tests: list[Result] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def text_errors(results: Results) -> Errors | None:
    """None without labels."""
    measure = next((name for name in MEASURES if results.scores.has("model", name)), None)
    if measure is None:
        return None
    is_score, values = measure == "error", results.scores.values("model", measure)
    known = np.isfinite(values)
    samples = [one for one, kept in zip(results.run.samples, known, strict=True) if kept]
    errors = values[known] if is_score else 1 - values[known]
    texts = [*map(_labelled, samples, errors.tolist())]
    found = Errors(
        MEASURES[measure],
        sorted((one for one in texts if one.error), key=lambda one: (-one.error, -one.confidence)),
        Counter((one.truth, one.answer) for one in texts),
    )
    columns = {
        name: [
            cell or "(empty)"
            for cell in quarters([one.columns.get(name, "") for one in samples], as_number)
        ]
        for name in dict.fromkeys(name for one in samples for name in one.columns)
    }
    if not columns:
        return found
    groups = np.array(copy_groups([one.text for one in samples], [one.group for one in samples]))
    wrong = errors > (np.quantile(errors, 0.75) if is_score else 0)
    for one in slices(errors, groups, columns, FEWEST_TEXTS):
        value, low, high = one.error[:3]
        if not is_score:
            value, low, high = (None if end is None else 1 - end for end in (value, high, low))
        found.slices.append([one.column, one.value, len(one.inside), value, low, high])
        result = one.result(wrong, groups)
        outcome = "makes one of its largest quarter of errors" if is_score else result.test.outcome
        result.test = replace(result.test, outcome=outcome, of="texts", control="the other texts")
        found.tests.append(result)
        if one.status == "failed":
            found.findings.append(_finding(one, result, texts))
    return found


def _labelled(sample: TextSample, error: float) -> Labelled:
    truth, opening = sample.true_class or sample.true_label, printable(sample.text, 200)
    return Labelled(sample.id, truth, sample.predicted_label, max(sample.outputs), opening, error)


def _finding(weak: Slice, result: Result, texts: list[Labelled]) -> Finding:
    worst = texts[weak.inside[0]]
    return Finding.of(
        result,
        f"The model does worse where {weak.column} is “{weak.value}”.",
        harm="wrong",
        evidence=[
            "This was observed, and not tested by changing the texts.",
            f"For example, it answers {worst.answer} for “{printable(worst.opening, 80)}”, "
            f"whose label is {worst.truth}.",
        ],
        remedy="Check those texts' labels, and train on more like them.",
        samples=[texts[index].id for index in weak.inside],
        phrase=weak.value,
    )
