"""The clips with the lowest SaCo, and what replacing frames does (Table 3, Figure 8)."""

import numpy as np

from attriscope.analysis.video import published
from attriscope.analysis.video.ablation import Ablation
from attriscope.analysis.video.clips import TITLES, Clips
from attriscope.report.blocks import Analysis, Block, Cell, Figure, Section, Table
from attriscope.report.video import pictures
from attriscope.report.video.distributions import PAIRED_COLUMNS
from attriscope.report.video.maps import map_tiles

MOST_RANKED = 10
MOST_TILES = 4
HOW_TO_ABLATE = (
    "To replace these clips' outlying frames and explain them again, add --ablate.worst 3, or name "
    "your own with --ablate.clips and --ablate.frames."
)


def analyse(clips: Clips) -> Analysis:
    ablation = Ablation(clips)
    ranking: list[Block] = []
    if len(clips.explained) > 1 and np.isfinite(ablation.lowest_saco).any():
        ranking += [*_ranking(clips, ablation.lowest_saco), HOW_TO_ABLATE]
    replaced = _replaced_frames(clips, ablation) if ablation.done else []
    if ablation.skipped:
        caption = "The clips that could not be ablated, and why."
        reasons: list[list[Cell]] = [[one.id, one.skipped] for one in ablation.skipped]
        replaced.append(Table("not_ablated", caption, ["Clip", "Reason"], reasons, True))
    sections = [
        Section("Lowest SaCo", ranking, "papers", shareable=True),
        Section("Artefact ablation", replaced, "papers", shareable=True),
    ]
    return Analysis(ablation.summary(), sections)


def _ranking(clips: Clips, lowest: np.ndarray) -> list[Table]:
    methods = clips.scores.having(clips.manifest.methods, "saco")
    count = min(MOST_RANKED, np.isfinite(lowest).sum())
    ranked = [clips.results[index] for index in np.argsort(lowest, kind="stable")[:count]]
    rows: list[list[Cell]] = [
        [one.id, *(one.value(method, "saco") for method in methods), one.hr_error] for one in ranked
    ]
    caption = (
        "SaCo on the clips where some method's is lowest. A clip that is low for every method may "
        "hold an artefact, such as a hand passing the face."
    )
    return Table.shared("lowest_saco", caption, ["Clip", *methods, "Error (bpm)"], rows)


def _replaced_frames(clips: Clips, ablation: Ablation) -> list[Block]:
    done, worst = ablation.done, ablation.worst_first[0]
    frames = [_spans(one.replaced_frames or []) for one in done]
    case = f"{done[worst].id} with frames {frames[worst]} replaced"
    blocks: list[Block] = [
        "The named frames were replaced by their nearest neighbours and the clip explained again, "
        "with the same skin mask. A clip picked for its low score tends to rise after any change, "
        "so see whether the controls rose too.",
        *_before_and_after(clips, done[worst].id, case),
    ]
    if ablation.pairs:
        blocks.append(_table_3(clips, ablation, worst, case))
    if ablation.pairs and len(done) > 1:
        blocks += [*_changes(ablation), _by_clip(ablation, frames)]
    return blocks


def _changes(ablation: Ablation) -> list[Table]:
    rows: list[list[Cell]] = [
        [TITLES[metric], method, *change] for (method, metric), change in ablation.changes.items()
    ]
    count = len(ablation.done)
    caption = f"Scores after replacing the artefact's frames, minus before, over {count} clips."
    return Table.shared("ablation_summary", caption, ["Metric", "Method", *PAIRED_COLUMNS], rows)


def _by_clip(ablation: Ablation, frames: list[str]) -> Table:
    rows: list[list[Cell]] = [
        [one.id, frames[index], *key, _cell(before[index]), _cell(after[index])]
        for index, one in enumerate(ablation.done)
        for key, (before, after) in ablation.pairs.items()
    ]
    caption = "Each clip's scores before and after its artefact's frames are replaced."
    columns = ["Clip", "Frames", "Method", "Metric", "Before", "After"]
    return Table(
        "ablation_by_clip", caption, columns, rows, folded=True, shareable=True, words=["Frames"]
    )


def _table_3(clips: Clips, ablation: Ablation, index: int, case: str) -> Table:
    rows: list[list[Cell]] = [
        [
            TITLES[metric],
            method,
            *map(_cell, [before[index], after[index], after[index] - before[index]]),
            *clips.paper(published.ABLATION[metric]).get(method, (None, None)),
        ]
        for (method, metric), (before, after) in ablation.pairs.items()
    ]
    caption = (
        f"Clip {case}, beside Table 3 of “Explaining RhythmFormer”, whose clip is another: "
        "subject 46, clip 11."
    )
    columns = ["Metric", "Method", "Before", "After", "Change", "Paper before", "Paper after"]
    return Table("table3_ablation", caption, columns, rows, True).without_empty_columns()


def _before_and_after(clips: Clips, clip_id: str, case: str) -> list[Figure]:
    face = clips.face(clip_id)
    shown = clips.main_methods(*TITLES) or list(clips.map_names)
    tiles = [
        tile
        for store in (clips.run.samples, clips.run.ablations)
        for tile in map_tiles(store.read(clip_id), store.arrays(clip_id), face)
        if tile.title in shown[:MOST_TILES]
    ]
    caption = f"Above, the original; below, {case} (Figure 8)."
    return [pictures.sheet("figure8_ablation", caption, tiles, len(tiles) // 2)] if tiles else []


def _spans(frames: list[int]) -> str:
    """Such as "3-5, 9"."""
    ordered = np.unique(frames)
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1) if frames else []
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _cell(value: float) -> Cell:
    return float(value) if np.isfinite(value) else None
