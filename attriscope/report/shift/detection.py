"""Experiment 2: how well a random forest detects each removal (the paper's Figure 2)."""

from typing import NamedTuple

from attriscope.report.blocks import Analysis, Block, Cell, Figure, Section, Table
from attriscope.report.drawing import GREY, INK, figure
from attriscope.report.shift.embeddings import COLOUR, TITLE, Embeddings
from attriscope.report.shift.published import published_accuracy
from attriscope.runs.folder import RunFolder
from attriscope.xai.text.shift.alterations import ORIGINAL
from attriscope.xai.text.shift.detection import SPLITS, Detection, detect

REMOVALS = ("few_words", "sentence", "rejoined")
HOW_TO_READ = (
    "A random forest learns to tell altered texts from originals by their embeddings, and is "
    "tested on a quarter of them: 0.5 is chance. The paper splits at random, which leaves most "
    "test texts with a twin of the other class in training and can push the forest below chance. "
    "The paired split keeps each text beside its twin. The paper's word removal also re-joins the "
    "text's tokens; here words are cut out, and re-joining alone is the control."
)


class Result(NamedTuple):
    embeddings: Embeddings
    removal: str
    by_split: dict[str, Detection]
    paper: float | None


def detection(run: RunFolder, gathered: list[Embeddings], seed: int) -> Analysis:
    results = [
        Result(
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
    blocks: list[Block] = [HOW_TO_READ, *_tables(results), _bars(run, gathered, results)]
    return Analysis(summary, [Section("Whether a removal can be detected", blocks)])


def _tables(results: list[Result]) -> list[Table]:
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
        ).without_empty_columns(),
        Table(
            "forest_details",
            "The same with 95% intervals over test texts, and the chosen depth.",
            [*head, "Split", "Accuracy", "Low", "High", "Tested", "Depth"],
            full,
            folded=True,
        ),
    ]


def _bars(run: RunFolder, gathered: list[Embeddings], results: list[Result]) -> Figure:
    caption = "The forest's test accuracy with 95% intervals (the paper's Figure 2)."
    size = (8, 1.3 + 0.7 * len(gathered))
    with figure(run, "shift_forest", caption, size) as (canvas, block):
        for axes, split in zip(canvas.subplots(1, 2, sharey=True), SPLITS, strict=True):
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
        canvas.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=4)
    return block
