"""How far a removal moves a text's embedding, and whether it can be detected (Figures 1 and 2)."""

import math
from typing import Any

from attriscope.analysis.scores import Results
from attriscope.analysis.text.shift import MIN_TEXTS, Detected, Shift
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY, INK
from attriscope.xai.text.shift.alterations import BUDGET, ORIGINAL

TITLE = {
    "original": "nothing",
    "sentence": "one sentence",
    "matched_words": "as many words",
    "few_words": "five words",
    "published_sentence": "one sentence, as published",
    "published_words": "five words, as published",
    "rejoined": "nothing, re-joined",
}
COLOUR = {
    "original": COLOURS[0],
    "sentence": COLOURS[2],
    "matched_words": COLOURS[1],
    "few_words": COLOURS[1],
    "published_sentence": COLOURS[5],
    "published_words": COLOURS[4],
    "rejoined": GREY,
}
DISTANCES = (
    "Each text is embedded as the encoder's first token. W1 is the least mean distance that moves "
    "the altered set onto the originals. It mostly pairs a text with its own original, so it also "
    "grows with harmless changes. The last column compares half of the texts with the "
    "other half: only what exceeds the row for nothing removed is a shift of the distribution."
)
COLUMNS = ["Data", "Texts", "Removed", "W1", "Paper", "W1 between halves"]
DETECTION = (
    "A random forest learns to tell altered texts from originals by their embeddings, and is "
    "tested on a quarter of them: 0.5 is chance. The paper splits at random, which leaves most "
    "test texts with their other version in training and can push the forest below chance. "
    "The paired split keeps both versions together."
)
PUBLISHED = (
    "The paper's values stand beside the removals marked “as published”, which follow its code. "
    "They also change the spacing: words are glued together, and a sentence leaves its spaces "
    "behind. The other removals cut text out and change nothing else. The paper's forests had "
    "18,891 texts. Its notebooks for Amazon, NYT and Reddit load SQuAD's texts, so its values "
    "for those may be Wikipedia's."
)


def analyse(results: Results) -> Analysis:
    shift, sections = Shift(results), []
    if shift.distances:
        moved = _distances(shift)
        sections.append(Section("How far the embeddings move", moved, "papers", shareable=True))
    if found := shift.detected:
        forest: list[Block] = [DETECTION, PUBLISHED, *_tables(found), _bars(found)]
        title = "Whether a removal can be detected"
        sections.append(Section(title, forest, "papers", shareable=True))
    if few := sorted(shift.sizes.keys() - {one.source for one in shift.gathered}):
        note = f"Under {MIN_TEXTS} texts were embedded from {', '.join(few)}: too few to compare."
        sections.append(Section("Not compared", [note], "notes"))
    sections.append(Section("Search space", _search_space(shift), "papers", shareable=True))
    return Analysis(shift.summary() if shift.gathered else {}, sections)


def _search_space(shift: Shift) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            source,
            size.get("texts"),
            size["words"],
            size["sentences"],
            f"10^{size['words'] * math.log10(2):.1f}",
            2 ** min(size["sentences"], 1000),
            100 * size["explored_at_mean"],
            100 * size["explored"] if "explored" in size else None,
        ]
        for source, size in shift.search_spaces().items()
    ]
    columns = ["Data", "Texts", "Words", "Sentences", "2^words", "2^sentences"]
    columns += ["Explored %", "Explored %, mean"]
    how_to_read = (
        "A text of n segments has 2^n altered copies. Words are NLTK's tokens, punctuation among "
        f"them. The paper gives the share that {BUDGET} samples explore for a text with the mean "
        "number of sentences; the last column is the mean of each text's own share."
    )
    caption = "The mean size of a text, as in section 2.2 of the GUTEK paper."
    table = Table("search_space", caption, columns, rows, shareable=True, words=["2^words"])
    return [how_to_read, table]


