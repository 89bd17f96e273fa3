"""The clips with the lowest SaCo, and what replacing frames does (Table 3, Figure 8)."""

import numpy as np

from attriscope.analysis.video import published
from attriscope.analysis.video.ablation import Ablation, Pairs, lowest_by_clip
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
    ranking: list[Block] = []
    if len(clips.explained) > 1 and np.isfinite(lowest_by_clip(clips)).any():
        ranking += [_ranking(clips), HOW_TO_ABLATE]
    section = Section("Lowest SaCo", ranking, "papers", shareable=True)
    ablation = Ablation(clips)
    replaced = _replaced_frames(clips, ablation) if ablation.done else []
    reasons: list[list[Cell]] = [[one.id, one.skipped] for one in ablation.skipped]
    if reasons:
        replaced.append(
            Table(
                "not_ablated",
                "The clips that could not be ablated, and why.",
                ["Clip", "Reason"],
                reasons,
                True,
            )
        )
    sections = [section, Section("Artefact ablation", replaced, "papers", shareable=True)]
    return Analysis(ablation.summary(), sections)


def _ranking(clips: Clips) -> Table:
    lowest = lowest_by_clip(clips)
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


def _replaced_frames(clips: Clips, ablation: Ablation) -> list[Block]:
    done, pairs, lowest = ablation.done, ablation.pairs, ablation.lowest()
    frames = [_spans(one.replaced_frames or []) for one in done]
    case = f"{done[lowest].id} with frames {frames[lowest]} replaced"
    blocks: list[Block] = [
        "The named frames were replaced by their nearest neighbours and the clip explained again, "
        "with the same skin mask. A clip picked for its low score tends to rise after any change, "
        "so see whether the controls rose too.",
        *_before_and_after(clips, done[lowest].id, case),
    ]
    if pairs:
        blocks.append(_table_3(clips, pairs, lowest, case))
    if pairs and len(done) > 1:
        rows: list[list[Cell]] = [
            [TITLES[metric], method, *change]
            for (method, metric), change in ablation.changes.items()
        ]
        caption = (
            f"Scores after replacing the artefact's frames, minus before, over {len(done)} clips."
        )
        columns = ["Metric", "Method", *PAIRED_COLUMNS]
        table = Table("ablation_summary", caption, columns, rows, shareable=True)
        rows = [
            [one.id, frames[index], *key, _cell(before[index]), _cell(after[index])]
            for index, one in enumerate(done)
            for key, (before, after) in pairs.items()
        ]
        columns = ["Clip", "Frames", "Method", "Metric", "Before", "After"]
        each = Table(
            "ablation_by_clip",
            "Each clip's scores before and after its artefact's frames are replaced.",
            columns,
            rows,
            folded=True,
        )
        each.shareable, each.words = True, ["Frames"]
        blocks += [table.without_empty_columns(), each]
    return blocks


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
