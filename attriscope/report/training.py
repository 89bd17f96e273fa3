"""Training curves."""

import math
from dataclasses import replace

import numpy as np

from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.shareable_keys import shareable_row
from attriscope.runs.folder import RunFolder

FREQUENCY_LOSS = (
    "The frequency loss uses a normalised spectrum as logits, so it stays near ln 105 = 4.65 even "
    "for a good model. Judge learning by train/loss_time, which is 1 − Pearson r."
)


History = list[dict[str, float]]


def training(run: RunFolder) -> Analysis:
    history = run.history()
    latest = {key: value for row in history for key, value in row.items() if "/" in key}
    if not latest:
        return Analysis()
    shared = [shareable_row(row) for row in history]
    curves = replace(training_curves({"": history}), shareable=training_curves({"": shared}))
    blocks: list[Block] = [curves, *([FREQUENCY_LOSS] if "train/loss_freq" in latest else [])]
    blocks.append(replace(_table(history), shareable=_table(shared)))
    summary = {**latest, "train/epochs": len(history), "train/steps": history[-1].get("step")}
    return Analysis(summary, [Section("Training", blocks, "model", shareable=True)])


def _table(history: History) -> Table:
    columns = ["epoch", "step", *dict.fromkeys(key for row in history for key in row if "/" in key)]
    rows: list[list[Cell]] = [[row.get(column) for column in columns] for row in history]
    return Table(
        "history", "The losses and measures of training, by epoch.", columns, rows, folded=True
    )


def training_curves(histories: dict[str, History]) -> Figure:
    """A panel for each logged value, with a line for each named history."""
    logged = {key for history in histories.values() for row in history for key in row if "/" in key}
    keys = sorted(logged, key=lambda key: (not key.startswith("train/loss"), key))
    across = min(2, len(keys))
    down = math.ceil(len(keys) / across)

    @figure("training", "Each value by epoch.", 1.15 * down + 0.5)
    def block(canvas: Canvas) -> None:
        for place, key in enumerate(keys, start=1):
            axes = canvas.add_subplot(down, across, place, title=key)
            for history in histories.values():
                values = np.array([row.get(key) for row in history], dtype=float)
                axes.plot([row["epoch"] for row in history], values, ".-")
            axes.locator_params(axis="x", nbins=4, integer=True, min_n_ticks=1)
            axes.grid()
            if place > len(keys) - across:
                axes.set_xlabel("epoch")
        if len(histories) > 1:
            canvas.legend(axes.lines, histories, loc="outside lower center", ncols=2)

    return block
