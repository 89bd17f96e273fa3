"""Training curves."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

from attriscope.report.blocks import Analysis, Block, Cell, Figure, Section, Table
from attriscope.report.drawing import figure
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
    curves = training_curves(run, {"": history})
    columns = ["epoch", "step", *latest]
    rows: list[list[Cell]] = [[row.get(column) for column in columns] for row in history]
    blocks: list[Block] = [curves, *([FREQUENCY_LOSS] if "train/loss_freq" in latest else [])]
    blocks.append(Table("history", "The same as numbers.", columns, rows, folded=True))
    summary = {**latest, "train/epochs": len(history), "train/steps": history[-1].get("step")}
    return Analysis(summary, [Section("Training", blocks)])


def training_curves(run: RunFolder, histories: dict[str, History]) -> Figure:
    """A panel for each logged value, with a line for each named history."""
    logged = {key for history in histories.values() for row in history for key in row if "/" in key}
    keys = sorted(logged, key=lambda key: (not key.startswith("train/loss"), key))
    across = 2 if len(keys) == 4 else min(3, len(keys))
    down = math.ceil(len(keys) / across)
    size = (max(5, 2.8 * across), 1.8 * down + 0.5)
    with figure(run, "training", "Each value by epoch.", size) as (canvas, block):
        for place, key in enumerate(keys, start=1):
            axes = canvas.add_subplot(down, across, place, title=key)
            for history in histories.values():
                values = np.array([row.get(key) for row in history], dtype=float)
                axes.plot([row["epoch"] for row in history], values, ".-")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
            axes.grid()
            if place > len(keys) - across:
                axes.set_xlabel("epoch")
        if len(histories) > 1:
            canvas.legend(axes.lines, histories, loc="outside lower center", ncols=3)
    return block
