"""The GUTEK paper's Figure 3: each method at its own granularity, side by side."""

import heapq

from attriscope.report.blocks import Analysis, Block, Section
from attriscope.report.templating import render
from attriscope.report.text.examples import MOST_TEXTS, OPEN_TEXTS
from attriscope.report.text.shading import panels
from attriscope.runs.folder import RunFolder

MOST_CHARACTERS = 20_000  # Enough for a whole film review.
HOW_TO_READ = (
    "A sentence shows a deciding word in its context, and a word is quicker to take in. "
    "The texts were held out from the forest; the shortest comes first."
)


def analyse(run: RunFolder) -> Analysis:
    methods = run.manifest().methods
    explained = (sample for sample in run.samples if not sample.skipped)
    shown = heapq.nsmallest(MOST_TEXTS, explained, key=lambda one: len(one.details["text"]))
    if not shown:
        return Analysis()
    # A method's last panel is its finest.
    texts = [
        (one, [list(panels(one.details, [name], MOST_CHARACTERS))[-1] for name in methods])
        for one in shown
    ]
    blocks: list[Block] = [
        HOW_TO_READ,
        render("text_examples.html", texts=texts, opened=OPEN_TEXTS),
    ]
    return Analysis(sections=[Section("Sentences beside words", blocks)])
