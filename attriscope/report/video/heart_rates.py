"""Heart rates, their errors (Table 1), the pulse, Bland-Altman, and each condition."""

from dataclasses import replace
from typing import Any

import numpy as np

from attriscope.analysis.scores import summary_keys
from attriscope.analysis.video import published
from attriscope.analysis.video.clips import TITLES, WRONG_BPM, Clips
from attriscope.datamodules.pulse.heart_rate import spectrum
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
from attriscope.report.formatting import counted, printable
from attriscope.report.video.recordings import RecordingResult, read_recordings, write_recordings
from attriscope.xai.statistics import group_interval

SECONDS_SHOWN = 10
MOST_PULSES = 3
HOW_TO_READ = (
    "A recording's rate is the highest peak in the spectrum of its clips joined in order. Quality "
    "runs from 0 to 1 and says how clearly that peak stands out. Do not rely on a rate that is not "
    "marked confident. This is a research tool, not a medical device."
)
MOST_VALUES = 20  # With more, it is a measurement, not a condition.


def analyse(clips: Clips) -> Analysis:
    recordings = read_recordings(clips)
    write_recordings(clips.run, recordings)
    return _heart_rates(clips, recordings) + _by_condition(clips, recordings)


def _heart_rates(clips: Clips, recordings: list[RecordingResult]) -> Analysis:
    read = [one for one in recordings if one.stretch]
    if not read:
        return Analysis()
    compared = [one for one in read if one.hr_error is not None]
    summary: dict[str, Any] = {
        "hr/recordings": len(read),
        "hr/confident": sum(one.confident == "yes" for one in read),
    }
    if len(read) == 1:
        summary |= {"hr/pred": read[0].hr_pred, "hr/quality": read[0].hr_quality}
    blocks: list[Block] = [HOW_TO_READ, *_rate_tables(read)]
    unnamed = [
        replace(one, recording=clips.stand_ins.of("recording", one.recording)) for one in read
    ]
    for drawn, shared in zip(_curves(clips, read), _curves(clips, unnamed), strict=True):
        blocks.append(replace(drawn, shareable=shared))
    if compared:
        summary |= _errors(compared)
        if clips.scores.has("model", "waveform_pearson"):
            pearson = clips.scores.values("model", "waveform_pearson")
            summary |= summary_keys(
                "waveform/pearson", group_interval(pearson, clips.scores.groups)
            )
        blocks.append(_table_1(clips, summary))
    if len(compared) >= 3:
        blocks.append(_bland_altman(compared))
    return Analysis(
        summary, [Section("Heart rate", blocks, "model", shareable=True)], findings=_accuracy(clips)
    )


def _accuracy(clips: Clips) -> list[Finding]:
    errors = {
        clip.id: error
        for clip in clips.worst_first()
        if (error := clip.values.get(("model", "hr_error"))) is not None
    }
    if not errors:
        return []
    wrong = [name for name, error in errors.items() if error > WRONG_BPM]
    labelled = counted(len(errors), "labelled clip")
    sentence = f"The rate is within {WRONG_BPM} bpm of the label on {len(errors):,} of {labelled}."
    if wrong:
        sentence = f"The rate is over {WRONG_BPM} bpm off on {len(wrong):,} of {labelled}."
    name, worst = next(iter(errors.items()))
    evidence = (
        f"The median error is {np.median(list(errors.values())):.1f} bpm, and the largest "
        f"{worst:.1f}, on {printable(name)}."
    )
    return [
        Finding(sentence, evidence, "accuracy", len(wrong) / len(errors), wrong or list(errors))
    ]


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
    table = Table(
        "heart_rates",
        "Heart rate, in bpm.",
        list(columns.values()),
        rows,
        True,
        shareable=True,
        words=["Confident", "Doubt"],
    )
    tables = [table.without_empty_columns()]
    notes: list[list[Cell]] = [[one.recording, one.note] for one in read if one.note]
    if notes:
        caption = "Each recording's doubts in full, and how it was prepared."
        tables.append(Table("preparation", caption, ["Recording", "Note"], notes, not many, many))
    return tables


def _rates(compared: list[RecordingResult]) -> np.ndarray:
    return np.array([(one.hr_pred, one.hr_true) for one in compared]).T


def _errors(compared: list[RecordingResult]) -> dict[str, float | None]:
    predicted, true = _rates(compared)
    error = predicted - true
    varies = np.ptp(predicted) > 0 and np.ptp(true) > 0
    return {
        **summary_keys("hr/mae", group_interval(abs(error), [one.group for one in compared])),
        "hr/rmse": np.sqrt(np.mean(error**2)),
        "hr/mape": 100 * np.mean(abs(error) / true),
        "hr/pearson": np.corrcoef(predicted, true)[0, 1] if varies else None,
        "hr/bias": error.mean(),
    }


