"""Planted shortcuts in texts: whether each was learned, and which methods and audits found it."""

from collections.abc import Sequence

import numpy as np

from attriscope.analysis.scores import Results
from attriscope.analysis.text.twins import planted_shortcuts
from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.xai.samples import Planting


def analyse(results: Results) -> Analysis:
    if results.manifest.task != "text_twins":
        return Analysis()
    plantings = list(results.run.plantings)
    summary, finding = planted_shortcuts(plantings)
    blocks: list[Block] = [_plantings(plantings)]
    if summary["twins/proven"]:
        blocks.append(_by_kind(results))
    section = Section("Planted shortcuts", blocks, shareable=True)
    return Analysis(summary, [section], findings=[finding])


def _plantings(plantings: Sequence[Planting]) -> Table:
    return Table(
        "twins",
        "Each planted shortcut. Follows is the share of texts of other classes whose answer turns "
        "to the shortcut's class once it is inserted; clean is the model trained without it. Rank "
        "is the shortcut's among the audit's findings.",
        [
            *("Planting", "Shortcut", "Class", "Texts", "Follows", "Clean follows", "One word"),
            *("Proven", "Rank", "Clean rank"),
        ],
        [
            [
                *(one.id, one.written, one.label, one.conflicts),
                *map(one.follows.get, ("shortcut", "clean", "part")),
                *("yes" if one.proven else "no", one.ranks["shortcut"], one.ranks["clean"]),
            ]
            for one in plantings
        ],
        in_terminal=True,
        shareable=True,
        words=["Planting", "Shortcut", "Proven"],
    )


def _by_kind(results: Results) -> Table:
    kinds, scores = np.array([one.kind for one in results.run.samples]), results.scores
    metrics: Sequence[str] = ("shortcut_mass", "clean_mass", "shortcut_first")
    rows: list[list[Cell]] = [
        [
            *(kind, method),
            *scores.estimate_among(kinds == kind, method, "twin_gap")[:3],
            *(scores.estimate_among(kinds == kind, method, one).value for one in metrics),
        ]
        for kind in dict.fromkeys(kinds.tolist())
        for method in scores.having(results.manifest.methods, "twin_gap")
    ]
    titles = [results.manifest.metrics[one].title for one in metrics]
    caption = (
        "Each method by the kind of shortcut. Segments are words, or sentences for a sentence."
    )
    columns = ["Kind", "Method", "Gap to the clean model", "Low", "High", *titles]
    return Table("twin_methods", caption, columns, rows, shareable=True, words=["Kind"])
