"""Skin coverage and SaCo over the clips, with paired tests (Table 2, Figures 3 and 4)."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes

from attriscope.report.blocks import Analysis, Block, Cell, Figure, Section, Table
from attriscope.report.drawing import COLOURS, GREY, INK, figure
from attriscope.report.formatting import p_text
from attriscope.report.video import published
from attriscope.report.video.clips import FEWEST_CLIPS, TITLES, Clips
from attriscope.xai.statistics import paired_margin, wilcoxon

MOST_DOTS = 200
PAIRED_COLUMNS = ["Median difference", "Low", "High", "Clips higher", "Clips", "Wilcoxon p"]


def distributions(clips: Clips) -> Analysis:
    if len(clips.explained) < 2 or not clips.main_methods(*TITLES):
        return Analysis()
    blocks: list[Block] = [_table_2(clips)]
    if len(clips.explained) >= FEWEST_CLIPS:
        for metric, name in [("skin_coverage", "figure3_skin_coverage"), ("saco", "figure4_saco")]:
            if clips.main_methods(metric):
                blocks.append(_violins(clips, metric, name))
        blocks += [table for table in (_pre_table(clips), _pairs_table(clips)) if table.rows]
    return Analysis(sections=[Section("Skin coverage and SaCo", blocks)])


def paired_cells(first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> list[Cell]:
    """The cells under `PAIRED_COLUMNS`, for `first` less `second`."""
    margin = paired_margin(first, second, groups, "median")
    return [*margin[:3], int((first > second).sum()), margin.n, wilcoxon(first, second)]


def compare_methods(clips: Clips, first: str, second: str, metric: str) -> list[Cell]:
    scores = clips.scores
    return paired_cells(scores.values(first, metric), scores.values(second, metric), scores.groups)


def _table_2(clips: Clips) -> Table:
    scores = clips.scores

    def beside(method: str, metric: str, paper: dict[str, float]) -> list[Cell]:
        ours = scores.average(method, metric)
        return [ours, None if ours is None else paper.get(method)]

    rows: list[list[Cell]] = [
        [
            method,
            *beside(f"{method}_pre", "skin_coverage", published.SKIN_COVERAGE),
            *beside(method, "skin_coverage", published.SKIN_COVERAGE),
            *beside(method, "saco", published.SACO),
        ]
        for method in clips.main_methods(*TITLES)
    ]
    columns = ["Method", "Pre coverage", "Pre coverage, paper", "Coverage", "Coverage, paper"]
    columns += ["SaCo", "SaCo, paper"]
    caption = "Medians beside the paper's, which are for 141 clips of UBFC-rPPG (Table 2)."
    if (share := scores.average("mask", "share")) is not None:
        caption += f" A map spread evenly has a coverage of {share:.2f}, the mask's share."
    return Table("table2_coverage_saco", caption, columns, rows).without_empty_columns()


def _violins(clips: Clips, metric: str, name: str) -> Figure:
    scores = clips.scores
    methods = [
        variant
        for method in clips.main_methods(metric)
        for variant in scores.having([f"{method}_pre", method], metric)
    ]
    is_coverage = metric == "skin_coverage"
    paper = published.SKIN_COVERAGE if is_coverage else published.SACO
    chance = scores.average("mask", "share") if is_coverage else 0.0
    caption = (
        f"{TITLES[metric]} by clip (Figure {3 if is_coverage else 4}). Bars are medians, orange "
        "diamonds the paper's medians, and the dashed line is chance. Controls are grey."
    )
    with figure(clips.run, name, caption, (min(8, 2.5 + len(methods)), 3.4)) as (canvas, block):
        axes = canvas.subplots()
        for place, method in enumerate(methods):
            colour = COLOURS[5 if method.endswith("_pre") else 0]
            colour = GREY if method in clips.manifest.controls else colour
            _violin(axes, place, scores.values(method, metric), colour)
            if method in paper:
                axes.plot(place + 0.33, paper[method], "D", color=COLOURS[1], markersize=4)
            if f"{method}_pre" in methods:
                p = wilcoxon(scores.values(method, metric), scores.values(f"{method}_pre", metric))
                _bracket(axes, place - 1, place, p_text(p))
        if chance is not None:
            axes.axhline(chance, color=GREY, linestyle="--", linewidth=1, zorder=0)
        axes.set_xticks(range(len(methods)), [method.replace("_", "\n") for method in methods])
        axes.set_ylabel(TITLES[metric])
        axes.grid(axis="y")
    return block


def _violin(axes: Axes, place: int, column: np.ndarray, colour: str) -> None:
    values = column[np.isfinite(column)]
    if np.ptp(values) > 1e-9:
        axes.violinplot(values, [place], widths=0.8, showextrema=False)
        axes.collections[-1].set(facecolor=colour, alpha=0.3)
    generator = np.random.default_rng(0)
    dots = generator.permutation(values)[:MOST_DOTS]
    jitter = generator.uniform(-0.1, 0.1, len(dots))
    axes.plot(place + jitter, dots, ".", color=colour, markersize=3.5, alpha=0.7)
    axes.plot([place - 0.22, place + 0.22], [np.median(values)] * 2, color=INK)


def _bracket(axes: Axes, left: float, right: float, text: str) -> None:
    above = axes.get_xaxis_transform()
    axes.plot(
        [left, left, right, right],
        [1, 1.02, 1.02, 1],
        transform=above,
        clip_on=False,
        color=GREY,
        linewidth=1,
    )
    axes.text((left + right) / 2, 1.035, text, transform=above, ha="center", fontsize=8)


def _pre_table(clips: Clips) -> Table:
    rows: list[list[Cell]] = [
        [method, paper, *compare_methods(clips, method, f"{method}_pre", "skin_coverage")]
        for method, paper in published.REFINED_LESS_PRE.items()
        if len(clips.scores.having([method, f"{method}_pre"], "skin_coverage")) == 2
    ]
    caption = (
        "Skin coverage, refined less pre-attention. As in the paper, p treats clips as "
        "independent; the interval resamples subjects, and is the safer guide."
    )
    columns = ["Method", "Paper", *PAIRED_COLUMNS]
    return Table("refined_against_pre", caption, columns, rows).without_empty_columns()


def _pairs_table(clips: Clips) -> Table:
    rows: list[list[Cell]] = [
        [title, first, second, *compare_methods(clips, first, second, metric)]
        for metric, title in TITLES.items()
        for second, first in combinations(clips.main_methods(metric), 2)
    ]
    caption = "Paired tests between methods, not corrected for their number."
    columns = ["Metric", "Method", "Against", *PAIRED_COLUMNS]
    return Table("paired_tests", caption, columns, rows, folded=True).without_empty_columns()
