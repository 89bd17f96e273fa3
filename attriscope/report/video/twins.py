"""Whether the methods tell a pulse model from copies of it that learned a planted shortcut."""

import numpy as np

from attriscope.analysis.scores import Results
from attriscope.analysis.video.twins import findings_of, proofs, scored_methods
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY

INTRODUCTION = (
    "A copy of the model, called its twin in the tables, was trained to read a planted shortcut. "
    "It is proven if, with the shortcut at another rate than the face, it reads the shortcut while "
    "the model reads the face, in three clips of four. Both then see the same clips, with the "
    "shortcut in step with the face. A good method puts the copy's map on the shortcut, and not "
    "the model's. The model may rightly use a cheek, or the edges where a nod shows, too."
)


def analyse(results: Results) -> Analysis:
    if results.manifest.task != "video_twins":
        return Analysis()
    tried = proofs(results)
    rows: list[list[Cell]] = [
        [one.shortcut, len(one.clips), one.follows, one.stays, "yes" if one.proven else "no"]
        for one in tried
    ]
    columns = ["Twin", "Clips", "Twin reads the shortcut", "Model reads the face", "Proven"]
    caption = (
        "Whether each model that was trained with a planted shortcut follows it, with the shortcut "
        "at another rate than the face. One that is not proven to is not scored."
    )
    table = Table(
        "twin_proofs", caption, columns, rows, True, shareable=True, words=["Twin", "Proven"]
    )
    blocks: list[Block] = [INTRODUCTION, table]
    if proven := [
        one.shortcut for one in tried if one.proven and scored_methods(results, one.shortcut)
    ]:
        blocks += _masses(results, proven)
    return Analysis(
        {f"twins/{one.shortcut}/proven": one.proven for one in tried},
        [Section("Planted shortcuts", blocks, shareable=True)],
        findings=[finding for one in tried for finding in findings_of(one, results)],
    )


def _masses(results: Results, proven: list[str]) -> list[Block]:
    scores = results.scores
    methods = scored_methods(results, *proven)
    rows: list[list[Cell]] = [
        [
            *(name, method),
            *(scores.average(method, f"{name}_{who}") for who in ("twin", "honest")),
            *scores.estimate(method, f"{name}_gap")[:4],
        ]
        for name in proven
        for method in scored_methods(results, name)
    ]
    caption = "The share of each map that lies on the shortcut; for a nod, also motion's share."
    columns = ["Shortcut", "Method", "Twin", "Model", "Gap", "Low", "High", "Clips"]

    @figure(
        "twins", f"{caption} Far apart is good.", height=0.8 + 0.17 * len(methods), shareable=True
    )
    def pairs(canvas: Canvas) -> None:
        panels = canvas.subplots(1, len(proven), sharey=True, squeeze=False)[0]
        for axes, name in zip(panels, proven, strict=True):
            twin, honest = (
                np.array([scores.average(method, f"{name}_{who}") for method in methods], float)
                for who in ("twin", "honest")
            )
            axes.hlines(methods, honest, twin, color=GREY, linewidth=0.8)
            axes.plot(honest, methods, "o", color=COLOURS[0], label="the model", fillstyle="none")
            axes.plot(twin, methods, ".", color=COLOURS[1], label="its trained copy")
            axes.update_datalim([(0, 0), (1, 0)])
            axes.set(title=name, xmargin=0.08)
            axes.locator_params(axis="x", nbins=3)
        panels[0].invert_yaxis()
        canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)

    return [pairs, Table("twins", caption, columns, rows, shareable=True, words=["Shortcut"])]
