"""Experiment 1: Wasserstein distances and the t-SNE map (the paper's Figure 1)."""

from attriscope.report.blocks import Analysis, Block, Cell, Figure, Section, Table
from attriscope.report.drawing import figure
from attriscope.report.shift.embeddings import COLOUR, TITLE, Embeddings
from attriscope.report.shift.published import published_wasserstein
from attriscope.runs.folder import RunFolder
from attriscope.xai.text.shift.alterations import ORIGINAL
from attriscope.xai.text.shift.distances import tsne, wasserstein, wasserstein_without_twins

HOW_TO_READ = (
    "Each text is embedded as the encoder's first token. W1 is the least mean distance that moves "
    "the altered set onto the originals. It mostly pairs a text with its own original, so it also "
    "grows with harmless changes. The column without twins compares half of the texts with the "
    "other half: only what exceeds the row for nothing removed is a shift of the distribution."
)
COLUMNS = ["Data", "Texts", "Removed", "W1", "Paper", "W1 without twins"]


def distances(run: RunFolder, gathered: list[Embeddings], seed: int) -> Analysis:
    main = gathered[0]
    summary: dict[str, float] = {}
    rows: list[list[Cell]] = []
    for one in (one for one in gathered if "matched_words" in one.sets):
        originals = one.sets[ORIGINAL]
        for name in ("sentence", "matched_words", "rejoined", ORIGINAL):
            whole = 0.0 if name == ORIGINAL else wasserstein(one.sets[name], originals)
            apart = wasserstein_without_twins(one.sets[name], originals, seed)
            paper = published_wasserstein(one.source, one.encoder, name)
            rows.append([one.source, one.texts, TITLE[name], whole, paper, apart])
            if one is main:
                summary |= {
                    f"{name}/wasserstein": whole,
                    f"{name}/wasserstein_without_twins": apart,
                }
    caption = f"Wasserstein distance to the originals, in {main.encoder} (paper: 10,000 texts)."
    table = Table("wasserstein", caption, COLUMNS, rows, in_terminal=True).without_empty_columns()
    blocks: list[Block] = [HOW_TO_READ, table, _map(run, main, seed)]
    return Analysis(summary, [Section("How far the embeddings move", blocks)])


def _map(run: RunFolder, main: Embeddings, seed: int) -> Figure:
    names = ["sentence", "matched_words"]
    originals, *altered = tsne([main.sets[name] for name in [ORIGINAL, *names]], seed)
    caption = (
        f"One t-SNE map of {main.texts:,} texts from {main.source} and their altered copies, "
        "shown a removal at a time (the paper's Figure 1)."
    )
    dots = {"s": min(20, max(1, 6000 / main.texts)), "linewidths": 0, "alpha": 0.7}
    with figure(run, "shift_tsne", caption, (8, 4.2)) as (canvas, block):
        panels = canvas.subplots(1, 2, sharex=True, sharey=True)
        for axes, name, points in zip(panels, names, altered, strict=True):
            axes.scatter(*originals.T, color=COLOUR[ORIGINAL], label="original", **dots)
            axes.scatter(*points.T, color=COLOUR[name], label=f"{TITLE[name]} removed", **dots)
            axes.set_axis_off()
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=2)
    return block