def _table_1(clips: Clips, summary: dict[str, Any]) -> Table:
    skipped, beside = clips.scores.skipped.total(), clips.paper(published.HEART_RATE)
    ours = ["hr/mae", "hr/rmse", "hr/mape", "hr/pearson"]
    ours += ["hr/mae_low", "hr/mae_high", "waveform/pearson"]
    rows: list[list[Cell]] = [
        [f"This run, {counted(summary['hr/mae_n'], 'recording')}", *map(summary.get, ours)],
        *([name, *values, None, None, None] for name, values in beside.items()),
    ]
    columns = ["Source", "MAE", "RMSE", "MAPE %", "Pearson", "MAE low", "MAE high", "Waveform r"]
    left_out = f", leaving out {counted(skipped, 'skipped clip')}" if skipped else ""
    caption = f"Heart-rate error, in bpm{left_out}."
    if beside:
        caption += " The published rows (Table 1) compare only if the data and split are the same."
    return Table(
        "table1_heart_rate", caption, columns, rows, True, shareable=True, words=["Source"]
    ).without_empty_columns()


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
                bpm, power = spectrum(signal, first.fps, clips.band, clips.estimator)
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
    """For those that are long enough to wander: the doubted first, then by error."""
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


def _bland_altman(compared: list[RecordingResult]) -> Figure:
    predicted, true = _rates(compared)
    error = predicted - true
    bias, reach = error.mean(), 1.96 * error.std(ddof=1)
    caption = (
        f"Agreement by recording. Bland-Altman: the bias is {bias:+.2f} bpm, and the limits of "
        f"agreement (dashed) are {bias - reach:+.2f} to {bias + reach:+.2f}. Orange rates are not "
        "confident."
    )
    colours = [COLOURS[one.confident != "yes"] for one in compared]

    @figure("bland_altman", caption, 2.0, shareable=True)
    def block(canvas: Canvas) -> None:
        against, apart = canvas.subplots(1, 2, width_ratios=[1, 1.2])
        against.axline((true.mean(), true.mean()), slope=1, color=GREY, linewidth=1, zorder=0)
        against.scatter(true, predicted, s=10, c=colours)
        against.set(xlabel="true rate (bpm)", ylabel="predicted rate (bpm)")
        for level, style in [(bias, "-"), (bias - reach, "--"), (bias + reach, "--")]:
            apart.axhline(level, color=GREY, linestyle=style, linewidth=1, zorder=0)
        apart.scatter((predicted + true) / 2, error, s=10, c=colours)
        apart.set(xlabel="mean of the two (bpm)", ylabel="predicted − true (bpm)")

    return block


def _by_condition(clips: Clips, recordings: list[RecordingResult]) -> Analysis:
    read = [one for one in recordings if one.stretch]
    summary = {}
    accuracy: list[list[Cell]] = []
    explanations: list[list[Cell]] = []
    for name in sorted({name for one in read for name in one.conditions}):
        values = sorted({one.conditions[name] for one in read if name in one.conditions})
        if not 1 < len(values) <= MOST_VALUES:
            continue
        for value in values:
            members = [one for one in read if one.conditions.get(name) == value]
            groups = [one.group for one in members]
            error = group_interval(np.array([one.hr_error for one in members], float), groups)
            chosen = clips.condition(name) == value
            pearson = _average(clips, "model", "waveform_pearson", chosen)
            accuracy.append([name, value, len(members), len(set(groups)), *error[:3], pearson])
            summary[f"condition/{name}/{value}/hr_mae"] = error.value
            explanations += [
                [name, value, method, *(_average(clips, method, key, chosen) for key in TITLES)]
                for method in clips.main_methods(*TITLES)
            ]

    blocks: list[Block] = []
    if accuracy:
        columns = ["Condition", "Value", "Recordings", "Subjects"]
        columns += ["MAE", "Low", "High", "Waveform r"]
        caption = "Heart-rate error in bpm, with its 95% interval where there are enough subjects."
        blocks.append(
            Table("conditions", caption, columns, accuracy, shareable=True).without_empty_columns()
        )
    if explanations:
        columns = ["Condition", "Value", "Method", *TITLES.values()]
        caption = "The explanations' scores by condition."
        table = Table(
            "conditions_by_method", caption, columns, explanations, folded=True, shareable=True
        )
        blocks.append(table.without_empty_columns())
    return Analysis(summary, [Section("By condition", blocks, "model", shareable=True)])


def _average(clips: Clips, method: str, metric: str, chosen: np.ndarray) -> float | None:
    return clips.scores.estimate_among(chosen, method, metric).value
