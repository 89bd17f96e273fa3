"""The sections of a shift run's report."""

import math
from collections import defaultdict
from typing import Any

from attriscope.report.blocks import Analysis, Cell, Section, Table
from attriscope.report.shift import published
from attriscope.report.shift.detection import detection
from attriscope.report.shift.distances import distances
from attriscope.report.shift.embeddings import MIN_TEXTS, gather
from attriscope.runs.folder import RunFolder
from attriscope.xai.text.shift.search_space import BUDGET, explored


def analyse(run: RunFolder) -> Analysis:
    gathered, seed = gather(run), run.config()["seed"]
    facts = run.manifest().facts
    sizes: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in facts.items():
        if key.startswith("search_space/"):
            source, _, name = key.removeprefix("search_space/").rpartition("/")
            sizes[source][name] = value
    analysis = Analysis()
    if gathered:
        analysis = distances(run, gathered, seed) + detection(run, gathered, seed)
        analysis.summary["shift/texts"] = gathered[0].texts
    if few := sorted(sizes.keys() - {one.source for one in gathered}):
        note = f"Under {MIN_TEXTS} texts were embedded from {', '.join(few)}: too few to compare."
        analysis += Analysis(sections=[Section("Not compared", [note])])
    return analysis + _search_space(sizes)


def _search_space(sizes: dict[str, dict[str, Any]]) -> Analysis:
    paper = {"words": published.WORDS, "sentences": published.SENTENCES}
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
    table = Table("search_space", "Mean size of a text (the paper's section 2.2).", columns, rows)
    return Analysis(sections=[Section("Search space", [how_to_read, table])])
