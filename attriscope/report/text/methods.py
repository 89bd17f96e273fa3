"""The text methods against each other: what each spends, and its mean deletion curve."""

from itertools import cycle

import numpy as np

from attriscope.analysis.formatting import interval_text
from attriscope.analysis.scores import Results, Scores
from attriscope.analysis.text.methods import Costs, deletion_curves, deletion_findings
from attriscope.analysis.text.texts import FEWEST_TEXTS
from attriscope.report.blocks import Analysis, Canvas, Cell, Section, Table, figure
from attriscope.report.drawing import GREY
from attriscope.runs.folder import Manifest

CAPTION = (
    "The explained class's mean probability while segments are removed, the highest-scored "
    "first. The sooner it falls, the better the method."
)


def analyse(results: Results) -> Analysis:
    return _costs(results.manifest, results.scores) + _deletion(results)


def _costs(manifest: Manifest, scores: Scores) -> Analysis:
    costs = Costs(manifest, scores)
    if not costs.methods:
        return Analysis()
    rows: list[list[Cell]] = []
    for method in costs.methods:
        spent = [scores.average(method, "calls"), scores.average(method, "tokens")]
        gain = costs.gains.get(method)
        interval = interval_text(gain) if gain and gain.low is not None else None
        rows.append([method, *spent, costs.percent(method), gain.value if gain else None, interval])
    gained = f"Gain in {manifest.metrics[costs.metric].title}" if costs.metric else ""
    columns = ["Method", "Calls", "Tokens", "% of GUTEK's tokens", gained, "95% interval"]
    caption = "Each method's mean cost for one text, and its paired gain over GUTEK."
    table = Table("costs", caption, columns, rows, bool(gained), shareable=True, words=columns[-1:])
    section = Section("Against GUTEK", [table.without_empty_columns()], shareable=True)
    return Analysis(costs.summary(), [section])


def _deletion(results: Results) -> Analysis:
    manifest, curves = results.manifest, deletion_curves(results)
    if not curves:
        return Analysis()
    removed = np.linspace(0, 100, len(next(iter(curves.values()))))
    dashes = cycle(["--", ":", "-."])

    @figure("deletion", CAPTION, 2.6, shareable=True)
    def block(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for method, curve in curves.items():
            if method in manifest.controls:
                axes.plot(removed, curve, next(dashes), color=GREY, label=method)
            else:
                axes.plot(removed, curve, marker="o", markersize=3, label=method)
        axes.set(xlabel="Segments removed (%)", ylabel="Probability", ylim=(0, 1.02))
        canvas.legend(loc="outside lower center", ncols=3)

    rows: list[list[Cell]] = [[method, *curve.tolist()] for method, curve in curves.items()]
    columns = ["Method", *(f"{share:.0f}%" for share in removed)]
    caption = "The deletion curves: the model's output as each method's top segments are removed."
    table = Table("deletion", caption, columns, rows, folded=True, shareable=True)
    if results.scores.count < FEWEST_TEXTS:  # Matplotlib would double the wait for one text.
        table.caption, table.folded = CAPTION, False
        return Analysis(sections=[Section("Deletion curves", [table], shareable=True)])
    section = Section("Deletion curves", [block, table], shareable=True)
    return Analysis(sections=[section], findings=deletion_findings(results, curves))
