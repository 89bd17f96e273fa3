"""The rates and sizes of a known pulse that the model reads."""

from attriscope.analysis.scores import Results
from attriscope.analysis.video.known_pulse import SIMULATED, WORKS, known_pulse, share_read
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY

HOW_TO_READ = (
    "Each clip's own pulse was taken out, and one of a known rate put on the skin. A clip counts "
    "only if a standard pulse formula (POS or CHROM) reads that pulse, which proves that it is "
    "there. This finds limits, not accuracy: the pulse is added after compression, and moves "
    "nothing."
)


def analyse(results: Results) -> Analysis:
    found = known_pulse(results)
    tried = [*found.by_rate.values(), *filter(None, [found.weak, found.dark])]
    if not tried:
        return Analysis()
    rows: list[list[Cell]] = [
        [
            *(one.test.spec["bpm"], one.test.spec["percent"]),
            "darkened" if one.test.spec.get("dark") else "as filmed",
            *(one.rate.n, share_read(one)),
        ]
        for one in tried
    ]
    columns = ["Rate, bpm", "Size, %", "Skin", "Clips", "Read within 5 bpm"]
    caption = "The share of the clips in which the model reads a known pulse."
    table = Table("known_pulse", caption, columns, rows, shareable=True, words=["Skin"])

    @figure("known_pulse", f"{caption} Bars are 95% intervals over subjects.", 1.6, shareable=True)
    def by_rate(canvas: Canvas) -> None:
        axes, rates = canvas.subplots(), found.by_rate
        low = [1 - (one.rate.high or 0) for one in rates.values()]
        high = [1 - (one.rate.low or 0) for one in rates.values()]
        axes.axhline(WORKS, color=GREY, linewidth=0.5, linestyle=":")
        axes.vlines([*rates], low, high, color=COLOURS[0], linewidth=0.8)
        axes.plot([*rates], [*map(share_read, rates.values())], "o-", color=COLOURS[0])
        axes.set(xlabel="rate of the known pulse (bpm)", ylabel="share read", xticks=[*rates])
        axes.set(ylim=(-0.05, 1.05))

    blocks: list[Block] = [HOW_TO_READ, by_rate, table] if found.by_rate else [HOW_TO_READ, table]
    if found.dark:
        blocks.append(SIMULATED.replace("This is", "Darkened skin is"))
    section = Section("A known pulse", blocks, "model", shareable=True)
    return Analysis(found.summary, [section], findings=found.findings)