def _distances(shift: Shift) -> list[Block]:
    rows: list[list[Cell]] = [
        [one.source, one.texts, TITLE[name], *values] for one, name, *values in shift.distances
    ]
    encoder = shift.gathered[0].encoder
    caption = f"Wasserstein distance to the originals, in {encoder} (paper: 10,000 texts)."
    table = Table("wasserstein", caption, COLUMNS, rows, in_terminal=True)
    return [DISTANCES, table.without_empty_columns(), _map(shift)]


def _map(shift: Shift) -> Figure:
    main = shift.gathered[0]
    names: list[str] = [name for name in ("sentence", "matched_words") if name in main.sets]
    caption = (
        f"One t-SNE map of {main.texts:,} texts from {main.source} and their altered copies, "
        "shown a removal at a time (the paper's Figure 1)."
    )
    dots = {"s": min(10, max(0.5, 2000 / main.texts)), "linewidths": 0, "alpha": 0.7}

    @figure("shift_tsne", caption, 2.3)
    def block(canvas: Canvas) -> None:
        originals, *altered = shift.projected(names)
        panels = canvas.subplots(1, len(names), sharex=True, sharey=True, squeeze=False)[0]
        for axes, name, points in zip(panels, names, altered, strict=True):
            axes.scatter(*originals.T, color=COLOUR[ORIGINAL], label="original", **dots)
            axes.scatter(*points.T, color=COLOUR[name], label=f"{TITLE[name]} removed", **dots)
            axes.set_axis_off()
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), markerscale=2)

    return block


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
            "The test accuracy of a random forest that tells altered texts from originals, beside "
            "Table 2 of the GUTEK paper.",
            [*head, "Paper", "Random split", "Paired split"],
            brief,
            in_terminal=True,
            shareable=True,
            words=["Removed"],
        ).without_empty_columns(),
        Table(
            "forest_details",
            "The accuracy of a random forest that tells altered texts from originals, with "
            "intervals over the test texts, and its chosen depth.",
            [*head, "Split", "Accuracy", "Low", "High", "Tested", "Depth"],
            full,
            folded=True,
            shareable=True,
            words=["Removed", "Split"],
        ),
    ]


def _bars(results: list[Detected]) -> Figure:
    caption = (
        "A random forest's accuracy at telling altered texts from originals, with 95% intervals "
        "(the paper's Figure 2). The dashed line is chance."
    )
    encoders = list(dict.fromkeys(one.embeddings.encoder for one in results))
    sources = list(dict.fromkeys(one.embeddings.source for one in results))
    removals = list(dict.fromkeys(one.removal for one in results))
    step = 0.8 / len(removals)
    height = 0.9 + len(encoders) * (0.3 + 0.08 * len(sources) * (len(removals) + 1))

    @figure("shift_forest", caption, height)
    def block(canvas: Canvas) -> None:
        splits = list(results[0].by_split)
        rows = canvas.subplots(len(encoders), len(splits), sharex=True, sharey=True, squeeze=False)
        entries: dict[str, Any] = {}
        for one, removal, by_split, paper in results:
            place = sources.index(one.source) - 0.4 + step * (removals.index(removal) + 0.5)
            for axes, split in zip(rows[encoders.index(one.encoder)], splits, strict=True):
                value, low, high = by_split[split].accuracy[:3]
                entries[TITLE[removal]] = axes.barh(place, value, 0.9 * step, color=COLOUR[removal])
                if low is not None:
                    axes.hlines(place, low, high, color=INK, linewidth=1)
                if paper is not None and split == "random":
                    (entries["paper"],) = axes.plot(paper, place, "D", color=INK, mfc="white", ms=3)
        for row, encoder in zip(rows, encoders, strict=True):
            row[0].set_title(encoder, loc="right")
            for axes in row:
                axes.axvline(0.5, color=GREY, linestyle="--", linewidth=1)
                axes.set(xlim=(0, 1), ylim=(len(sources) - 0.5, -0.5))
                axes.set_yticks(range(len(sources)), sources)
        for axes, split in zip(rows[-1], splits, strict=True):
            axes.set_xlabel(f"Accuracy,\n{split} split")
        canvas.legend(
            handles=[*entries.values()], labels=[*entries], loc="outside lower center", ncols=2
        )

    return block
