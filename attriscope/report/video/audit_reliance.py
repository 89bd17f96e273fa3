"""What the model relies on: cues and named regions, as findings, tables and figures."""

from dataclasses import replace

import numpy as np

from attriscope.analysis.video.clips import Clips
from attriscope.report.blocks import Analysis, Canvas, Cell, Figure, Finding, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY, dot_with_interval
from attriscope.report.formatting import counted
from attriscope.xai.statistics import Estimate

CUES = {"colour": "changes of colour", "brightness": "changes of brightness", "motion": "motion"}
WORDS = {"mouth": "mouth and chin"}
OFF_THE_SKIN = ("hair", "background")
NOTABLE = 0.2  # A share of the timing that deserves a word.
LEAST_TOTAL = 0.3  # Shares that sum to less name no winner.
SHARES = (
    "A share answers this: if only that cue or region were late, how late would the waveform be? "
    "Shares are signed, and should sum to 1. A real pulse changes brightness too, so that share "
    "alone is no fault."
)
UNCONFIRMED = "This is from the gradient alone: --config audit tests it by changing the video."


def analyse(clips: Clips) -> Analysis:
    if all("still" in one.doubt_notes for one in clips.explained):
        return Analysis()
    found = _cues(clips) + _regions(clips)
    blocks = [block for section in found.sections for block in section.blocks]
    found.sections = [Section("What it reads", [SHARES, *blocks], "model")] if blocks else []
    return found


def _cues(clips: Clips) -> Analysis:
    scores = clips.scores
    if not scores.has("cue", "colour"):
        return Analysis()
    shares = {cue: scores.estimate("cue", cue) for cue in CUES}
    rows: list[list[Cell]] = [
        [cue, *shares[cue][:3], scores.average("cue_test", cue)] for cue in CUES
    ]
    columns = ["Cue", "Share", "Low", "High", "Measured by delaying it"]
    table = Table("cues", "Each cue's share of the timing.", columns, rows).without_empty_columns()
    drawn = _share_figure("cues", "Each cue's share of the waveform's timing.", shares)
    return Analysis(sections=[Section("", [drawn, table])], findings=[_cue_finding(clips)])


def _cue_finding(clips: Clips) -> Finding:
    """Where the shares were measured too, the measurement decides."""
    scores = clips.scores
    source = "cue_test" if scores.has("cue_test", "colour") else "cue"
    shares = {cue: scores.average(source, cue) or 0.0 for cue in CUES}
    if (total := sum(shares.values())) < LEAST_TOTAL:
        return _unexplained(total, "cue")
    first, *rest = sorted(shares, key=lambda cue: -shares[cue])
    also = [CUES[cue] for cue in rest if shares[cue] >= NOTABLE]
    sentence = f"The model times its pulse mostly by {CUES[first]}"
    if shares[first] < 0.5 * total:
        sentence = f"The model times its pulse by {listed([CUES[first], *also])}"
    elif also:
        sentence += f", and partly by {listed(also)}"
    said = listed([f"{cue} {shares[cue]:.2f}" for cue in (first, *rest)])
    count = counted(scores.estimate(source, first).n, "clip")
    evidence = f"On {count}, the shares of the waveform's timing are {said}.{_incomplete(total)}"
    if source == "cue_test" or _is_measured(clips, "cue"):
        evidence += " Each was measured by making that cue alone a frame late."
    else:
        evidence += f" {UNCONFIRMED}"
    importance = 0.75 if first == "motion" else 0.6
    behind = _highest_first(clips, scores.values(source, first))
    return Finding(
        f"{sentence}.", evidence, "cue", importance, behind, measures={"share": shares[first]}
    )


def _regions(clips: Clips) -> Analysis:
    scores = clips.scores
    keys = [method for method, metric in scores.columns if metric == "share_per_area"]
    keys.sort(key=lambda key: -(scores.average(key, "share") or 0.0))
    if not keys:
        return Analysis()
    names = [key.removeprefix("region/") for key in keys]
    others = {
        "area": "Area",
        "share_per_area": "Share per area",
        "only": "Only it: r",
        "only_keeps_rate": "Only it: rate kept",
        "without": "Without it: r",
        "without_keeps_rate": "Without it: rate kept",
    }
    rows: list[list[Cell]] = [
        [
            _words(name),
            *scores.estimate(key, "share")[:3],
            *(scores.average(key, m) for m in others),
        ]
        for name, key in zip(names, keys, strict=True)
    ]
    tested = scores.has(keys[0], "only")
    caption = "Each region's share of the timing. Left and right are the picture's."
    if tested:
        caption += (
            " With only a region live, or with it frozen, r is the correlation with the whole "
            "clip's waveform, and beside it is the share of clips that keep their rate."
        )
    table = Table(
        "regions", caption, ["Region", "Share", "Low", "High", *others.values()], rows, tested
    )
    shares = {_words(name): scores.estimate(f"region/{name}", "share") for name in names}
    drawn = _share_figure(
        "regions",
        "Each region's share of the waveform's timing. A grey tick is its share of the picture.",
        shares,
        [scores.average(key, "area") or 0.0 for key in keys],
    )
    return Analysis(
        sections=[Section("", [drawn, table.without_empty_columns()])],
        findings=_region_findings(clips, names),
    )


