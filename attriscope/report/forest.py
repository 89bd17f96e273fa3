"""The GUTEK paper's Figure 3: each method at its own granularity, side by side."""

import heapq
from functools import partial

from attriscope.analysis.scores import Results
from attriscope.report.blocks import Analysis, Block, Section
from attriscope.report.page import fill
from attriscope.report.text.shading import MOST_CHARACTERS, panels

MOST_TEXTS, OPEN_TEXTS = 20, 3
HOW_TO_READ = (
    "A sentence shows a deciding word in its context, and a word is quicker to take in. "
    "The texts were held out from the forest; the shortest comes first."
)


def analyse(results: Results) -> Analysis:
    methods = results.manifest.methods
    explained = (sample for sample in results.run.samples if not sample.skipped)
    shown = heapq.nsmallest(MOST_TEXTS, explained, key=lambda one: len(one.text))
    if not shown:
        return Analysis()
    # A method's last panel is its finest.
    finest = partial(panels, characters=MOST_CHARACTERS, signed=results.manifest.signed)
    texts = [(one, [[*finest(one, [name])][-1] for name in methods]) for one in shown]
    blocks: list[Block] = [HOW_TO_READ, fill("text_examples.html", texts=texts, opened=OPEN_TEXTS)]
    return Analysis(sections=[Section("Sentences beside words", blocks, "papers")])
