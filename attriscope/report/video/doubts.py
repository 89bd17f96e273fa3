"""When not to believe the model, and what withholding buys."""

from math import isnan

from attriscope.analysis.video.clips import WRONG_BPM, Clips
from attriscope.analysis.video.doubts import FEWEST_FOR_A_CURVE, Withholding, doubts
from attriscope.analysis.video.recordings import read_recordings
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY

MOST_POINTS = 200


def analyse(clips: Clips) -> Analysis:
    found, attachments = doubts(clips), _rates_over_time(clips)
    caption = "The clips by the foremost doubt about their rate, which needs no label."
    columns = ["Doubt", "Clips", f"Over {WRONG_BPM} bpm off"]
    rows: list[list[Cell]] = [list(one) for one in found.causes]
    blocks: list[Block] = [*Table.shared("doubts", caption, columns, rows, words=["Doubt"])]
    if (kept := found.withholding) and len(kept.mae) >= FEWEST_FOR_A_CURVE:
        blocks += [_sentence(kept), _curve(kept)]
        attachments.append(_curve_table(kept))
    section = Section("When not to believe it", blocks, "model", shareable=True)
    return Analysis(found.summary, [section], attachments, found.findings)


def _sentence(kept: Withholding) -> str:
    sentence = (
        f"Withholding the doubted clips drops {kept.wrong_withheld:,} of the {kept.wrong:,} wrong "
        f"readings, and {kept.right_withheld:,} of the {kept.right:,} right ones."
    )
    if (mae := kept.confident_mae.value) is None:
        return sentence
    return f"{sentence} A clip's average error goes from {kept.mae[-1]:.1f} to {mae:.1f} bpm."


def _curve(kept: Withholding) -> Figure:
    caption = "The average error (MAE) of the clips that are kept, as the least clear are withheld."

    @figure("withholding", caption, 2.0, shareable=True)
    def drawn(canvas: Canvas) -> None:
        axes, shares = canvas.subplots(), 100 * kept.share_kept
        axes.plot(shares, kept.mae, label="by quality")
        axes.plot(shares, kept.best_mae, "--", color=GREY, label="the best possible")
        if (mae := kept.confident_mae.value) is not None:
            axes.plot(100 * kept.confident_share, mae, "o", color=COLOURS[1], label="confident")
        axes.set(xlabel="clips kept (%)", ylabel="MAE (bpm)", xlim=(0, 102))
        axes.set_ylim(bottom=0)
        axes.legend()

    return drawn


def _curve_table(kept: Withholding) -> Table:
    step = -(-len(kept.mae) // MOST_POINTS)
    columns = (one[::-step].tolist() for one in (kept.share_kept, kept.quality, kept.mae))
    rows: list[list[Cell]] = [list(row) for row in zip(*columns, strict=True)]
    caption = "The MAE in bpm of the clips with at least this quality."
    return Table("withholding", caption, ["Share kept", "Quality", "MAE"], rows, shareable=True)


def _rates_over_time(clips: Clips) -> list[Table | Figure]:
    rows: list[list[Cell]] = []
    for one in read_recordings(clips):
        if one.over_time:
            seconds, rates, true = one.over_time
            for place, second in enumerate(seconds.tolist()):
                pair = (float("nan" if some is None else some[place]) for some in (rates, true))
                rows.append([one.recording, second, *(None if isnan(x) else x for x in pair)])
    caption = "The rate in bpm, in windows of 10 s or of the whole recording."
    columns = ["Recording", "Second", "Rate", "True rate"]
    return [Table("rate_over_time", caption, columns, rows, shareable=True)] if rows else []
