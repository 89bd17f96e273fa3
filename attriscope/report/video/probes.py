"""What fools the model: each probe's threshold and its curve."""

from math import ceil

import numpy as np

from attriscope.analysis.scores import Results
from attriscope.analysis.video.probes import MODEL, REFERENCES, Probed, probing
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY

HOW_TO_READ = (
    "A probe adds a rhythm at another rate, or degrades the clip, and grows until the rate moves "
    "by over 5 bpm. Its threshold is the strength at which that happens to half of the clips. "
    "POS and CHROM, two standard formulas that read the pulse from the colour of the skin, get the "
    "same changed clips. Each is judged only on clips that it read rightly before the change."
)


def analyse(results: Results) -> Analysis:
    found = probing(results)
    blocks: list[Block] = []
    if searched := [one for one in found.probes if one.searched]:
        blocks = [HOW_TO_READ, *_table(searched), _curves(searched)]
    section = Section("What fools it", blocks, "model", shareable=True)
    return Analysis(found.summary, [section], findings=found.findings)


def _table(probes: list[Probed]) -> list[Table]:
    references = [name for name in REFERENCES if any(name in one.readers() for one in probes)]
    rows: list[list[Cell]] = []
    for probe in probes:
        threshold = probe.threshold()
        rows.append(
            [
                *(probe.name, probe.unit, probe.cell(threshold.value)),
                *(probe.cell(end) if probe.has_interval() else None for end in threshold[1:3]),
                *(
                    probe.cell(probe.threshold(name).value) if name in probe.readers() else None
                    for name in references
                ),
                int(np.isfinite(probe.thresholds()).sum()),
                len(probe.searched),
            ]
        )
    words = ["Probe", "Unit", "Threshold", "Low", "High", *map(str.upper, references)]
    caption = (
        "The strength of each probe at which the model's rate moves by over 5 bpm in half of the "
        "clips, beside that for standard pulse formulas. The signs ≤ and > mark the weakest and "
        "the strongest that were tried."
    )
    columns = [*words, "Clips that moved", "Clips"]
    return Table.shared("probes", caption, columns, rows, words=words)


def _curves(probes: list[Probed]) -> Figure:
    rows = ceil(len(probes) / 2)
    caption = (
        "The share of the clips whose rate has moved, as each probe grows. "
        "The test is decided at the upright line."
    )

    @figure("probe_curves", caption, 0.3 + 0.95 * rows, shareable=True)
    def curves(canvas: Canvas) -> None:
        lines, colours = {}, dict(zip([MODEL, *REFERENCES], COLOURS, strict=False))
        panels = canvas.subplots(rows, min(2, len(probes)), sharey=True, squeeze=False)
        for axes, probe in zip(panels.flat, probes, strict=False):
            weakest, *_, strongest = probe.strengths
            for reader in probe.readers():
                limits = probe.thresholds(reader)
                steps = np.unique([weakest, *limits[np.isfinite(limits)], strongest])
                moved = (limits[~np.isnan(limits)] <= steps[:, None]).mean(1)
                style = {"linewidth": 1.6, "zorder": 3} if reader == MODEL else {"linewidth": 0.8}
                (line,) = axes.step(steps, moved, where="post", color=colours[reader], **style)
                lines[reader if reader == MODEL else reader.upper()] = line
            axes.axvline(probe.result.test.spec["strength"], color=GREY, linewidth=0.5)
            scale = "log" if probe.probe.cause else "linear"
            axes.set(xscale=scale, ylim=(-0.05, 1.05), yticks=[0, 1])
            ticks = probe.strengths[:: max(1, len(probe.strengths) // 2)]
            axes.set_xticks(ticks, [f"{one:g}" for one in ticks])
            axes.minorticks_off()
            axes.set_title(f"{probe.name} ({probe.unit})", loc="left")
        for unused in panels.flat[len(probes) :]:
            unused.set_axis_off()
        canvas.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
        canvas.supylabel("share of clips", fontsize="medium")

    return curves
