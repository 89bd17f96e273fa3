"""What fools the model: each probe's threshold, its interval and its curve."""

from dataclasses import dataclass
from math import ceil, floor, inf
from typing import Any

import numpy as np

from attriscope.analysis.scores import summary_keys
from attriscope.analysis.video.clips import ClipResult, Clips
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
from attriscope.report.formatting import counted
from attriscope.report.video.audit_reliance import listed
from attriscope.xai.statistics import Estimate, group_interval

MODEL = "the model"
HOW_TO_READ = (
    "A probe adds a rhythm at another rate, or degrades the clip, and grows until the rate moves "
    "by over 5 bpm from what was read without it. Its threshold is the strength at which half of "
    "the clips are lost. It needs no label. POS and CHROM, which have learned nothing, get the "
    "same probes on the same crops."
)


@dataclass
class Probed:
    """One probe, over all clips."""

    name: str
    clips: list[ClipResult]

    def __post_init__(self) -> None:
        self.trials: list[dict[str, Any]] = [one.probes[self.name] for one in self.clips]
        self.what, self.unit, self.strengths, self.cause = (
            self.trials[0][key] for key in ("what", "unit", "strengths", "cause")
        )
        self.beside = list(dict.fromkeys(name for one in self.trials for name in one["beside"]))
        self.followed = [one for one in self.trials if one["followed_at"]]
        self.estimate = self.threshold()

    def lost_at(self, reader: str = MODEL) -> np.ndarray:
        """By clip: infinite where the rate always holds, and NaN where there never was one."""
        values = [
            one["lost_at"] if reader == MODEL else one["beside"].get(reader, np.nan)
            for one in self.trials
        ]
        return np.array([inf if one is None else one for one in values])

    def threshold(self, reader: str = MODEL) -> Estimate:
        """The lower median. It is found among ranks, which are finite where thresholds are not."""
        values = self.lost_at(reader)
        order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        ranks = group_interval(range(len(order)), [self.clips[i].group for i in order], "median")

        def at(rank: float | None, rounded: Any) -> float | None:
            value = inf if rank is None else float(values[order[rounded(rank)]])
            return value if value < inf else None

        return ranks._replace(
            value=at(ranks.value, floor), low=at(ranks.low, floor), high=at(ranks.high, ceil)
        )

    def amount(self, strength: float) -> str:
        number = f"{float(f'{strength:.2g}'):g}"
        return {"%": f"{number}%", "CRF": f"CRF {number}"}.get(self.unit, f"{number} {self.unit}")

    def said(self, threshold: float | None) -> str:
        if threshold is None:
            return f"over {self.amount(self.strengths[-1])}"
        return self.amount(threshold) + (" or less" if threshold <= self.strengths[0] else "")


def analyse(clips: Clips) -> Analysis:
    chosen = [one for one in clips.explained if one.probes and "still" not in one.doubt_notes]
    if not chosen:
        return Analysis()
    probes = [Probed(name, chosen) for name in chosen[0].probes]
    summary = {key: value for one in probes for key, value in _summary(one).items()}
    findings = [_fooled(one, one.estimate.value) for one in probes if one.estimate.value]
    if held := [one for one in probes if one.estimate.value is None]:
        findings.append(_withstood(held))
    blocks: list[Block] = [HOW_TO_READ, _table(probes), _curves(probes)]
    return Analysis(summary, [Section("What fools it", blocks, "model")], findings=findings)


def _summary(probe: Probed) -> dict[str, Any]:
    key = f"probe/{probe.name}"
    summary = {**summary_keys(f"{key}/threshold", probe.estimate), f"{key}/unit": probe.unit}
    summary |= {f"{key}/{name}_threshold": probe.threshold(name).value for name in probe.beside}
    if probe.cause:
        doubts = [one["doubt"] for one in probe.followed]
        summary[f"{key}/captured"] = len(doubts)
        summary[f"{key}/doubted"] = sum(map(bool, doubts))
        summary[f"{key}/right_cause"] = sum(one[:1] == [probe.cause] for one in doubts)
    return summary


