"""Heart rates, their errors (Table 1), the pulse, and Bland-Altman's plot."""

from dataclasses import replace

import numpy as np

from attriscope.analysis.formatting import counted, printable
from attriscope.analysis.video.accuracy import (
    CTA_2065_MAPE,
    Accuracy,
    Agreement,
    accuracy,
    accuracy_findings,
)
from attriscope.analysis.video.clips import WRONG_BPM, Clips
from attriscope.analysis.video.recordings import RecordingResult, read_recordings
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.csv_files import write_csv
from attriscope.report.drawing import COLOURS, GREY

COLUMNS = [
    *("recording", "status", "fps", "clips", "hr_pred", "hr_true", "note"),
    *("group", "clips_used", "hr_error", "hr_quality", "confident", "doubt"),
]
SECONDS_SHOWN = 10
MOST_PULSES = 3
HOW_TO_READ = (
    "A recording's rate is the strongest rhythm in its clips, joined in order. Quality runs from "
    "0 to 1 and says how clearly that stands out. Do not rely on a rate that is not marked "
    "confident. This is a research tool, not a medical device."
)


def analyse(clips: Clips) -> Analysis:
    recordings = read_recordings(clips)
    _write_recordings(clips, recordings)
    read = [one for one in recordings if one.stretch]
    if not read:
        return Analysis()
    found = accuracy(clips)
    blocks: list[Block] = [HOW_TO_READ, *_rate_tables(read)]
    if found.recordings:
        blocks += [*_table_1(clips, found), *_standard(found), *_waveform(found)]
    for name, unit, agreement in [
        ("bland_altman", "recording", found.recordings),
        ("bland_altman_windows", "window of 10 s", found.windows),
    ]:
        if agreement and len(agreement.true) >= 3:
            blocks.append(_bland_altman(name, unit, agreement))
    unnamed = [
        replace(one, recording=clips.stand_ins.of("recording", one.recording)) for one in read
    ]
    for drawn, shared in zip(_curves(clips, read), _curves(clips, unnamed), strict=True):
        blocks.append(replace(drawn, shareable=shared))
    section = Section("Heart rate", blocks, "model", shareable=True)
    return Analysis(found.summary, [section], findings=accuracy_findings(clips))


def _write_recordings(clips: Clips, recordings: list[RecordingResult]) -> None:
    conditions = sorted({name for one in recordings for name in one.conditions})
    rows = (
        [*(getattr(one, column) for column in COLUMNS), *map(one.conditions.get, conditions)]
        for one in recordings
    )
    titles = [f"condition/{name}" if name in COLUMNS else name for name in conditions]
    write_csv(clips.run.path / "recordings.csv", COLUMNS + titles, rows)


def _rate_tables(read: list[RecordingResult]) -> list[Table]:
    """With many recordings, their routine notes would bury the doubts."""
    many = len(read) > MOST_PULSES
    columns = {
        "recording": "Recording",
        "clips_used": "Clips",
        "hr_pred": "Rate",
        "hr_quality": "Quality",
        "confident": "Confident",
        "hr_true": "True rate",
        "hr_error": "Error",
        "doubt": "Doubt",
    }
    rows = [[getattr(one, name) for name in columns] for one in read]
    caption, words = "The heart rate of each recording, in bpm.", ["Confident", "Doubt"]
    titles = list(columns.values())
    tables = Table.shared("heart_rates", caption, titles, rows, in_terminal=True, words=words)
    notes: list[list[Cell]] = [[one.recording, one.note] for one in read if one.note]
    if notes:
        caption = "Each recording's doubts in full, and how it was prepared."
        tables.append(Table("preparation", caption, ["Recording", "Note"], notes, not many, many))
    return tables


def _table_1(clips: Clips, found: Accuracy) -> list[Table]:
    levels = {
        "This run, {}": ("recording", found.recordings),
        "{} of 10 s": ("window", found.windows),
        "{}": ("clip", found.clips),
        "{}, as rPPG-Toolbox scores": ("recording", found.toolbox),
    }
    rows: list[list[Cell]] = [
        [
            source.format(counted(one.mae.n, noun)),
            *(one.mae.value, one.rmse, one.mape, one.pearson),
            *(one.mae.low, one.mae.high, one.within),
        ]
        for source, (noun, one) in levels.items()
        if one
    ]
    rows += [[name, *values, None, None, None] for name, values in found.published.items()]
    columns = ["Source", "MAE", "RMSE", "MAPE %", "Pearson", "MAE low", "MAE high"]
    columns += [f"Within {WRONG_BPM} bpm", "Waveform r"]
    pearson = found.waveform["pearson"].value if "pearson" in found.waveform else None
    rows = [[*row, None if place else pearson] for place, row in enumerate(rows)]
    skipped = clips.scores.skipped.total()
    left_out = f", leaving out {counted(skipped, 'skipped clip')}" if skipped else ""
    caption = f"Heart-rate error, in bpm{left_out}."
    if found.published:
        caption += " The published rows (Table 1) have the same test subjects and estimator."
    return Table.shared(
        "table1_heart_rate", caption, columns, rows, in_terminal=True, words=["Source"]
    )


def _standard(found: Accuracy) -> list[str]:
    if not (windows := found.windows):
        return []
    side = "within" if windows.mape <= CTA_2065_MAPE else "beyond"
    return [
        f"Over windows of 10 s, as a product would show them, the MAPE is {windows.mape:.1f}%: "
        f"{side} the {CTA_2065_MAPE}% that CTA-2065 allows a heart-rate monitor. The standard also "
        "sets who is tested and doing what, which this data need not meet."
    ]


