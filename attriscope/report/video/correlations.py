"""Do better explanations go with better predictions? (Figures 5 to 7)"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from attriscope.analysis.formatting import p_text, printable
from attriscope.analysis.video import published
from attriscope.analysis.video.clips import TITLES, Clips
from attriscope.analysis.video.methods import Correlations
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS

FIGURES = {
    ("hr_error", "saco"): 5,
    ("hr_error", "skin_coverage"): 6,
    ("waveform_pearson", "skin_coverage"): 7,
}
ACCURACY = {"hr_error": "Heart-rate error (bpm)", "waveform_pearson": "Waveform r"}
FEWEST_DOTS, MOST_PANELS = 10, 4
MOST_IN_LEGEND = 12
MARKERS = "os^v"  # With the colours, these tell subjects apart.


def analyse(clips: Clips) -> Analysis:
    correlations, groups = Correlations(clips), clips.scores.group_names
    rows: list[list[Cell]] = []
    blocks: list[Block] = []
    for (accuracy, metric), by_method in correlations.found.items():
        paper = clips.paper(published.CORRELATIONS[accuracy, metric])
        for method, found in by_method.items():
            rows.append([ACCURACY[accuracy], TITLES[metric], method, *found, paper.get(method)])
        if len(clips.explained) >= FEWEST_DOTS:
            scatter = partial(_scatter, clips, by_method, accuracy, metric)
            unnamed = [clips.stand_ins.of("group", one) for one in groups]
            blocks.append(replace(scatter(groups), shareable=scatter(unnamed)))
    caption = (
        "Spearman's correlation between the model's accuracy and each explanation's score. "
        "Its p treats clips as independent."
    )
    columns = ["Accuracy", "Score", "Method", "ρ", "p", "Clips", "Paper"]
    blocks += Table.shared("correlations", caption, columns, rows, folded=True, words=["Accuracy"])
    section = Section("Scores against accuracy", blocks, "papers", shareable=True)
    return Analysis(correlations.summary, [section])


def _scatter(
    clips: Clips, found: dict[str, Any], accuracy: str, metric: str, groups: list[str]
) -> Figure:
    scores, number = clips.scores, FIGURES[accuracy, metric]
    # The paper's own methods keep their panels.
    methods = sorted(found, key=lambda one: one not in published.CORRELATIONS[accuracy, metric])
    methods = methods[:MOST_PANELS]
    heights = scores.values("model", accuracy)
    looks = scores.groups % (len(COLOURS) * len(MARKERS))
    across, down = min(2, len(methods)), (len(methods) + 1) // 2
    named = 1 < len(scores.group_names) <= MOST_IN_LEGEND
    name = f"figure{number}_{accuracy}_{metric}"
    caption = (
        f"{ACCURACY[accuracy]} against {TITLES[metric]}: a dot a clip, a symbol a subject "
        f"(Figure {number})."
    )

    @figure(name, caption, 0.3 + 1.55 * down + 0.4 * named)
    def block(canvas: Canvas) -> None:
        panels = canvas.subplots(down, across, sharey=True, squeeze=False).ravel()
        for axes in panels[len(methods) :]:
            axes.remove()
        for axes, method in zip(panels, methods, strict=False):
            values = scores.values(method, metric)
            for look in np.unique(looks):
                shape, colour = divmod(look, len(COLOURS))
                dots = values[looks == look], heights[looks == look]
                axes.plot(*dots, MARKERS[shape], color=COLOURS[colour], markersize=2.5)
            rho, p, _ = found[method]
            lines = [method, "no correlation" if rho is None else f"ρ = {rho:.2f}, {p_text(p)}"]
            if paper := clips.paper(published.CORRELATIONS[accuracy, metric]).get(method):
                lines.append(f"paper: {paper}")
            axes.set_title("\n".join(lines), fontsize=7)
            axes.set_xlabel(TITLES[metric])
            axes.locator_params(nbins=4)
        for axes in panels[::across]:
            axes.set_ylabel(ACCURACY[accuracy])
        if named:
            canvas.legend(
                panels[0].lines,
                [printable(group, 10) for group in groups],
                loc="outside lower center",
                ncols=4,
                handletextpad=0,
            )

    return block
