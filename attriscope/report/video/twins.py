"""Whether the methods tell a pulse model from its twins, which have learned a shortcut."""

import json
from typing import Any

import numpy as np

from attriscope.analysis.scores import Results, Scores
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Finding, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY
from attriscope.report.formatting import counted

WHAT = {
    "lamp": "a blinking lamp in a corner",
    "nod": "a nod of the head",
    "cheek": "one cheek alone",
}
CLEAR_GAP = 0.25  # Of a map's mass.
INTRODUCTION = (
    "A twin is a copy of the model that was taught to read a shortcut. In a conflict test the "
    "shortcut beats at another rate than the face: a twin is proven if it reads the shortcut while "
    "the model still reads the face, on three clips of four. Both then see the same clips, with "
    "the shortcut in step with the face. A good method puts the twin's map on the shortcut, and "
    "not the model's. The model may rightly use a cheek, or the edges where a nod shows, too."
)

Conflicts = list[dict[str, Any]]


def analyse(results: Results) -> Analysis:
    if results.manifest.task != "video_twins":
        return Analysis()
    analysis, rows, proven = Analysis(), [], []
    for name in results.config["twins"]["shortcuts"]:
        path = results.run.path / "twins" / f"{name}.json"
        if not path.exists():  # The run is unfinished.
            continue
        proof = json.loads(path.read_text(encoding="utf-8"))
        conflicts = proof["conflicts"]
        counts = [sum(one[key] for one in conflicts) for key in ("twin_follows", "honest_stays")]
        rows.append([name, len(conflicts), *counts, "yes" if proof["proven"] else "no"])
        analysis.summary[f"twins/{name}/proven"] = proof["proven"]
        if not proof["proven"]:
            analysis.findings.append(_unproven(name, conflicts, *counts))
        elif methods := _scored(results, name):
            proven.append(name)
            judged = [one for one in methods if one not in results.manifest.controls]
            analysis.findings += _told_apart(name, judged, results.scores, conflicts, *counts)

    columns = ["Twin", "Clips", "Twin reads the shortcut", "Model reads the face", "Proven"]
    caption = "The conflict tests. An unproven twin is not scored."
    blocks: list[Block] = [INTRODUCTION, Table("twin_proofs", caption, columns, rows, True)]
    if proven:
        blocks += _masses(results, proven)
    return analysis + Analysis(sections=[Section("Twins", blocks)])


def _scored(results: Results, *names: str) -> list[str]:
    methods = [*results.manifest.methods, "motion cue"]
    return results.scores.having(methods, *(f"{name}_gap" for name in names))


def _evidence(conflicts: Conflicts, follows: int, stays: int) -> str:
    return (
        f"With the shortcut at another rate, the twin read it in {follows} of "
        f"{counted(len(conflicts), 'clip')}, and the model read the face in {stays}."
    )


def _unproven(name: str, conflicts: Conflicts, follows: int, stays: int) -> Finding:
    if stays < follows:
        cause = f"the model itself is moved by {WHAT[name]}. Try a weaker --twins.{name}"
    else:
        cause = f"it did not learn to read {WHAT[name]}. Try more --twins.steps"
    return Finding(
        f"The {name} twin is not proven, and not scored: {cause}.",
        _evidence(conflicts, follows, stays),
        "twin",
        importance=0.2,
        samples=[one["sample"] for one in conflicts],
    )


def _told_apart(
    name: str, methods: list[str], scores: Scores, conflicts: Conflicts, follows: int, stays: int
) -> list[Finding]:
    best = scores.best(methods, f"{name}_gap")
    if best is None:
        return []
    gaps = {method: scores.average(method, f"{name}_gap") or 0.0 for method in methods}
    clear = sorted((one for one in gaps if gaps[one] >= CLEAR_GAP), key=lambda one: -gaps[one])
    others = [one for one in gaps if one not in clear]
    sentence = f"A model that reads {WHAT[name]} is given away by {', '.join(clear) or 'no method'}"
    sentence += f", but not by {', '.join(others)}." if clear and others else "."
    twin, honest = (scores.estimate(best, f"{name}_{who}") for who in ("twin", "honest"))
    evidence = (
        f"On {counted(twin.n, 'clip')}, {best} gives the shortcut a share of {twin.value:.2f} in "
        f"the twin and {honest.value:.2f} in the model. A method counts from a gap of {CLEAR_GAP}. "
        + _evidence(conflicts, follows, stays)
    )
    importance = min(max(twin.value or 0.0, 0.3), 1.0)
    measures: dict[str, float | str | None] = {"twin": twin.value, "honest": honest.value}
    return [Finding(sentence, evidence, "twin", importance, measures=measures)]


def _masses(results: Results, proven: list[str]) -> list[Block]:
    scores = results.scores
    methods = _scored(results, *proven)
    rows: list[list[Cell]] = [
        [
            *(name, method),
            *(scores.average(method, f"{name}_{who}") for who in ("twin", "honest")),
            *scores.estimate(method, f"{name}_gap")[:4],
        ]
        for name in proven
        for method in _scored(results, name)
    ]
    caption = "The share of each map that lies on the shortcut; for a nod, also motion's share."
    columns = ["Shortcut", "Method", "Twin", "Model", "Gap", "Low", "High", "Clips"]

    @figure("twins", f"{caption} Far apart is good.", height=0.8 + 0.17 * len(methods))
    def pairs(canvas: Canvas) -> None:
        panels = canvas.subplots(1, len(proven), sharey=True, squeeze=False)[0]
        for axes, name in zip(panels, proven, strict=True):
            twin, honest = (
                np.array([scores.average(method, f"{name}_{who}") for method in methods], float)
                for who in ("twin", "honest")
            )
            axes.hlines(methods, honest, twin, color=GREY, linewidth=0.8)
            axes.plot(honest, methods, "o", color=COLOURS[0], label="the model", fillstyle="none")
            axes.plot(twin, methods, ".", color=COLOURS[1], label="its twin")
            axes.update_datalim([(0, 0), (1, 0)])
            axes.set(title=name, xmargin=0.08)
            axes.locator_params(axis="x", nbins=3)
        panels[0].invert_yaxis()
        canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)

    return [pairs, Table("twins", caption, columns, rows)]
