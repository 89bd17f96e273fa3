"""For whom the model fails: its errors by slice and by subject."""

from dataclasses import replace

from attriscope.analysis.formatting import printable
from attriscope.analysis.video.clips import TITLES, WRONG_BPM, Clips
from attriscope.analysis.video.slices import ClipSlice, slice_errors
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, GREY, dot_with_interval

HOW_TO_READ = (
    "Intervals and verdicts are over subjects, and need 5 on each side. A slice shows where the "
    "errors are, and not their cause: the people with a high rate may also be those who move."
)
MOST_DRAWN = 30
OFF = f"Over {WRONG_BPM} bpm off"


def analyse(clips: Clips) -> Analysis:
    found = slice_errors(clips)
    shown = [one for one in found.slices if one.is_bin or one.is_finding]
    unnamed = [one if one.is_ours else _unnamed(clips, one) for one in shown]
    blocks: list[Block] = []
    if shown:
        blocks += [HOW_TO_READ, replace(_figure(shown), shareable=_figure(unnamed))]
        blocks.append(replace(_table(shown), shareable=_table(unnamed)))
    if found.subjects:
        blocks.append(_subjects(found.subjects))
    blocks += _explanations(clips, [one for one in shown if one.is_bin and not one.is_ours])
    return Analysis(
        found.summary,
        [Section("For whom it fails", blocks, "model", shareable=True)],
        findings=found.findings,
        tests=found.tests,
    )


def _unnamed(clips: Clips, one: ClipSlice) -> ClipSlice:
    column = clips.stand_ins.of("column", one.tested.column)
    value = clips.stand_ins.of("value", one.tested.value)
    return replace(one, tested=replace(one.tested, column=column, value=value))


def _figure(slices: list[ClipSlice]) -> Figure:
    flagged = {one.tested.column for one in slices if "worse" in one.verdict}
    drawn = sorted(slices, key=lambda one: one.tested.column not in flagged)[:MOST_DRAWN]
    caption = (
        "The average error (MAE) of each slice's clips, with its 95% interval. Orange is worse "
        "than the other clips, or may be; grey has too few subjects to tell."
    )

    @figure("slices", caption, 0.5 + 0.15 * len(drawn))
    def block(canvas: Canvas) -> None:
        axes, names = canvas.subplots(), []
        for place, one in enumerate(drawn):
            colour = COLOURS[1] if "worse" in one.verdict else GREY if one.verdict else COLOURS[0]
            dot_with_interval(axes, place, one.tested.error, colour)
            if place and one.tested.column != drawn[place - 1].tested.column:
                axes.axhline(place - 0.5, color=GREY, linewidth=0.3)
            column = printable(one.tested.column.replace("_", " "), 14)
            names.append(f"{column}: {printable(one.tested.value, 14)}")
        axes.set_yticks(range(len(drawn)), names)
        axes.set(xlabel="MAE by clip (bpm)", ylim=(len(drawn) - 0.5, -0.5))
        axes.set_xlim(left=0)

    return block


def _table(slices: list[ClipSlice]) -> Table:
    columns = ["Condition", "Value", "Subjects", "Clips", "Clip MAE", "Low", "High", OFF]
    columns += ["Verdict", "Recordings", "MAE", "Waveform r"]
    rows: list[list[Cell]] = [
        [
            *(one.tested.column, one.tested.value, one.tested.error.groups, one.tested.error.n),
            *(*one.tested.error[:3], one.wrong, one.verdict or "not shown worse"),
            *(one.recordings, one.hr_mae, one.pearson),
        ]
        for one in slices
    ]
    caption = "Heart-rate error in bpm: by clip with its 95% interval, and then by recording."
    words = ["Condition", "Value", "Verdict"]
    return Table("conditions", caption, columns, rows, words=words).without_empty_columns()


def _subjects(subjects: list[ClipSlice]) -> Table:
    rows: list[list[Cell]] = [
        [one.tested.value, one.tested.error.n, one.tested.error.value, one.wrong, one.hr_mae]
        for one in subjects
    ]
    caption = "Heart-rate error in bpm by subject, the worst first."
    columns = ["Subject", "Clips", "Clip MAE", OFF, "MAE"]
    return Table("subjects", caption, columns, rows, folded=True, shareable=True)


def _explanations(clips: Clips, conditions: list[ClipSlice]) -> list[Table]:
    rows: list[list[Cell]] = []
    for one in conditions:
        name, value = one.tested.column, one.tested.value
        chosen = clips.condition(name) == value
        for method in clips.main_methods(*TITLES) if chosen.any() else ():
            scores = (clips.scores.estimate_among(chosen, method, key).value for key in TITLES)
            rows.append([name, value, method, *scores])
    caption = "The explanations' scores by condition."
    columns = ["Condition", "Value", "Method", *TITLES.values()]
    return Table.shared("conditions_by_method", caption, columns, rows, folded=True)
