"""Skin coverage and SaCo by clip, with paired tests (Tables 2 and 4, Figures 3, 4)."""

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from attriscope.analysis.formatting import p_text
from attriscope.analysis.video import published
from attriscope.analysis.video.clips import FEWEST_CLIPS, TITLES, Clips
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY, INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DOTS = 200
PAIRED_COLUMNS = ["Median difference", "Low", "High", "Clips higher", "Clips", "Wilcoxon p"]
METHOD = "beyond_intuition"
PARTS = (
    "Beyond Intuition multiplies two parts: bi_perception (P) is rollout weighted by how much each "
    "token passes on, and bi_feedback (F) is the gradient of the loss at the last attention."
)


def analyse(clips: Clips) -> Analysis:
    return _distributions(clips) + _decomposition(clips)


def _distributions(clips: Clips) -> Analysis:
    if len(clips.explained) < 2 or not clips.main_methods(*TITLES):
        return Analysis()
    blocks: list[Block] = [*_table_2(clips)]
    if len(clips.explained) >= FEWEST_CLIPS:
        for metric, name in [("skin_coverage", "figure3_skin_coverage"), ("saco", "figure4_saco")]:
            if clips.main_methods(metric):
                blocks.append(_violins(clips, metric, name))
        blocks += [*_pre_table(clips), *_pairs_table(clips)]
    return Analysis(sections=[Section("Skin coverage and SaCo", blocks, "papers", shareable=True)])


def _table_2(clips: Clips) -> list[Table]:
    scores = clips.scores

    def beside(method: str, metric: str, paper: dict[str, float]) -> list[Cell]:
        ours = scores.average(method, metric)
        return [ours, None if ours is None else clips.paper(paper).get(method)]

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
    caption = "Median skin coverage and SaCo, as in Table 2 of “Explaining RhythmFormer”."
    if clips.paper(published.SACO):
        caption += " The paper's are for 141 clips of UBFC-rPPG."
    if (share := scores.average("mask", "share")) is not None:
        caption += f" A map spread evenly has a coverage of {share:.2f}, the mask's share."
    return Table.shared("table2_coverage_saco", caption, columns, rows)


