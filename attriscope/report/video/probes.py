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
    "POS and CHROM, two classical estimators, read the skin of the same changed clips. Each is "
    "judged only on clips that it read rightly before the change."
)


def analyse(results: Results) -> Analysis:
    found = probing(results)
    blocks: list[Block] = []
    if searched := [one for one in found.probes if one.searched]:
        blocks = [HOW_TO_READ, _table(searched), _curves(searched)]
    section = Section("What fools it", blocks, "model", shareable=True)
    return Analysis(found.summary, [section], findings=found.findings)


def _table(probes: list[Probed]) -> Table:
    references = [name for name in REFERENCES if any(name in one.readers() for one in probes)]
    rows: list[list[Cell]] = [
        [
            *(one.name, one.unit, *one.threshold()[:3], one.strengths[-1]),
            int(np.isfinite(one.thresholds()).sum()),
            *(one.threshold(name).value for name in references),
            len(one.searched),
        ]
        for one in probes
    ]
    columns = ["Probe", "Unit", "Threshold", "Low", "High", "Tried up to", "Clips lost"]
    columns += [*map(str.upper, references), "Clips"]
    caption = (
        "The strength at which the rate moves by over 5 bpm in half of the clips. "
        "A dash says that it is beyond what was tried."
    )
    table = Table("probes", caption, columns, rows, shareable=True, words=["Probe", "Unit"])
    has_intervals = any(one.threshold().low is not None for one in probes)
    return table.keeping([i for i in range(len(columns)) if has_intervals or i not in (3, 4)])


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
            axes.set_title(f"{probe.name.replace('_', ' ')} ({probe.unit})", loc="left")
        for unused in panels.flat[len(probes) :]:
            unused.set_axis_off()
        canvas.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
        canvas.supylabel("share of clips", fontsize="medium")

    return curves
