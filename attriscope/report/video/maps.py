"""The maps as figures: averaged over the clips (Figure 2), and for the worst single clips."""

from functools import partial

import numpy as np

from attriscope.analysis.formatting import counted, printable
from attriscope.analysis.video.clips import ClipResult, Clips
from attriscope.analysis.video.published import VARIANTS
from attriscope.report.blocks import Analysis, Block, Figure, Section
from attriscope.report.video.pictures import Thumbnail, faceless, flat, sheet, write_film
from attriscope.xai.samples import ClipSample

MOST_CLIPS = 3
SHORT_TITLES = {"saco": "SaCo", "skin_coverage": "skin", "planted_mass": "planted"}
# The paper's grid: pre-attention, refined attention, and Beyond Intuition's parts.
PAPER_GRID = [
    *("raw_pre", "raw", "bi_perception"),
    *("rollout_pre", "rollout", "bi_feedback"),
    *("flow_pre", "flow", "beyond_intuition"),
]


def analyse(clips: Clips) -> Analysis:
    worst = [one for one in clips.worst_first() if one.maps and not one.skipped]
    return Analysis(
        sections=[Section("Average maps", _average_maps(clips), shareable=True)],
        attachments=[_clip_sheet(clips, *one) for one in enumerate(worst[:MOST_CLIPS], start=1)],
    )


def map_tiles(
    sample: ClipSample, arrays: dict[str, np.ndarray], face: np.ndarray | None
) -> list[Thumbnail]:
    return [
        Thumbnail(
            method,
            face,
            arrays[name],
            lines=[
                f"{title} {value:.2f}"
                for metric, title in SHORT_TITLES.items()
                if (value := sample.value(method, metric)) is not None
            ],
        )
        for method, name in sample.maps.items()
        if name in arrays
    ]


def _average_maps(clips: Clips) -> list[Block]:
    means = clips.mean_arrays
    maps = {method: means[name] for method, name in clips.map_names.items() if name in means}
    if not maps or len(clips.explained) < 2:
        return []
    if "raw" in maps and maps["raw"].ndim == 3:
        maps |= {f"raw, level {level}": one for level, one in enumerate(maps["raw"], start=1)}
    tiles = {name: Thumbnail(name, None, cells, means.get("mask")) for name, cells in maps.items()}
    averaged = f"averaged over {counted(len(clips.explained), 'clip')}"
    caption = f"Each map {averaged} (Figure 2 of “Explaining RhythmFormer”)."
    if "mask" in means:
        caption += " The line encloses what is skin in most of them."
    shared = partial(sheet, shareable=True)
    if not all(method in tiles for method in PAPER_GRID):
        return [shared("figure2_average_maps", caption, list(tiles.values()), min(4, len(tiles)))]
    grid = shared("figure2_average_maps", caption, [tiles.pop(one) for one in PAPER_GRID], 3)
    others = list(tiles.values())
    return [grid, shared("average_maps", f"The other maps, {averaged}.", others, 3)]


def _clip_sheet(clips: Clips, number: int, clip: ClipResult) -> Figure:
    store, face = clips.run.samples, clips.face(clip.id)
    arrays = store.arrays(clip.id)
    tiles = [
        Thumbnail(title, face, outline=arrays[name])
        for name, title in [("mask", "skin mask"), ("planted_area", "planted pulse")]
        if name in arrays and arrays[name].size
    ]
    maps = map_tiles(store.read(clip.id), arrays, face)
    tiles += [tile for tile in maps if tile.title not in VARIANTS] or maps
    drawn = sheet(f"clip_{number}", printable(clip.id), tiles or [Thumbnail("first frame", face)])
    method = next((one for one in clips.best_methods() if one in clip.maps), None)
    drawn.shareable = faceless(drawn.name, clips.stand_ins.of("sample", clip.id), tiles)
    if method and face is not None and "movie" in arrays:
        name, seconds = clip.maps[method], len(arrays["waveform"]) / clip.fps
        bins = None if method in clips.manifest.timeless else arrays.get(f"{name}_time")
        bins = flat(arrays[name])[None] if bins is None else bins
        drawn.film = partial(write_film, arrays["movie"], bins, seconds)
        drawn.caption += f"; in motion, with the map of {method}"
    return drawn