def _violins(clips: Clips, metric: str, name: str) -> Figure:
    scores = clips.scores
    methods = [
        variant
        for method in clips.main_methods(metric)
        for variant in scores.having([f"{method}_pre", method], metric)
    ]
    is_coverage = metric == "skin_coverage"
    paper = clips.paper(published.SKIN_COVERAGE if is_coverage else published.SACO)
    chance = scores.average("mask", "share") if is_coverage else 0.0
    caption = (
        f"{TITLES[metric]} by clip (Figure {3 if is_coverage else 4}). Bars are medians, and "
        "the dashed line is chance. Controls are grey."
    )
    if paper:
        caption += " Orange diamonds are the paper's medians."

    @figure(name, caption, 0.55 + 0.22 * len(methods), shareable=True)
    def block(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for place, method in enumerate(methods):
            colour = COLOURS[5 if method in published.VARIANTS else 0]
            colour = GREY if method in clips.manifest.controls else colour
            _violin(axes, place, scores.values(method, metric), colour)
            median = scores.average(method, metric) or 0.0
            axes.plot([median, median], [place - 0.3, place + 0.3], color=INK)
            if method in paper:
                axes.plot(paper[method], place + 0.3, "D", color=COLOURS[1], markersize=3)
            if f"{method}_pre" in methods:
                p = scores.difference(method, f"{method}_pre", metric).p
                _bracket(axes, place - 1, place, p_text(p))
        if chance is not None:
            axes.axvline(chance, color=GREY, linestyle="--", linewidth=1, zorder=0)
        axes.set_yticks(range(len(methods)), methods)
        axes.set(xlabel=TITLES[metric], ylim=(len(methods) - 0.4, -0.6))
        axes.grid(axis="x")

    return block


def _violin(axes: "Axes", place: int, column: np.ndarray, colour: str) -> None:
    values = column[np.isfinite(column)]
    if np.ptp(values) > 1e-9:
        axes.violinplot(values, [place], orientation="horizontal", widths=0.8, showextrema=False)
        axes.collections[-1].set(facecolor=colour, alpha=0.3)
    generator = np.random.default_rng(0)
    dots = generator.permutation(values)[:MOST_DOTS]
    jitter = generator.uniform(-0.1, 0.1, len(dots))
    axes.plot(dots, place + jitter, ".", color=colour, markersize=2.5, alpha=0.7)


def _bracket(axes: "Axes", top: float, bottom: float, text: str) -> None:
    beside = axes.get_yaxis_transform()
    axes.plot(
        [1, 1.02, 1.02, 1],
        [top, top, bottom, bottom],
        transform=beside,
        clip_on=False,
        color=GREY,
        linewidth=1,
    )
    axes.text(1.04, (top + bottom) / 2, text, transform=beside, va="center", fontsize=7)


def _pre_table(clips: Clips) -> list[Table]:
    rows: list[list[Cell]] = [
        [method, paper, *clips.scores.difference(method, f"{method}_pre", "skin_coverage")]
        for method, paper in published.REFINED_LESS_PRE.items()
        if len(clips.scores.having([method, f"{method}_pre"], "skin_coverage")) == 2
    ]
    caption = (
        "Skin coverage after top-k routing, minus that before it. As in the paper, p treats "
        "clips as independent; the interval resamples subjects, and is the safer guide."
    )
    return Table.shared("refined_against_pre", caption, ["Method", "Paper", *PAIRED_COLUMNS], rows)


def _pairs_table(clips: Clips) -> list[Table]:
    rows: list[list[Cell]] = [
        [title, first, second, *clips.scores.difference(first, second, metric)]
        for metric, title in TITLES.items()
        for second, first in combinations(clips.main_methods(metric), 2)
    ]
    caption = "Paired tests between explanation methods, not corrected for their number."
    columns = ["Metric", "Method", "Against", *PAIRED_COLUMNS]
    return Table.shared("paired_tests", caption, columns, rows, folded=True)


def _decomposition(clips: Clips) -> Analysis:
    """What each part of Beyond Intuition adds to skin coverage (Table 4)."""
    gains = {
        pair: clips.scores.difference(*pair, "skin_coverage")
        for pair in published.DECOMPOSITION
        if len(clips.scores.having(pair, "skin_coverage")) == 2
    }
    rows: list[list[Cell]] = [
        [*pair, published.DECOMPOSITION[pair], *gain] for pair, gain in gains.items()
    ]
    caption = (
        "The gain in skin coverage, as in Table 4 of “Explaining RhythmFormer”, where all 141 "
        "clips gained at each step."
    )
    columns = ["Map", "Against", "Paper", *PAIRED_COLUMNS]
    blocks: list[Block] = [PARTS] if gains else []
    blocks += [*Table.shared("table4_decomposition", caption, columns, rows), *_variants(clips)]
    summary = {f"decomposition/{'_over_'.join(pair)}": gain.median for pair, gain in gains.items()}
    return Analysis(summary, [Section("Beyond Intuition", blocks, "papers", shareable=True)])


def _variants(clips: Clips) -> list[Table]:
    scores = clips.scores
    rows: list[list[Cell]] = [
        [method, title, scores.average(method, metric), *scores.difference(method, METHOD, metric)]
        for metric, title in TITLES.items()
        for method in scores.having(clips.manifest.methods, metric)
        if method in published.VARIANTS and method.startswith(METHOD)
    ]
    caption = "Other levels and baselines, each against the default: last level, mean baseline."
    columns = ["Variant", "Metric", "Value", *PAIRED_COLUMNS]
    return Table.shared("beyond_intuition_variants", caption, columns, rows)
