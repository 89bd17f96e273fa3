"""The phrases that an audit tried, and the findings that they confirm."""

from collections.abc import Sequence

import numpy as np

from attriscope.analysis.scores import Results
from attriscope.report.blocks import (
    Analysis,
    Block,
    Canvas,
    Cell,
    Figure,
    Finding,
    Section,
    Table,
    figure,
)
from attriscope.report.drawing import COLOURS, GREY
from attriscope.report.formatting import counted, printable
from attriscope.xai.text.audit.evidence import Evidence, PhraseTrial, confirmed

MOST_DRAWN = 10
METHOD = (
    "Each phrase was nominated by its attribution in some texts, and tried on the others: deleted "
    "wherever it occurs, and inserted where the model answers otherwise. The control changes as "
    "many other words. Whether a cue is a fair one or a shortcut, only you can tell."
)


def analyse(results: Results) -> Analysis:
    if results.config.get("experiment") != "audit":
        return Analysis()
    tried = [
        Evidence.from_json(one.evidence)
        for one in results.run.phrases
        if one.samples == results.manifest.planned  # A run that grew tries them anew.
    ]
    found = confirmed(tried)
    words = _Words(results)
    findings = [_finding(one, words) for one in found]
    if not found and not results.unfinished:
        findings = [_nothing_found(tried)]
    others = sorted((one for one in tried if one not in found), key=lambda one: -one.decides)
    blocks: list[Block] = [
        METHOD,
        *([_bars(found, words)] if found else []),
        _table(found, others, words),
    ]
    return Analysis(
        {"phrases/tried": len(tried), "phrases/confirmed": len(found)},
        [Section("Phrases that it relies on", blocks if tried else [], chapter="model")],
        findings=findings,
    )


class _Words:
    """How to speak of this model's outputs."""

    def __init__(self, results: Results) -> None:
        self.labels = results.manifest.facts["model/labels"]
        self.is_score = results.manifest.facts["model/outputs"] == "score"
        self.unit = " in log-odds" if results.manifest.facts["model/scale"] == "probability" else ""

    def pull(self, cue: Evidence) -> str:
        if self.is_score:
            return "raises the score" if cue.sign > 0 else "lowers the score"
        return f"speaks {'for' if cue.sign > 0 else 'against'} {self.labels[cue.output]}"

    def outcome(self, trials: Sequence[PhraseTrial]) -> str:
        decided, control = np.sum([(one.decided, one.control_decided) for one in trials], axis=0)
        effect, usual = np.mean([(one.effect, one.control) for one in trials], axis=0)
        what = (
            "moves the score by over half its deviation" if self.is_score else "changes the answer"
        )
        return (
            f"{what} in {decided} of {counted(len(trials), 'text')} (other words: {control}), with "
            f"a mean effect of {effect:.2f}{self.unit} ({usual:.2f})"
        )


def _finding(cue: Evidence, words: _Words) -> Finding:
    is_pair = len(cue.phrases) > 1
    sentence = f"“{cue.written}”{', together,' if is_pair else ''} {words.pull(cue)}"
    if round(cue.decides, 2):
        sentence += f", and decides about {cue.decides:.0%} of the answers"
    evidence = [f"It is in {cue.having:,} of {cue.texts:,} texts that did not nominate it."]
    evidence += [
        f"{change} it {words.outcome(trials)}."
        for change, trials in (("Deleting", cue.deleted), ("Inserting", cue.inserted))
        if trials
    ]
    if cue.alone is not None:
        evidence.append(f"Either part, inserted alone, changes at most {max(0, cue.alone):.0%}.")
    if cue.accuracy_with is not None and cue.accuracy_without is not None:
        evidence.append(
            f"Accuracy is {cue.accuracy_with:.0%} on texts with it and {cue.accuracy_without:.0%} "
            "on the others."
        )
    if (after := _share(cue.deleted, "right_after")) is not None:
        evidence.append(
            f"Deleting it takes accuracy from {_share(cue.deleted, 'right_before'):.0%} to "
            f"{after:.0%}, and mends {counted(_errors_caused(cue), 'error')}."
        )
    strongest = sorted(cue.deleted or cue.inserted, key=lambda one: (not one.decided, -one.effect))
    return Finding(
        f"{sentence}.",
        " ".join(evidence),
        "phrase",
        cue.decides,
        [one.id for one in strongest],
        cue.written,
        {"class": words.labels[cue.output], "errors_caused": _errors_caused(cue)},
    )


def _nothing_found(tried: Sequence[Evidence]) -> Finding:
    if tried:
        evidence = (
            f"{counted(len(tried), 'phrase')} were deleted and inserted in {tried[0].texts:,} "
            "texts, and none did clearly more than other words do."
        )
    else:
        evidence = "No phrase carries attribution in two texts or more."
    advice = " A few hundred texts give an audit much more to go on."
    few = not tried or tried[0].texts < 50
    return Finding(
        "No recurring phrase was shown to decide its answers.",
        evidence + advice * few,
        "phrase",
        0.0,
    )


def _share(trials: Sequence[PhraseTrial], field: str) -> float | None:
    known = [value for one in trials if (value := getattr(one, field)) is not None]
    return float(np.mean(known)) if known else None


def _errors_caused(cue: Evidence) -> int:
    return sum(one.right_before is False and bool(one.right_after) for one in cue.deleted)


def _table(found: list[Evidence], others: list[Evidence], words: _Words) -> Table:
    def test(trials: Sequence[PhraseTrial]) -> list[Cell]:
        fields = ("decided", "control_decided", "effect", "control")
        return [len(trials), *(_share(trials, field) for field in fields)]

    titles = ("texts", "decided", "control decided", "effect", "control effect")
    return Table(
        "phrases",
        "Every phrase that was tried. Decided is the share of tried texts whose answer changed.",
        [
            *("Phrase", "Pull", "Confirmed", "Decides", "Texts with it"),
            *(f"{change}: {title}" for change in ("Deleted", "Inserted") for title in titles),
            *("Accuracy with", "Accuracy without"),
        ],
        [
            [
                *(one.written, words.pull(one), "yes" if one in found else "no", one.decides),
                *(one.having, *test(one.deleted), *test(one.inserted)),
                *(one.accuracy_with, one.accuracy_without),
            ]
            for one in found + others
        ],
        folded=True,
    ).without_empty_columns()


def _bars(found: list[Evidence], words: _Words) -> Figure:
    shown = found[:MOST_DRAWN]

    @figure(
        "phrase_effects",
        "The mean effect of deleting and of inserting each confirmed phrase, in the direction of "
        "its pull. A tick marks the effect of as many other words.",
        height=0.9 + 0.27 * len(shown),
    )
    def bars(canvas: Canvas) -> None:
        axes = canvas.subplots()
        for side, name in enumerate(("deleted", "inserted")):
            places = np.arange(len(shown)) + 0.4 * side - 0.2
            effects, controls = (
                [_share(getattr(one, name), field) or 0.0 for one in shown]
                for field in ("effect", "control")
            )
            axes.barh(places, effects, 0.38, color=COLOURS[side], label=name)
            axes.plot(controls, places, "|", color=GREY, markersize=7, markeredgewidth=1.5)
        labels = [printable(one.written, 24) for one in shown]
        axes.set_yticks(range(len(shown)), labels, parse_math=False)
        axes.invert_yaxis()
        axes.set_xlabel(f"Effect{words.unit}")
        axes.legend()

    return bars
