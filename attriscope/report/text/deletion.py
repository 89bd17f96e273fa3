"""The mean deletion curve of each method."""

from collections import Counter
from itertools import cycle

import numpy as np

from attriscope.report.blocks import Analysis, Cell, Section, Table
from attriscope.report.drawing import GREY, figure
from attriscope.runs.folder import Manifest, RunFolder

CAPTION = (
    "The explained class's mean probability while segments are removed, the highest-scored "
    "first. The sooner it falls, the better the method."
)


def deletion(run: RunFolder, manifest: Manifest) -> Analysis:
    curves = _mean_curves(run) if "deletion" in manifest.metrics else {}
    if not curves:
        return Analysis()
    removed = np.linspace(0, 100, len(next(iter(curves.values()))))
    dashes = cycle(["--", ":", "-."])
    with figure(run, "deletion", CAPTION, (6, 3.4)) as (canvas, block):
        axes = canvas.subplots()
        for method, curve in curves.items():
            if method in manifest.controls:
                axes.plot(removed, curve, next(dashes), color=GREY, label=method)
            else:
                axes.plot(removed, curve, marker="o", markersize=3, label=method)
        axes.set(xlabel="Segments removed (%)", ylabel="Probability", ylim=(0, 1.02))
        canvas.legend(loc="outside right upper")
    rows: list[list[Cell]] = [[method, *curve.tolist()] for method, curve in curves.items()]
    columns = ["Method", *(f"{share:.0f}%" for share in removed)]
    table = Table("deletion", "The curves as numbers.", columns, rows, folded=True)
    return Analysis(sections=[Section("Deletion curves", [block, table])])


def _mean_curves(run: RunFolder) -> dict[str, np.ndarray]:
    totals: dict[str, np.ndarray] = {}
    counts: Counter[str] = Counter()
    for sample in run.samples:
        for method, curve in sample.details.get("deletion", {}).items():
            totals[method] = totals.get(method, 0) + np.array(curve)
            counts[method] += 1
    return {method: total / counts[method] for method, total in totals.items()}
