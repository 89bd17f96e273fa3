"""Where a text model is right and wrong: by class, and by the user's own columns."""

from collections import Counter
from dataclasses import replace

import numpy as np

from attriscope.analysis.formatting import printable
from attriscope.analysis.scores import Results
from attriscope.analysis.stand_ins import StandIns
from attriscope.analysis.text.errors import FEWEST_TEXTS, text_errors
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure

MOST_DRAWN = 12  # Classes.
MOST_CLASSES = 100
MOST_ERRORS = 200


def analyse(results: Results) -> Analysis:
    if results.audit is None or (errors := text_errors(results)) is None:
        return Analysis()
    has_classes = results.manifest.facts["model/outputs"] == "classes"
    blocks = _confusion(errors.confusion, results.stand_ins) if has_classes else []
    if errors.slices:
        caption = (
            f"{errors.measure} by the data's other columns, for values that {FEWEST_TEXTS} texts "
            "or more share."
        )
        columns = ["Column", "Value", "Texts", errors.measure, "Low", "High"]
        blocks.append(Table("slices", caption, columns, errors.slices, shareable=True))
    rows: list[list[Cell]] = [[*one[:5]] for one in errors.wrong[:MOST_ERRORS]]
    if rows:
        caption = f"The model's errors, the worst first: {len(rows):,} of {len(errors.wrong):,}."
        columns = ["Sample", "Truth", "Answer", "Output", "Text"]
        blocks.append(Table("errors", caption, columns, rows, folded=True, shareable=True))
    section = Section("Where it is wrong", blocks, "model", shareable=True)
    return Analysis(sections=[section], findings=errors.findings, tests=errors.tests)


def _confusion(pairs: Counter[tuple[str, str]], stand_ins: StandIns) -> list[Block]:
    names = sorted({name for pair in pairs for name in pair})
    if len(names) > MOST_CLASSES:
        return [f"With {len(names):,} classes there is no confusion matrix; see texts.csv."]
    counts = np.array([[pairs[truth, answer] for answer in names] for truth in names])
    rows: list[list[Cell]] = [
        [name, *row] for name, row in zip(names, counts.tolist(), strict=True)
    ]
    caption = "Texts by their true class (rows) and the model's answer (columns)."
    table = Table("confusion", caption, ["True class", *names], rows, in_terminal=len(names) <= 6)
    numbered = [stand_ins.of("class", name) for name in names]
    table.shareable = Table("confusion", caption, ["True class", *numbered], rows)
    if len(names) > MOST_DRAWN:
        return [table]
    table.folded = True
    shared = _matrix(numbered, counts, caption)
    return [replace(_matrix(names, counts, caption), shareable=shared), table]


def _matrix(names: list[str], counts: np.ndarray, caption: str) -> Figure:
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

    return matrix
