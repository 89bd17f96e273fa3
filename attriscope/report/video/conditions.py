"""Results by condition, such as skin tone, light or motion."""

import numpy as np

from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.video.clips import TITLES, Clips
from attriscope.report.video.recordings import RecordingResult
from attriscope.xai.statistics import group_interval

MOST_VALUES = 20  # With more, it is a measurement, not a condition.


def by_condition(clips: Clips, recordings: list[RecordingResult]) -> Analysis:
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
        blocks.append(Table("conditions", caption, columns, accuracy).without_empty_columns())
    if explanations:
        columns = ["Condition", "Value", "Method", *TITLES.values()]
        caption = "The explanations' scores by condition."
        table = Table("conditions_by_method", caption, columns, explanations, folded=True)
        blocks.append(table.without_empty_columns())
    return Analysis(summary, [Section("By condition", blocks)])


def _average(clips: Clips, method: str, metric: str, chosen: np.ndarray) -> float | None:
    return clips.scores.estimate_among(chosen, method, metric).value
