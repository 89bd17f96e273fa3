"""How far a removal moves a text's embedding, and whether it can be detected (Figures 1 and 2)."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

from attriscope.analysis.scores import Results
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import GREY, INK
from attriscope.report.shift.embeddings import (
    COLOUR,
    MIN_TEXTS,
    SENTENCES,
    TITLE,
    WORDS,
    Embeddings,
    gather,
    published_accuracy,
    published_wasserstein,
)
from attriscope.xai.text.shift.alterations import BUDGET, ORIGINAL, explored
from attriscope.xai.text.shift.distances import (
    SPLITS,
    Detection,
    detect,
    tsne,
    wasserstein,
    wasserstein_without_twins,
)

DISTANCES = (
    "Each text is embedded as the encoder's first token. W1 is the least mean distance that moves "
    "the altered set onto the originals. It mostly pairs a text with its own original, so it also "
    "grows with harmless changes. The column without twins compares half of the texts with the "
    "other half: only what exceeds the row for nothing removed is a shift of the distribution."
)
COLUMNS = ["Data", "Texts", "Removed", "W1", "Paper", "W1 without twins"]
REMOVALS = ("few_words", "sentence", "rejoined")
DETECTION = (
    "A random forest learns to tell altered texts from originals by their embeddings, and is "
    "tested on a quarter of them: 0.5 is chance. The paper splits at random, which leaves most "
    "test texts with a twin of the other class in training and can push the forest below chance. "
    "The paired split keeps each text beside its twin. The paper's word removal also re-joins the "
    "text's tokens; here words are cut out, and re-joining alone is the control."
)


def analyse(results: Results) -> Analysis:
    gathered, seed = gather(results.run), results.config["seed"]
    facts = results.manifest.facts
    sizes: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in facts.items():
        if key.startswith("search_space/"):
            source, _, name = key.removeprefix("search_space/").rpartition("/")
            sizes[source][name] = value
    analysis = Analysis()
    if gathered:
        analysis = _distances(gathered, seed) + _detection(gathered, seed)
        analysis.summary["shift/texts"] = gathered[0].texts
    if few := sorted(sizes.keys() - {one.source for one in gathered}):
        note = f"Under {MIN_TEXTS} texts were embedded from {', '.join(few)}: too few to compare."
        analysis += Analysis(sections=[Section("Not compared", [note], "notes")])
    return analysis + _search_space(sizes)


def _search_space(sizes: dict[str, dict[str, Any]]) -> Analysis:
    paper = {"words": WORDS, "sentences": SENTENCES}
    rows: list[list[Cell]] = [
        [
            source,
            size.get("texts"),
            size["words"],
            size["sentences"],
            f"10^{size['words'] * math.log10(2):.1f}",
            2 ** min(size["sentences"], 1000),
            100 * explored(size["sentences"]),
            100 * size["explored"] if "explored" in size else None,
        ]
        for source, size in [*sizes.items(), ("The paper (SQuAD 2.0)", paper)]
    ]
    columns = ["Data", "Texts", "Words", "Sentences", "2^words", "2^sentences"]
    columns += ["Explored %", "Explored %, mean"]
    how_to_read = (
        "A text of n segments has 2^n altered copies. Words are NLTK's tokens, punctuation among "
        f"them. The paper gives the share that {BUDGET} samples explore for a text with the mean "
        "number of sentences; the last column is the mean of each text's own share."
    )
    table = Table(
        "search_space",
        "Mean size of a text (the paper's section 2.2).",
        columns,
        rows,
        shareable=True,
        words=["2^words"],
    )
    return Analysis(
        sections=[Section("Search space", [how_to_read, table], "papers", shareable=True)]
    )


def _distances(gathered: list[Embeddings], seed: int) -> Analysis:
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
    blocks: list[Block] = [DISTANCES, table, _map(main, seed)]
    return Analysis(
        summary, [Section("How far the embeddings move", blocks, "papers", shareable=True)]
    )


def _map(main: Embeddings, seed: int) -> Figure:
    names = ["sentence", "matched_words"]
    caption = (
        f"One t-SNE map of {main.texts:,} texts from {main.source} and their altered copies, "
        "shown a removal at a time (the paper's Figure 1)."
    )
    dots = {"s": min(10, max(0.5, 2000 / main.texts)), "linewidths": 0, "alpha": 0.7}

    @figure("shift_tsne", caption, 2.3)
    def block(canvas: Canvas) -> None:
        originals, *altered = tsne([main.sets[name] for name in [ORIGINAL, *names]], seed)
        panels = canvas.subplots(1, 2, sharex=True, sharey=True)
        for axes, name, points in zip(panels, names, altered, strict=True):
            axes.scatter(*originals.T, color=COLOUR[ORIGINAL], label="original", **dots)
            axes.scatter(*points.T, color=COLOUR[name], label=f"{TITLE[name]} removed", **dots)
            axes.set_axis_off()
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), markerscale=2)

    return block


class Detected(NamedTuple):
    embeddings: Embeddings
    removal: str
    by_split: dict[str, Detection]
    paper: float | None


def _detection(gathered: list[Embeddings], seed: int) -> Analysis:
    results = [
        Detected(
            one,
            name,
            {split: detect(one.sets[ORIGINAL], one.sets[name], split, seed) for split in SPLITS},
            published_accuracy(one.source, one.encoder, name),
        )
        for one in gathered
        for name in REMOVALS
    ]
    summary = {
        f"{result.removal}/forest_{split}": found.accuracy.value
        for result in results[: len(REMOVALS)]
        for split, found in result.by_split.items()
    }
    blocks: list[Block] = [DETECTION, *_tables(results), _bars(gathered, results)]
    return Analysis(
        summary, [Section("Whether a removal can be detected", blocks, "papers", shareable=True)]
    )


def _tables(results: list[Detected]) -> list[Table]:
    brief: list[list[Cell]] = []
    full: list[list[Cell]] = []
    for one, removal, by_split, paper in results:
        names: list[Cell] = [one.source, one.encoder, one.texts, TITLE[removal]]
        brief.append([*names, paper, *(found.accuracy.value for found in by_split.values())])
        for split, (accuracy, depth) in by_split.items():
            full.append(
                [*names, split, accuracy.value, accuracy.low, accuracy.high, accuracy.n, depth]
            )
    head = ["Data", "Encoder", "Texts", "Removed"]
    return [
        Table(
            "forest",
            "The forest's test accuracy (the paper's Table 2).",
            [*head, "Paper", "Random split", "Paired split"],
            brief,
            in_terminal=True,
            shareable=True,
            words=["Removed"],
        ).without_empty_columns(),
        Table(
            "forest_details",
            "The same with 95% intervals over test texts, and the chosen depth.",
            [*head, "Split", "Accuracy", "Low", "High", "Tested", "Depth"],
            full,
            folded=True,
            shareable=True,
            words=["Removed", "Split"],
        ),
    ]


def _bars(gathered: list[Embeddings], results: list[Detected]) -> Figure:
    caption = "The forest's test accuracy with 95% intervals (the paper's Figure 2)."

    @figure("shift_forest", caption, 1.3 + 1.0 * len(gathered))
    def block(canvas: Canvas) -> None:
        for axes, split in zip(canvas.subplots(2, sharex=True), SPLITS, strict=True):
            for index, (_, removal, by_split, paper) in enumerate(results):
                row, place = divmod(index, len(REMOVALS))
                height, accuracy = row + 0.27 * (place - 1), by_split[split].accuracy
                axes.barh(height, accuracy.value, 0.24, color=COLOUR[removal], label=TITLE[removal])
                if accuracy.low is not None:
                    axes.hlines(height, accuracy.low, accuracy.high, color=INK, linewidth=1)
                if paper is not None and split == "random":
                    axes.plot(paper, height, "D", color=INK, markerfacecolor="white", label="paper")
            axes.axvline(0.5, color=GREY, linestyle="--", linewidth=1)
            axes.set(xlim=(0, 1), ylim=(len(gathered) - 0.5, -0.5), title=f"{split} split")
            axes.set_yticks(
                range(len(gathered)), [f"{one.encoder}\n{one.source}" for one in gathered]
            )
        handles, labels = canvas.axes[0].get_legend_handles_labels()
        entries = dict(zip(labels, handles, strict=True))
        canvas.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=2)

    return block