def _waveform(found: Accuracy) -> list[str]:
    if "macc" not in found.waveform:
        return []
    macc, lag = found.waveform["macc"].value, found.waveform["lag"].value or 0.0
    timing = f"{1000 * abs(lag):.0f} ms {'behind' if lag > 0 else 'ahead of'}"
    return [
        f"At its best lag, the waveform's correlation with the label (MACC) is {macc:.2f}. It runs "
        f"{timing if lag else 'in step with'} the label."
    ]


def _curves(clips: Clips, read: list[RecordingResult]) -> list[Figure]:
    compared = [one for one in read if one.hr_error is not None]
    return [_pulse_figure(clips, compared or read), *_over_time(read)]


def _pulse_figure(clips: Clips, recordings: list[RecordingResult]) -> Figure:
    caption = "The predicted pulse and its spectrum."
    if len(recordings) > MOST_PULSES and recordings[0].hr_error is not None:
        ranked = sorted(recordings, key=lambda one: one.hr_error or 0.0)
        recordings = [ranked[0], ranked[len(ranked) // 2], ranked[-1]]
        caption = "The pulse and its spectrum at the smallest, the median and the largest error."
    recordings = recordings[:MOST_PULSES]

    @figure("pulse", caption, 0.35 + 0.95 * len(recordings))
    def block(canvas: Canvas) -> None:
        grid = canvas.subplots(len(recordings), 2, width_ratios=[1.7, 1], squeeze=False)
        for (over_time, over_rate), one in zip(grid, recordings, strict=True):
            first = one.stretch[0]
            for name, title, colour in [("label", "true", GREY), ("waveform", "predicted", "C0")]:
                signal = one.joined(name)
                if signal is None:
                    continue
                shown = signal[: round(SECONDS_SHOWN * first.fps)]
                start = first.position * len(signal) // one.clips_used
                seconds = (start + np.arange(len(shown))) / first.fps
                over_time.plot(seconds, shown, color=colour, linewidth=0.8)
                power = clips.spectrum(signal, first.fps)
                bpm = np.linspace(clips.band[0], clips.band[1], len(power))
                rate = one.hr_true if name == "label" else one.hr_pred
                legend = f"{title}: {'no rate' if rate is None else f'{rate:.1f}'}"
                over_rate.plot(bpm, power / (power.max() or 1), color=colour, label=legend)
            over_time.set_title(printable(one.recording, 32), loc="left")
            over_time.set(yticks=[], xmargin=0)
            over_rate.set(yticks=[], xlim=clips.band, ylim=(0, 2))
            over_rate.legend(loc="upper right", handlelength=1, borderaxespad=0, labelspacing=0.2)
        over_time.set_xlabel("seconds")
        over_rate.set_xlabel("bpm")

    return block


def _over_time(read: list[RecordingResult]) -> list[Figure]:
    """For those that are long enough to show a change: the doubted first, then by error."""
    ranked = sorted(read, key=lambda one: (not one.doubts, -(one.hr_error or 0.0)))
    shown = [
        (one.recording, *one.over_time)
        for one in ranked
        if one.over_time and np.ptp(one.over_time[0]) >= SECONDS_SHOWN
    ][:MOST_PULSES]
    caption = "The rate through a recording: predicted in blue, and true in grey."

    @figure("rate_over_time", caption, 0.35 + 0.95 * len(shown))
    def drawn(canvas: Canvas) -> None:
        panels = canvas.subplots(len(shown), squeeze=False)[:, 0]
        for axes, (name, seconds, predicted, true) in zip(panels, shown, strict=True):
            if true is not None:
                axes.plot(seconds, true, color=GREY)
            axes.plot(seconds, predicted)
            low, high = axes.get_ylim()
            axes.set(ylabel="bpm", ylim=(low - 5, high + 5))
            axes.set_title(printable(name, 50), loc="left")
        axes.set_xlabel("seconds")

    return [drawn] if shown else []


def _bland_altman(name: str, unit: str, agreement: Agreement) -> Figure:
    predicted, true, (low, high) = agreement.predicted, agreement.true, agreement.limits
    assert low is not None and high is not None
    caption = (
        f"Agreement by {unit}. Bland-Altman: the bias is {agreement.bias:+.1f} bpm, and the 95% "
        f"limits of agreement (dashed) are {low:+.1f} to {high:+.1f}. Orange is over {WRONG_BPM} "
        "bpm off."
    )
    colours = [COLOURS[int(abs(one) > WRONG_BPM)] for one in agreement.error]
    dots = {"s": 10 if len(true) < 50 else 4, "c": colours, "rasterized": len(true) > 1000}

    @figure(name, caption, 2.0, shareable=True)
    def block(canvas: Canvas) -> None:
        against, apart = canvas.subplots(1, 2, width_ratios=[1, 1.2])
        against.axline((true[0], true[0]), slope=1, color=GREY, linewidth=1, zorder=0)
        against.scatter(true, predicted, **dots)
        against.set(xlabel="true rate (bpm)", ylabel="predicted rate (bpm)")
        for level, style in [(agreement.bias, "-"), (low, "--"), (high, "--")]:
            apart.axhline(level, color=GREY, linestyle=style, linewidth=1, zorder=0)
        apart.scatter((predicted + true) / 2, agreement.error, **dots)
        apart.set(xlabel="mean of the two (bpm)", ylabel="predicted − true (bpm)")

    return block
