"""Multi-hop leakage: how rollout and flow restore what top-k routing removed (Section 5.3)."""

import numpy as np

from attriscope.analysis.video import published
from attriscope.analysis.video.clips import FEWEST_CLIPS, Clips
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure

SWEEP = "leakage_top"
QUANTITIES = {
    **{f"zeros_layer{layer}": f"Zeros in layer {layer}" for layer in range(1, 7)},
    "zeros_total": "Zeros in all layers",
    **{f"restored_level{level}": f"Share restored within level {level}" for level in (1, 2, 3)},
    "restored_share": "Share restored by the full rollout",
    "restored_median": "Median restored entry",
    "restored_p99": "99th percentile of restored entries",
    "kept_median": "Median always-kept entry",
    "restored_mass": "Restored share of rollout's mass",
    "flow_restored_mass": "Restored share of flow's mass",
    "flow_trivial_cut_share": "Flows set by the first or last layer alone",
}
SWEPT = ["zeros_total", "restored_share", "restored_mass", "flow_restored_mass"]
MEANING = (
    "Routing keeps only the top-k regions, so many pairs of cells have no attention in a layer. "
    "Rollout and flow join those pairs again through other cells. The larger the restored share "
    "of the mass, the less their maps reflect what routing chose."
)


def analyse(clips: Clips) -> Analysis:
    blocks: list[Block] = [*_quantities(clips)]
    for table in _sweep(clips):
        blocks += [_sweep_figure(table), table]
    section = Section("Leakage", [MEANING, *blocks] if blocks else [], "papers", shareable=True)
    return Analysis(sections=[section])


def _quantities(clips: Clips) -> list[Table]:
    rows: list[list[Cell]] = [
        [title, *clips.scores.estimate("leakage", metric)[:3], published.LEAKAGE.get(metric)]
        for metric, title in QUANTITIES.items()
        if clips.scores.has("leakage", metric)
    ]
    caption = (
        "Attention leakage over the pairs of different cells, beside section 5.3 of "
        "“Explaining RhythmFormer”."
    )
    columns = ["Quantity", "This run", "Low", "High", "Paper"]
    are_few = len(clips.explained) < FEWEST_CLIPS
    return Table.shared("leakage", caption, columns, rows, folded=are_few, words=["Quantity"])


def _sweep(clips: Clips) -> list[Table]:
    scores = clips.scores
    top_ks = {int(name.removeprefix(SWEEP)) for name, _ in scores.columns if name.startswith(SWEEP)}
    rows: list[list[Cell]] = [
        [k, *(scores.average(f"{SWEEP}{k}", metric) for metric in SWEPT)] for k in sorted(top_ks)
    ]
    caption = "Attention leakage as top-k varies, with the same weights."
    columns = ["Top-k", *(QUANTITIES[metric] for metric in SWEPT)]
    return Table.shared("leakage_by_top_k", caption, columns, rows, folded=True)


def _sweep_figure(table: Table) -> Figure:
    top_ks, *columns = np.array(table.rows, dtype=float).T
    caption = "Leakage as top-k varies, with the same weights."

    @figure("leakage_by_top_k", caption, 3.4, shareable=True)
    def block(canvas: Canvas) -> None:
        zeros, shares = canvas.subplots(2)
        for title, values in zip(table.columns[1:], columns, strict=True):
            axes = zeros if title == QUANTITIES["zeros_total"] else shares
            axes.plot(top_ks, values, ".-", label=title)
        for axes in (zeros, shares):
            axes.set(xscale="log", xlabel="regions kept (top-k)")
            axes.set_xticks(top_ks, [f"{k:.0f}" for k in top_ks])
            axes.minorticks_off()
            axes.grid()
            if axes.lines:
                axes.legend()

    return block