def _fooled(probe: Probed, threshold: float) -> Finding:
    lost_at, estimate = probe.lost_at(), probe.estimate
    lost = int(np.isfinite(lost_at).sum())
    taken_over = len(probe.followed) >= lost / 2
    effect = "is read as the pulse" if taken_over else "makes the model lose the rate"
    sentence = f"{probe.what[0].upper()}{probe.what[1:]} {effect}, at {probe.said(threshold)}."
    evidence = f"Of {counted(estimate.n, 'clip')}, half are lost at that strength"
    if estimate.n == 1:
        evidence = "The one clip is lost at that strength"
    else:
        if estimate.low is not None:
            evidence += (
                f" (95% interval: {probe.said(estimate.low)} to {probe.said(estimate.high)})"
            )
        evidence += f", and {lost} by {probe.amount(probe.strengths[-1])}"
    if probe.followed:
        doubted = sum(bool(one["doubt"]) for one in probe.followed)
        evidence += (
            f". The reading becomes the rival's rate on {len(probe.followed)}, and is then doubted "
            f"on {doubted}"
        )
    if probe.beside:
        others = (
            f"{one.upper()}'s {probe.said(probe.threshold(one).value)}" for one in probe.beside
        )
        evidence += f". Beside it, the threshold is {listed(list(others))}"
    if unclear := sum("weak" in one.doubt_notes for one in probe.clips):
        clips = counted(unclear, "clip")
        evidence += f". The reading was unclear already on {clips}, where little moves it"
    # The fainter the probe that does it, the more everyday video it will spoil.
    place = np.interp(threshold, probe.strengths, np.linspace(0, 1, len(probe.strengths)))
    importance = lost / estimate.n * (0.95 if probe.cause else 0.6) * (1 - 0.7 * float(place))
    behind = [probe.clips[i].id for i in np.argsort(lost_at, kind="stable")[:lost]]
    measures = {
        "threshold": threshold,
        "low": estimate.low,
        "high": estimate.high,
        "unit": probe.unit,
    }
    return Finding(sentence, f"{evidence}.", "probe", importance, behind, measures=measures)


def _withstood(probes: list[Probed]) -> Finding:
    kept = [
        f"{np.isinf(one.lost_at()).sum()} with {one.what} at {one.amount(one.strengths[-1])}"
        for one in probes
    ]
    evidence = f"Of {counted(probes[0].estimate.n, 'clip')}, the rate holds on {listed(kept)}."
    names = listed([one.name.replace("_", " ") for one in probes])
    sentence = f"The model withstands {counted(len(probes), 'probe')} at full strength: {names}."
    return Finding(sentence, evidence, "probe", 0.3, [one.id for one in probes[0].clips])


def _table(probes: list[Probed]) -> Table:
    beside = list(dict.fromkeys(name for one in probes for name in one.beside))
    rows: list[list[Cell]] = [
        [
            *(one.name, one.unit, *one.estimate[:3], one.strengths[-1]),
            int(np.isfinite(one.lost_at()).sum()),
            *(one.threshold(name).value for name in beside),
        ]
        for one in probes
    ]
    columns = ["Probe", "Unit", "Threshold", "Low", "High", "Tried up to", "Clips lost"]
    caption = (
        f"The strength at which half of {counted(len(probes[0].clips), 'clip')} lose their rate. "
        "A dash says that it is beyond what was tried."
    )
    table = Table("probes", caption, [*columns, *map(str.upper, beside)], rows, in_terminal=True)
    has_intervals = any(one.estimate.low is not None for one in probes)
    return table.keeping([i for i in range(len(table.columns)) if has_intervals or i not in (3, 4)])


def _curves(probes: list[Probed]) -> Figure:
    rows = ceil(len(probes) / 2)
    caption = "The share of the clips whose rate is lost, as each probe grows."

    @figure("probe_curves", caption, 0.3 + 0.95 * rows)
    def curves(canvas: Canvas) -> None:
        lines = {}
        for axes, probe in zip(canvas.subplots(rows, 2, sharey=True).flat, probes, strict=False):
            weakest, *_, strongest = probe.strengths
            for reader, colour in zip([MODEL, *probe.beside], COLOURS, strict=False):
                lost_at = probe.lost_at(reader)
                steps = np.unique([weakest, *lost_at[np.isfinite(lost_at)], strongest])
                lost = (lost_at[~np.isnan(lost_at)] <= steps[:, None]).mean(1)
                style = {"linewidth": 1.6, "zorder": 3} if reader == MODEL else {"linewidth": 0.8}
                (line,) = axes.step(steps, lost, where="post", color=colour, clip_on=False, **style)
                lines[reader if reader == MODEL else reader.upper()] = line
            axes.axhline(0.5, color=GREY, linewidth=0.5, linestyle=":")
            axes.set(xscale="log" if probe.cause else "linear", ylim=(-0.05, 1.05), yticks=[0, 1])
            ticks = probe.strengths[:: max(1, len(probe.strengths) // 2)]
            axes.set_xticks(ticks, [f"{one:g}" for one in ticks])
            axes.minorticks_off()
            axes.set_title(f"{probe.name.replace('_', ' ')} ({probe.unit})", loc="left")
        canvas.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
        canvas.supylabel("share of clips lost", fontsize="medium")

    return curves
