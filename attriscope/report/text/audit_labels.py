"""Where a text model is right and wrong: by class, and by the user's own columns."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from scipy import special

from attriscope.analysis.scores import Results
from attriscope.datamodules.text.examples import as_number
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Finding, Section, Table, figure
from attriscope.report.formatting import counted, printable
from attriscope.xai.samples import TextSample
from attriscope.xai.statistics import Estimate, group_interval

MOST_DRAWN = 12  # Classes.
MOST_CLASSES = 100
MOST_ERRORS = 200
MOST_VALUES = 20  # Of one column.
FEWEST_TEXTS = 5  # In a slice.
FALSE_ALARMS = 0.05
DRAWS = 10_000
# A record of the model's, how it is told, and whether more is better.
MEASURES = {"accuracy": ("Accuracy", 1), "f1": ("F1", 1), "error": ("Error", -1)}


class _Judged(NamedTuple):
    id: str
    group: str
    value: float  # Of the run's measure.
    truth: str
    answer: str
    confidence: float
    opening: str
    columns: dict[str, str]


class _Slice(NamedTuple):
    column: str
    value: str
    inside: np.ndarray
    estimate: Estimate


def analyse(results: Results) -> Analysis:
    measure = next((name for name in MEASURES if results.scores.has("model", name)), None)
    if measure is None or results.config.get("experiment") != "audit":
        return Analysis()
    judged = [
        _judged(sample, record.value)
        for sample in results.run.samples
        for record in sample.records
        if record[:2] == ("model", measure) and record.value is not None
    ]
    blocks = _confusion(judged) if results.manifest.facts["model/outputs"] == "classes" else []
    slices = _slices(judged)
    blocks += [_slice_table(slices, measure)] if slices else []
    return Analysis(
        sections=[Section("Where it is wrong", blocks + _errors(judged, measure), chapter="model")],
        findings=_weak_slices(judged, slices, measure),
    )


def _judged(sample: TextSample, value: float) -> _Judged:
    truth = sample.true_class or sample.true_label or ""
    answer = sample.predicted_label or ""
    opening, confidence = printable(sample.text, 200), max(sample.outputs)
    return _Judged(
        sample.id, sample.group, value, truth, answer, confidence, opening, sample.columns
    )


def _confusion(judged: list[_Judged]) -> list[Block]:
    pairs = Counter((one.truth, one.answer) for one in judged)
    names = sorted({name for pair in pairs for name in pair})
    if len(names) > MOST_CLASSES:
        return [f"With {len(names):,} classes there is no confusion matrix; see texts.csv."]
    counts = np.array([[pairs[truth, answer] for answer in names] for truth in names])
    rows: list[list[Cell]] = [
        [name, *row] for name, row in zip(names, counts.tolist(), strict=True)
    ]
    caption = "Texts by their true class (rows) and the model's answer (columns)."
    table = Table("confusion", caption, ["True class", *names], rows, in_terminal=len(names) <= 6)
    if len(names) > MOST_DRAWN:
        return [table]

    @figure("confusion", caption, height=min(3.4, 1.3 + 0.35 * len(names)))
    def matrix(canvas: Canvas) -> None:
        axes, shares = canvas.subplots(), counts / counts.sum(1, keepdims=True).clip(1)
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=ink, size=7)
        short = [printable(name, 12) for name in names]
        axes.set_xticks(range(len(names)), short, rotation=45 * (len(names) > 2), parse_math=False)
        axes.set_yticks(range(len(names)), short, parse_math=False)
        axes.set(xlabel="Answer", ylabel="True class")
        axes.grid(False)
        canvas.colorbar(image, label="Share of the true class")

    table.folded = True
    return [matrix, table]


def _errors(judged: list[_Judged], measure: str) -> list[Block]:
    sign = MEASURES[measure][1]
    wrong = [one for one in judged if one.value != (1 if sign > 0 else 0)]
    wrong.sort(key=lambda one: (sign * one.value, -one.confidence))
    rows: list[list[Cell]] = [
        [one.id, one.truth, one.answer, one.confidence, one.opening] for one in wrong[:MOST_ERRORS]
    ]
    caption = (
        f"The worst {len(rows):,} of {counted(len(wrong), 'error')}. texts.csv has every text."
    )
    columns = ["Sample", "Truth", "Answer", "Output", "Text"]
    return [Table("errors", caption, columns, rows, folded=True)] if rows else []


def _slices(judged: list[_Judged]) -> list[_Slice]:
    values, groups = (
        np.array([one.value for one in judged]),
        np.array([one.group for one in judged]),
    )
    slices = []
    for column in dict.fromkeys(name for one in judged for name in one.columns):
        members = defaultdict(list)
        for index, cell in enumerate(_binned([one.columns.get(column, "") for one in judged])):
            members[cell or "(empty)"].append(index)
        largest = sorted(members, key=lambda cell: -len(members[cell]))[:MOST_VALUES]
        for cell in largest:
            if FEWEST_TEXTS <= len(inside := np.array(members[cell])) < len(judged):
                estimate = group_interval(values[inside], groups[inside])
                slices.append(_Slice(column, cell, inside, estimate))
    return slices


def _binned(cells: list[str]) -> list[str]:
    """A column of many numbers is cut into quarters."""
    numbers = {cell: as_number(cell) for cell in cells if cell}
    known = [number for cell in cells if (number := numbers.get(cell)) is not None]
    if len(numbers) <= MOST_VALUES or None in numbers.values():
        return cells
    edges = np.quantile(known, [0, 0.25, 0.5, 0.75, 1])
    names = [f"{edges[quarter]:g} to {edges[quarter + 1]:g}" for quarter in range(4)]
    return [
        cell and names[int(np.searchsorted(edges[1:-1], float(numbers[cell] or 0)))]
        for cell in cells
    ]


def _slice_table(slices: list[_Slice], measure: str) -> Table:
    title = MEASURES[measure][0]
    return Table(
        "slices",
        f"{title} by your own columns, for values that {FEWEST_TEXTS} texts or more share.",
        ["Column", "Value", "Texts", title, "Low", "High"],
        [[one.column, one.value, len(one.inside), *one.estimate[:3]] for one in slices],
    )


def _weak_slices(judged: list[_Judged], slices: list[_Slice], measure: str) -> list[Finding]:
    """Those worse than the other texts by more than chance allows among so many slices."""
    (title, sign), values = MEASURES[measure], np.array([one.value for one in judged])
    findings = []
    for one in slices:
        inside, outside = values[one.inside], np.delete(values, one.inside)
        gap = sign * (outside.mean() - inside.mean())
        error = values.std() * np.sqrt(1 / len(inside) + 1 / len(outside))
        level = FALSE_ALARMS / len(slices)
        is_suspect = gap > 0 and special.ndtr(-gap / error) < level
        if is_suspect and _chance_of_worse(sign * values, one.inside) < level:
            worst = sorted(one.inside, key=lambda index: sign * values[index])
            findings.append(
                Finding(
                    f"It does worse where {one.column} is “{one.value}”.",
                    f"{title} is {inside.mean():.2f} on those {len(inside):,} texts and "
                    f"{outside.mean():.2f} on the other {len(outside):,}. This was observed, and "
                    "not tested by changing the texts.",
                    "slice",
                    min(1.0, gap / max(1.0, values.max())) * len(inside) / len(values) / 2,
                    [judged[index].id for index in worst],
                    one.value,
                )
            )
    return findings


def _chance_of_worse(merits: np.ndarray, inside: np.ndarray) -> float:
    """For as many texts at random. Where errors are rare, the normal curve makes it far too low."""
    levels, counts = np.unique(merits, return_counts=True)
    draws = np.random.default_rng(0).multivariate_hypergeometric(
        counts, len(inside), DRAWS, "count"
    )
    return float(np.mean(draws @ levels <= merits[inside].sum() + 1e-9))
