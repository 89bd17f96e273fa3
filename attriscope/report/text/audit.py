"""The phrases that an audit tried."""

from collections.abc import Sequence

import numpy as np

from attriscope.analysis.formatting import printable
from attriscope.analysis.scores import Results
from attriscope.analysis.text.audit import TriedPhrase, text_audit
from attriscope.report.blocks import Analysis, Block, Canvas, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY

MOST_DRAWN = 10
METHOD = (
    "Each phrase was selected as a candidate in half of the texts, and tested on the others: "
    "deleted wherever it occurs, and inserted where the model answers otherwise. The control "
    "deletes or inserts as many other words."
)


def analyse(results: Results) -> Analysis:
    if results.audit is None:
        return Analysis()
    audit = text_audit(results)
    unit = " in log-odds" if results.manifest.facts["model/scale"] == "probability" else ""
    shown = [one for one in audit.phrases if one.is_confirmed][:MOST_DRAWN]
    blocks: list[Block] = [METHOD, *([_bars(shown, unit)] if shown else []), _table(audit.phrases)]
    section = Section("Phrases that it relies on", blocks if audit.phrases else [], "model", True)
    return Analysis(audit.summary, [section], findings=audit.findings)


def _table(phrases: Sequence[TriedPhrase]) -> Table:
    titles = ("texts", "changed", "control changed", "effect", "control effect")
    return Table(
        "phrases",
        "Every phrase that was tested. Changed is the share of those texts whose answer changed. "
        "Suspicion is the second opinion: below 0.5, a phrase is taken as a fair cue.",
        [
            *("Phrase", "Direction", "Confirmed", "Fair", "Suspicion", "Texts with it"),
            *(f"{change}: {title}" for change in ("Deleted", "Inserted") for title in titles),
            *("Accuracy with", "Accuracy without"),
        ],
        [
            [
                *(one.written, one.direction, "yes" if one.is_confirmed else "no"),
                *("yes" if one.is_fair else "no", one.suspicion, one.having),
                *(*one.removed, *one.added, one.accuracy_with, one.accuracy_without),
            ]
            for one in phrases
        ],
        folded=True,
        shareable=True,
        words=["Confirmed", "Fair"],
    ).without_empty_columns()


def _bars(shown: Sequence[TriedPhrase], unit: str) -> Figure:
    @figure(
        "phrase_effects",
        "How far removing and adding each confirmed phrase moves the model's output, on "
        "average. A tick marks the same for as many other words.",
        height=1.1 + 0.27 * len(shown),
    )
    def bars(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for side, name in enumerate(("removed", "added")):
            places = np.arange(len(shown)) + 0.4 * side - 0.2
            edits = [(one.removed, one.added)[side] for one in shown]
            effects, controls = np.array([one[-2:] for one in edits], dtype=float).T
            axes.barh(places, effects, 0.38, color=COLOURS[side], label=name)
            name = "control" if side else ""
            axes.plot(controls, places, "|", color=GREY, ms=7, markeredgewidth=1.5, label=name)
        labels = [printable(one.written, 24) for one in shown]
        axes.set_yticks(range(len(shown)), labels, parse_math=False)
        axes.invert_yaxis()
        axes.set_xlabel(f"Effect{unit}")
        canvas.legend(loc="outside lower center", ncols=3)

    return bars