def _region_findings(clips: Clips, names: list[str]) -> list[Finding]:
    """`names` are in the order of their shares."""
    share = {name: clips.scores.average(f"region/{name}", "share") or 0.0 for name in names}
    if (total := sum(share.values())) < LEAST_TOTAL:
        return [_unexplained(total, "region")]
    reached = np.cumsum(list(share.values())) >= 0.5 * total
    top = names[: min(3, int(reached.argmax()) + 1)]
    where = listed([f"the {_words(name)}" for name in top])
    findings = []
    for name in OFF_THE_SKIN:
        if share.get(name, 0.0) >= NOTABLE:
            sentence = (
                f"The model takes {share[name]:.0%} of its timing from the {name}, off the face."
            )
            findings.append(_region_finding(clips, sentence, [name], min(1.0, 0.5 + share[name])))
    if not findings or not set(top) <= set(OFF_THE_SKIN):
        findings.append(_region_finding(clips, f"The model reads {where} most.", top, 0.55))
    return [replace(one, evidence=one.evidence + _incomplete(total)) for one in findings]


def _region_finding(clips: Clips, sentence: str, names: list[str], importance: float) -> Finding:
    scores, keys = clips.scores, [f"region/{name}" for name in names]
    share, area = (
        sum(scores.average(key, one) or 0.0 for key in keys) for one in ("share", "area")
    )
    count = scores.estimate(keys[0], "share").n
    evidence = (
        f"On {counted(count, 'clip')}, that is {share:.2f} of the waveform's timing from "
        f"{area:.0%} of the picture."
    )
    if scores.has(keys[0], "only"):
        only, without = (
            int(np.nansum(scores.values(keys[0], f"{test}_keeps_rate")))
            for test in ("only", "without")
        )
        evidence += (
            f" With only the {_words(names[0])} live, the rate holds on {only} of them; with that "
            f"frozen, on {without}."
        )
        if without >= 0.9 * count:
            sentence = (
                f"{sentence.rstrip('.')}, but finds the same rate without the {_words(names[0])}."
            )
    elif _is_measured(clips, keys[0]):
        evidence += " It was measured by making each region a frame late."
    else:
        evidence += f" {UNCONFIRMED}"
    notes = {note: n for (method, note), n in scores.remarks.items() if method == keys[0]}
    if guessed := sum(n for note, n in notes.items() if "no face" in note):
        evidence += f" On {guessed} of the clips no face was found, so the regions are guessed."
        if guessed > count / 2:
            sentence = f"If the face is in the middle of the crop, t{sentence[1:]}"
    behind = _highest_first(clips, scores.values(keys[0], "share"))
    return Finding(sentence, evidence, "region", importance, behind, measures={"share": share})


def _share_figure(
    name: str, caption: str, shares: dict[str, Estimate], ticks: list[float] | None = None
) -> Figure:
    @figure(name, caption, 0.55 + 0.17 * len(shares))
    def drawn(canvas: Canvas) -> None:
        axes = canvas.subplots()
        axes.axvline(0, color=GREY, linewidth=0.6)
        if ticks:
            axes.plot(ticks, range(len(ticks)), "|", color=GREY, markersize=7)
        for place, estimate in enumerate(shares.values()):
            dot_with_interval(axes, place, estimate, COLOURS[0])
        axes.set_yticks(range(len(shares)), list(shares))
        axes.set(xlabel="share of the timing", ylim=(len(shares) - 0.5, -0.5))
        axes.grid(axis="x")

    return drawn


def _is_measured(clips: Clips, method: str) -> bool:
    return any(name == method and "no gradient" in note for name, note in clips.scores.remarks)


def _unexplained(total: float, kind: str) -> Finding:
    evidence = f"The shares sum to {total:.2f} and not to 1, so they miss most of what times it."
    return Finding(f"Timing cannot tell which {kind} the model reads.", evidence, kind, 0.4)


def _incomplete(total: float) -> str:
    far = abs(total - 1) > 0.3
    return f" All shares sum to {total:.2f} and not to 1, so take them as rough." if far else ""


def _highest_first(clips: Clips, values: np.ndarray) -> list[str]:
    return [
        clips.results[i].id for i in np.argsort(-values, kind="stable") if np.isfinite(values[i])
    ]


def _words(region: str) -> str:
    return WORDS.get(region, region.replace("_", " "))


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
