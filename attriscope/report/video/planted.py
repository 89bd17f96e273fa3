"""The planted benchmark: the pulse is in a known part of each clip, so a map can be wrong."""

import numpy as np

from attriscope.analysis.video.clips import Clips
from attriscope.analysis.video.methods import MASS, Planted
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY, dot_with_interval

KIND = "planted"  # The recordings' condition that says where the pulse is.


def analyse(clips: Clips) -> Analysis:
    planted = Planted(clips)
    if not (methods := planted.methods):
        return Analysis()
    blocks: list[Block] = [
        "Each clip has a pulse only in a known part, so a right map must point there. The model "
        f"recovered the rate of {len(clips.explained):,} of {len(clips.results):,} clips, and only "
        "those are scored. Chance is the planted part's share of the picture.",
        _mass_figure(clips, methods),
        _by_kind(clips, methods),
    ]
    rows: list[list[Cell]] = [
        [clips.manifest.metrics[metric].title, other, *margin[:-1]]
        for (metric, other), margin in planted.margins.items()
    ]
    caption = f"How far {planted.best}, which has the most planted mass, is ahead."
    columns = ["Metric", "Over", "Margin", "Low", "High", "Clips", "Faces"]
    blocks += Table.shared("planted_margins", caption, columns, rows, in_terminal=True)
    return Analysis(planted.summary, [Section("Planted pulse", blocks, shareable=True)])


def _by_kind(clips: Clips, methods: list[str]) -> Table:
    scores, kinds = clips.scores, clips.condition(KIND)
    parts = {"All": np.ones(len(kinds), bool)}
    parts |= {str(kind): kinds == kind for kind in np.unique(kinds) if kind}
    sources = {method: (method, MASS) for method in methods} | {"chance": ("planted", "share")}
    rows: list[list[Cell]] = [
        [name, *(scores.estimate_among(chosen, *source).value for chosen in parts.values())]
        for name, source in sources.items()
    ]
    scored = np.isfinite(scores.values(methods[0], MASS))
    rows.append(["clips", *(int((scored & chosen).sum()) for chosen in parts.values())])
    caption = "Mass in the planted part, by where the pulse is."
    return Table("planted_by_kind", caption, ["Method", *parts], rows)


def _mass_figure(clips: Clips, methods: list[str]) -> Figure:
    caption = "Mass in the planted part, with 95% intervals. The dashed line is chance."

    @figure("planted", caption, 0.55 + 0.16 * len(methods), shareable=True)
    def block(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for place, method in enumerate(methods):
            colour = GREY if method in clips.manifest.controls else COLOURS[0]
            dot_with_interval(axes, place, clips.scores.estimate(method, MASS), colour)
        if (chance := clips.scores.average("planted", "share")) is not None:
            axes.axvline(chance, color=GREY, linestyle="--", linewidth=1)
        axes.set_yticks(range(len(methods)), methods)
        axes.set(xlabel="share of the map in the planted part", ylim=(len(methods) - 0.5, -0.5))
        axes.set_xlim(left=0)
        axes.grid(axis="x")

    return block
