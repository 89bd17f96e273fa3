"""Do better explanations go with better predictions? (Figures 5 to 7)"""

import matplotlib
import numpy as np
from matplotlib.lines import Line2D

from attriscope.report.blocks import Analysis, Block, Cell, Figure, Section, Table
from attriscope.report.drawing import figure
from attriscope.report.formatting import p_text, printable
from attriscope.report.video import published
from attriscope.report.video.clips import FEWEST_CLIPS, TITLES, Clips
from attriscope.xai.statistics import spearman

FIGURES = {
    ("hr_error", "saco"): 5,
    ("hr_error", "skin_coverage"): 6,
    ("waveform_pearson", "skin_coverage"): 7,
}
ACCURACY = {"hr_error": "Heart-rate error (bpm)", "waveform_pearson": "Waveform r"}
MOST_PANELS = 4
MOST_IN_LEGEND = 12
_PAIRS = matplotlib.colormaps["tab20"](np.arange(20))
SUBJECT_COLOURS = np.concatenate([_PAIRS[::2], _PAIRS[1::2]])  # The strong ones first.


def correlations(clips: Clips) -> Analysis:
    scores = clips.scores
    summary = {}
    rows: list[list[Cell]] = []
    blocks: list[Block] = []
    for (accuracy, metric), number in FIGURES.items():
        methods = clips.main_methods(metric)
        if not methods or np.isfinite(scores.values("model", accuracy)).sum() < FEWEST_CLIPS:
            continue
        for method in methods:
            found = spearman(scores.values(method, metric), scores.values("model", accuracy))
            paper = published.CORRELATIONS[accuracy, metric].get(method)
            rows.append([ACCURACY[accuracy], TITLES[metric], method, *found, paper])
            summary[f"correlation/{method}_{metric}_{accuracy}"] = found.rho
        blocks.append(_scatter(clips, methods[:MOST_PANELS], accuracy, metric, number))
    if rows:
        caption = "Spearman correlations beside the paper's; p treats clips as independent."
        columns = ["Accuracy", "Score", "Method", "ρ", "p", "Clips", "Paper"]
        blocks.append(Table("correlations", caption, columns, rows, folded=True))
    return Analysis(summary, [Section("Scores against accuracy", blocks)])


def _scatter(clips: Clips, methods: list[str], accuracy: str, metric: str, number: int) -> Figure:
    scores = clips.scores
    heights = scores.values("model", accuracy)
    colours = SUBJECT_COLOURS[np.arange(len(scores.group_names)) % len(SUBJECT_COLOURS)]
    name = f"figure{number}_{accuracy}_{metric}"
    caption = (
        f"{ACCURACY[accuracy]} against {TITLES[metric]}: a dot a clip, a colour a subject "
        f"(Figure {number})."
    )
    with figure(clips.run, name, caption, (max(4, 2 * len(methods)), 2.8)) as (canvas, block):
        panels = canvas.subplots(1, len(methods), sharey=True, squeeze=False)[0]
        for axes, method in zip(panels, methods, strict=True):
            values = scores.values(method, metric)
            axes.scatter(values, heights, s=12, c=colours[scores.groups], linewidths=0, alpha=0.85)
            rho, p, _ = spearman(values, heights)
            lines = [method, "no correlation" if rho is None else f"ρ = {rho:.2f}, {p_text(p)}"]
            if paper := published.CORRELATIONS[accuracy, metric].get(method):
                lines.append(f"paper: {paper}")
            axes.set_title("\n".join(lines), fontsize=8.5)
            axes.set_xlabel(TITLES[metric])
            axes.locator_params(nbins=4)
        panels[0].set_ylabel(ACCURACY[accuracy])
        if 1 < len(colours) <= MOST_IN_LEGEND:
            canvas.legend(
                [Line2D([], [], marker=".", linestyle="", color=colour) for colour in colours],
                [printable(group, 14) for group in scores.group_names],
                loc="outside lower center",
                ncols=max(3, 3 * len(methods) // 2),
                handletextpad=0,
            )
    return block
