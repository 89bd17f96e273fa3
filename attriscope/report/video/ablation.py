"""The clips with the lowest SaCo, and what replacing frames does (Table 3, Figure 8)."""

import numpy as np

from attriscope.analysis.scores import Scores
from attriscope.analysis.video import published
from attriscope.analysis.video.clips import TITLES, Clips
from attriscope.report.blocks import Analysis, Block, Cell, Figure, Section, Table
from attriscope.report.video import pictures
from attriscope.report.video.distributions import PAIRED_COLUMNS, paired_cells
from attriscope.report.video.maps import map_tiles

MOST_RANKED = 10
MOST_TILES = 4
HOW_TO_ABLATE = (
    "To replace these clips' outlying frames and explain them again, add --ablate.worst 3, or name "
    "your own with --ablate.clips and --ablate.frames."
)

Pairs = dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]  # By method and metric.


def analyse(clips: Clips) -> Analysis:
    ranking: list[Block] = []
    if len(clips.explained) > 1 and np.isfinite(_lowest_by_clip(clips)).any():
        ranking += [_ranking(clips), HOW_TO_ABLATE]
    return Analysis(
        sections=[Section("Lowest SaCo", ranking, "papers", shareable=True)]
    ) + _replaced_frames(clips)


def _lowest_by_clip(clips: Clips) -> np.ndarray:
    """Each clip's lowest SaCo under any method but a control: what `--ablate.worst` ranks by."""
    methods = [one for one in clips.manifest.methods if one not in clips.manifest.controls]
    columns = [clips.scores.values(method, "saco") for method in methods]
    return np.fmin.reduce([np.full(len(clips.results), np.nan), *columns])


def _ranking(clips: Clips) -> Table:
    lowest = _lowest_by_clip(clips)
    columns = [(one, "saco") for one in clips.scores.having(clips.manifest.methods, "saco")]
    columns.append(("model", "hr_error"))
    rows: list[list[Cell]] = [
        [clips.results[index].id, *(_cell(clips.scores.values(*key)[index]) for key in columns)]
        for index in np.argsort(lowest, kind="stable")[
            : min(MOST_RANKED, np.isfinite(lowest).sum())
        ]
    ]
    caption = (
        "SaCo on the clips where some method's is lowest. A clip that is low for every method may "
        "hold an artefact, such as a hand passing the face."
    )
    titles = ["Clip", *(name for name, _ in columns[:-1]), "Error (bpm)"]
    return Table("lowest_saco", caption, titles, rows, shareable=True).without_empty_columns()


def _replaced_frames(clips: Clips) -> Analysis:
    places = {one.id: index for index, one in enumerate(clips.results)}
    asked = [one for one in clips.run.ablations if one.id in places]
    ablated = [one for one in asked if not one.skipped]
    reasons: list[list[Cell]] = [[one.id, one.skipped] for one in asked if one.skipped]
    untouched: list[Block] = []
    if reasons:
        untouched.append(Table("not_ablated", "Not ablated.", ["Clip", "Reason"], reasons, True))
    if not ablated:
        return Analysis(
            sections=[Section("Artefact ablation", untouched, "papers", shareable=True)]
        )
    chosen = np.array([places[one.id] for one in ablated])
    after = Scores(ablated, clips.manifest.metrics)
    pairs: Pairs = {
        (method, metric): (
            clips.scores.values(method, metric)[chosen],
            after.values(method, metric),
        )
        for metric in TITLES
        for method in after.having(clips.main_methods(metric), metric)
    }
    frames = [_spans(one.replaced_frames) for one in ablated]
    lowest = np.argsort(_lowest_by_clip(clips)[chosen])[0]
    case = f"{ablated[lowest].id} with frames {frames[lowest]} replaced"

    blocks: list[Block] = [
        "The named frames were replaced by their nearest neighbours and the clip explained again, "
        "with the same skin mask. A clip picked for its low score tends to rise after any change, "
        "so see whether the controls rose too.",
        *_before_and_after(clips, ablated[lowest].id, case),
    ]
    summary: dict[str, Cell] = {"ablation/clips": len(ablated)}
    changes: list[list[Cell]] = []
    for (method, metric), (before, later) in pairs.items():
        cells = paired_cells(later, before, after.groups)
        changes.append([TITLES[metric], method, *cells])
        summary[f"ablation/{method}_{metric}_change"] = cells[0]
    if pairs:
        blocks.append(_table_3(clips, pairs, lowest, case))
    if pairs and len(ablated) > 1:
        caption = f"After less before, over the {len(ablated)} ablated clips."
        table = Table(
            "ablation_summary",
            caption,
            ["Metric", "Method", *PAIRED_COLUMNS],
            changes,
            shareable=True,
        )
        each: list[list[Cell]] = [
            [one.id, frames[index], *key, _cell(before[index]), _cell(later[index])]
            for index, one in enumerate(ablated)
            for key, (before, later) in pairs.items()
        ]
        columns = ["Clip", "Frames", "Method", "Metric", "Before", "After"]
        blocks.append(table.without_empty_columns())
        blocks.append(
            Table(
                "ablation_by_clip",
                "Every ablated clip.",
                columns,
                each,
                folded=True,
                shareable=True,
                words=["Frames"],
            )
        )
    return Analysis(
        summary, [Section("Artefact ablation", blocks + untouched, "papers", shareable=True)]
    )


def _table_3(clips: Clips, pairs: Pairs, index: int, case: str) -> Table:
    rows: list[list[Cell]] = [
        [
            TITLES[metric],
            method,
            *map(_cell, [before[index], after[index], after[index] - before[index]]),
            *clips.paper(published.ABLATION[metric]).get(method, (None, None)),
        ]
        for (method, metric), (before, after) in pairs.items()
    ]
    caption = f"Clip {case} (Table 3). The paper's clip is another: subject 46, clip 11."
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
