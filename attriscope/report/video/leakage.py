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
    scores = clips.scores
    rows: list[list[Cell]] = [
        [title, *scores.estimate("leakage", metric)[:3], published.LEAKAGE.get(metric)]
        for metric, title in QUANTITIES.items()
        if scores.has("leakage", metric)
    ]
    blocks: list[Block] = []
    if rows:
        caption = (
            "Attention leakage over the pairs of different cells, beside section 5.3 of "
            "“Explaining RhythmFormer”."
        )
        columns = ["Quantity", "This run", "Low", "High", "Paper"]
        table = Table(
            "leakage",
            caption,
            columns,
            rows,
            folded=len(clips.explained) < FEWEST_CLIPS,
            shareable=True,
            words=["Quantity"],
        )
        blocks.append(table.without_empty_columns())
    top_ks = sorted(
        {int(name.removeprefix(SWEEP)) for name, _ in scores.columns if name.startswith(SWEEP)}
    )
    if top_ks:
        swept: list[list[Cell]] = [
            [k, *(scores.average(f"{SWEEP}{k}", metric) for metric in SWEPT)] for k in top_ks
        ]
        columns = ["Top-k", *(QUANTITIES[metric] for metric in SWEPT)]
        table = Table(
            "leakage_by_top_k",
            "Attention leakage as top-k varies, with the same weights.",
            columns,
            swept,
            folded=True,
            shareable=True,
        )
        table = table.without_empty_columns()
        blocks += [_sweep_figure(clips, table), table]
    return Analysis(
        sections=[
            Section("Leakage", [MEANING, *blocks] if blocks else [], "papers", shareable=True)
        ]
    )


def _sweep_figure(clips: Clips, table: Table) -> Figure:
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
