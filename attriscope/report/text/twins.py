"""Text twins: whether each shortcut was learned, and which methods and audits found it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from attriscope.analysis.scores import Results
from attriscope.report.blocks import Analysis, Cell, Finding, Section, Table
from attriscope.report.formatting import counted

TOP = 3


def analyse(results: Results) -> Analysis:
    if results.manifest.task != "text_twins":
        return Analysis()
    plantings = {one.id: vars(one) for one in results.run.plantings}
    proven = [one for one in plantings.values() if one["proven"]]
    found = sum((one["ranks"]["shortcut"] or np.inf) <= TOP for one in proven)
    false = sum(one["ranks"]["clean"] is not None for one in proven)
    summary = {"twins/planted": len(plantings), "twins/proven": len(proven)}
    shares = {"twins/audit_top3": found, "twins/audit_clean": false}
    learned = (
        f"In {len(proven)} of {counted(len(plantings), 'planting')}, the twin follows its shortcut "
        "against the text's class at least 50 points more often than the clean twin does, or than "
        "it follows one word of a pair."
    )
    if proven:
        sentence = (
            f"The audit has the planted shortcut among its top {TOP} findings for {found} of "
            f"{counted(len(proven), 'twin')}, and reports it for the clean twin in {false}."
        )
    else:
        sentence = "No twin learned its shortcut, so nothing is scored."
        learned += " Give more texts, or raise --optimiser.epochs."
    blocks = [_plantings(plantings), *([_by_kind(results)] if proven else [])]
    return Analysis(
        summary | {key: count / len(proven) if proven else None for key, count in shares.items()},
        [Section("Twins", list(blocks))],
        findings=[Finding(sentence, learned, "twins", 1.0)],
    )


def _plantings(plantings: dict[str, dict[str, Any]]) -> Table:
    return Table(
        "twins",
        "Each planting. Follows is the share of rightly refused texts of other classes that get "
        "the shortcut's class once it is inserted. "
        "Rank is the shortcut's among the audit's findings.",
        [
            *(
                "Planting",
                "Shortcut",
                "Class",
                "Texts",
                "Follows",
                "Clean follows",
                "One word",
                "Proven",
            ),
            "Rank",
            "Clean rank",
        ],
        [
            [
                *(name, one["written"], one["label"], one["conflicts"]),
                *(one["follows"]["shortcut"], one["follows"]["clean"], one["follows"].get("part")),
                *(
                    "yes" if one["proven"] else "no",
                    one["ranks"]["shortcut"],
                    one["ranks"]["clean"],
                ),
            ]
            for name, one in plantings.items()
        ],
        in_terminal=True,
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
    return Table(
        "twin_methods", caption, ["Kind", "Method", "Twin gap", "Low", "High", *titles], rows
    )
