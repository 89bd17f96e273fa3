"""Each method's map, averaged over the clips (Figure 2)."""

import numpy as np
from PIL import Image

from attriscope.report.blocks import Analysis, Section
from attriscope.report.formatting import counted
from attriscope.report.video import pictures
from attriscope.report.video.clips import Clips
from attriscope.report.video.pictures import Tile

# The paper's grid: pre-attention, refined attention, and Beyond Intuition's parts.
PAPER_GRID = [
    ["raw_pre", "raw", "bi_perception"],
    ["rollout_pre", "rollout", "bi_feedback"],
    ["flow_pre", "flow", "beyond_intuition"],
]


def average_heatmaps(clips: Clips) -> Analysis:
    means = clips.mean_arrays
    maps = {method: means[name] for method, name in clips.map_names.items() if name in means}
    if not maps or len(clips.explained) < 2:
        return Analysis()
    if "raw" in maps and maps["raw"].ndim == 3:
        maps |= {f"raw, level {level}": one for level, one in enumerate(maps["raw"], start=1)}

    def image(cells: np.ndarray) -> Image.Image:
        heat = pictures.heat_image(cells)
        return pictures.outlined(heat, means["mask"]) if "mask" in means else heat

    tiles = {method: Tile(image(cells), method) for method, cells in maps.items()}
    if all(method in tiles for row in PAPER_GRID for method in row):
        rows = [[tiles.pop(method) for method in row] for row in PAPER_GRID]
        others = list(tiles.values())
        rows = [row + others[3 * index : 3 * index + 3] for index, row in enumerate(rows)]
        rows += pictures.in_rows(others[9:])
    else:
        rows = pictures.in_rows(list(tiles.values()))
    caption = (
        f"Each map averaged over {counted(len(clips.explained), 'clip')} (Figure 2; table and "
        "figure numbers are those of the paper “Explaining RhythmFormer”)."
    )
    if "mask" in means:
        caption += " The line encloses what is skin in most of them."
    sheet = pictures.contact_sheet(clips.run, "figure2_average_maps", caption, rows)
    return Analysis(sections=[Section("Average maps", [sheet])])
