"""The planted benchmark: the pulse is in a known part of each clip, so a map can be wrong."""

import numpy as np

from attriscope.analysis.scores import summary_keys
from attriscope.analysis.video.clips import Clips
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY, dot_with_interval

KIND = "planted"  # The recordings' condition that says where the pulse is.
MASS = "planted_mass"
METRICS = [MASS, "planted_iou", "planted_rank", "planted_time_mass"]


def analyse(clips: Clips) -> Analysis:
    scores, manifest = clips.scores, clips.manifest
    methods = scores.having(manifest.methods, MASS)
    if not methods:
        return Analysis()
    methods.sort(key=lambda method: scores.average(method, MASS) or 0.0, reverse=True)
    summary: dict[str, Cell] = {"planted/recovered": len(clips.explained) / len(clips.results)}
    blocks: list[Block] = [
        "Each clip has a pulse only in a known part, so a right map must point there. The model "
        f"recovered the rate of {len(clips.explained):,} of {len(clips.results):,} clips, and only "
        "those are scored. Chance is the planted part's share of the picture.",
        _mass_figure(clips, methods),
        _by_kind(clips, methods),
    ]
    best = scores.best([one for one in methods if one not in manifest.controls], MASS)
    rivals = [one for one in ["beyond_intuition", *manifest.controls] if one != best]
    rows: list[list[Cell]] = []
    for metric in METRICS:
        for rival in scores.having(rivals, metric):
            if best and scores.has(best, metric):
                margin = scores.margin(best, rival, metric)
                rows.append([manifest.metrics[metric].title, rival, *margin[:-1]])
                summary |= summary_keys(f"planted/{metric}_over_{rival}", margin)
    if rows:
        summary["planted/best"] = best
        caption = (
            f"The paired margin of {best}, which has the most planted mass here. Positive is "
            "better."
        )
        columns = ["Metric", "Over", "Margin", "Low", "High", "Clips", "Faces"]
        blocks.append(
            Table(
                "planted_margins", caption, columns, rows, True, shareable=True
            ).without_empty_columns()
        )
    return Analysis(summary, [Section("Planted pulse", blocks, shareable=True)])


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
