"""What the model relies on: cues and named regions, as tables and figures."""

import numpy as np

from attriscope.analysis.scores import Estimate
from attriscope.analysis.video.clips import Clips
from attriscope.analysis.video.reliance import CUES, regions_by_share, reliance_findings
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY, dot_with_interval
from attriscope.xai.audit.video.catalogue import region_words

FACES = 3
SHARES = (
    "A share answers this: if only that cue or region were late, how late would the waveform be? "
    "Shares are signed, and should sum to 1. A real pulse changes brightness too, so that share "
    "alone is no fault."
)
REGION_COLUMNS = {
    "area": "Area",
    "share_per_area": "Share per area",
    "only": "Only it: r",
    "only_keeps_rate": "Only it: rate kept",
    "without": "Without it: r",
    "without_keeps_rate": "Without it: rate kept",
}


def analyse(clips: Clips) -> Analysis:
    if all("still" in one.doubt_notes for one in clips.explained):
        return Analysis()
    blocks = [*_cues(clips), *_regions(clips)]
    section = Section("What it reads", [SHARES, *blocks] if blocks else [], "model", shareable=True)
    return Analysis(sections=[section], findings=reliance_findings(clips))


def _cues(clips: Clips) -> list[Block]:
    scores = clips.scores
    if not scores.has("cue", "colour"):
        return []
    shares = {cue: scores.estimate("cue", cue) for cue in CUES}
    rows: list[list[Cell]] = [
        [cue, *shares[cue][:3], scores.average("cue_test", cue)] for cue in CUES
    ]
    columns = ["Cue", "Share", "Low", "High", "Measured by delaying it"]
    caption = "Each cue's share of the waveform's timing."
    tables = Table.shared("cues", caption, columns, rows, words=["Cue"])
    return [_share_figure("cues", caption, shares), *tables]


def _regions(clips: Clips) -> list[Block]:
    scores = clips.scores
    keys = {region_words(name): f"region/{name}" for name in regions_by_share(clips)}
    if not keys:
        return []
    shares = {name: scores.estimate(key, "share") for name, key in keys.items()}
    rows: list[list[Cell]] = [
        [name, *shares[name][:3], *(scores.average(key, one) for one in REGION_COLUMNS)]
        for name, key in keys.items()
    ]
    caption = "Each region's share of the timing. Left and right are the picture's."
    if scores.having(keys.values(), "only"):
        caption += (
            " With only a region live, or with it frozen, r is the correlation with the whole "
            "clip's waveform, and beside it is the share of clips that keep their rate."
        )
    columns = ["Region", "Share", "Low", "High", *REGION_COLUMNS.values()]
    tables = Table.shared("regions", caption, columns, rows, words=["Region"])
    drawn = _share_figure(
        "regions",
        "Each region's share of the waveform's timing. A grey tick is its share of the picture.",
        shares,
        [scores.average(key, "area") or 0.0 for key in keys.values()],
    )
    return [*_on_a_face(clips), drawn, *tables]


def _on_a_face(clips: Clips) -> list[Figure]:
    """The first few people's regions, so that a reader can see what each name covers."""
    firsts = {one.group: one for one in reversed(clips.explained) if not clips.is_barred(one)}
    shown = [clips.run.samples.arrays(one.id) for one in [*firsts.values()][-FACES:]]
    names = [name for name in regions_by_share(clips) if shown and f"region_{name}" in shown[0]]
    if not names:
        return []
    caption = "The regions, as they were found in the first frame of a clip."

    @figure("regions_on_a_face", caption, 1.9)
    def drawn(canvas: Canvas) -> None:
        from matplotlib import colormaps
        from matplotlib.patches import Patch

        named = sorted(name for name in names if name != "background")
        hues = [one for one in map(colormaps["tab10"], range(10)) if one[0] != one[1]]  # No grey.
        colours = dict(zip(named, hues, strict=False))
        colours["background"] = (1.0, 1.0, 1.0, 0.0)
        panels = canvas.subplots(1, len(shown), squeeze=False)[0]
        for axes, arrays in zip(panels, shown, strict=True):
            tint = sum(np.multiply.outer(arrays[f"region_{name}"], colours[name]) for name in names)
            axes.imshow(arrays["face"].mean(-1), cmap="gray", extent=(0, 1, 0, 1))
            axes.imshow(tint * [1, 1, 1, 0.45], extent=(0, 1, 0, 1), interpolation="nearest")
            axes.set_axis_off()
        patches = [
            Patch(color=colours[name], alpha=0.6, label=region_words(name)) for name in named
        ]
        canvas.legend(handles=patches, loc="outside lower center", ncols=3)

    return [drawn]


def _share_figure(
    name: str, caption: str, shares: dict[str, Estimate], ticks: list[float] | None = None
) -> Figure:
    @figure(name, caption, 0.55 + 0.17 * len(shares), shareable=True)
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
