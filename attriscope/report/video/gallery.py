"""A few clips in full: the face, the mask, every map, and the maps over time."""

from typing import Any

import numpy as np
from markupsafe import Markup

from attriscope.datamodules.pulse.heart_rate import spectrum
from attriscope.datamodules.sampling import spread_sample
from attriscope.report.blocks import Analysis, Block, Section
from attriscope.report.formatting import cell_text
from attriscope.report.templating import render
from attriscope.report.video import pictures
from attriscope.report.video.clips import TITLES, ClipResult, Clips
from attriscope.report.video.pictures import Tile
from attriscope.runs.samples import Sample

MOST_CLIPS = 6
SHORT_TITLES = {**TITLES, "planted_mass": "Planted mass"}
HOW_TO_READ = (
    "Bright is where a method says that the model looked. Each map is scaled from its own lowest "
    "value to its own highest, so compare shapes, not brightness. A convincing map is not yet a "
    "faithful one: hold its scores against those of the controls, which never see the model."
)


def gallery(clips: Clips) -> Analysis:
    if not clips.map_names:
        return Analysis()
    chosen = spread_sample([one.recording for one in clips.explained], MOST_CLIPS, seed=0)
    blocks: list[Block] = [HOW_TO_READ]
    sheets = []
    for number, index in enumerate(chosen, start=1):
        clip = clips.explained[index]
        sample, arrays = clips.run.samples.read(clip.id), clips.run.samples.arrays(clip.id)
        tiles = _context_tiles(sample, arrays) + map_tiles(sample, arrays, arrays["face"])
        blocks.append(_panel(clips, clip, sample, arrays, tiles, is_open=number == 1))
        rows = pictures.in_rows(tiles)
        sheets.append(pictures.contact_sheet(clips.run, f"clip_{number}", clip.id, rows))
    if len(chosen) < len(clips.explained):
        blocks.append(
            f"These are {len(chosen)} of {len(clips.explained):,} clips, drawn at random across "
            "the recordings. Every clip's maps are in samples/."
        )
    return Analysis(sections=[Section("Where the model looks", blocks)], attachments=sheets)


def map_tiles(sample: Sample, arrays: dict[str, np.ndarray], face: np.ndarray) -> list[Tile]:
    values = _values(sample)
    return [
        Tile(
            pictures.heat_image(arrays[name], face),
            method,
            [
                f"{title} {'none' if value is None else f'{value:.2f}'}"
                for metric, title in SHORT_TITLES.items()
                if (method, metric) in values
                for value in [values[method, metric]]
            ],
        )
        for method, name in sample.details.get("maps", {}).items()
    ]


def _values(sample: Sample) -> dict[tuple[str, str], float | None]:
    return {(one.method, one.metric): one.value for one in sample.records}


def _context_tiles(sample: Sample, arrays: dict[str, np.ndarray]) -> list[Tile]:
    face = arrays["face"]
    tiles = [Tile(pictures.face_image(face), "first frame")]
    for name, title in [("mask", "skin mask"), ("planted_area", "planted pulse")]:
        if name in arrays and arrays[name].size:
            share = [f"{arrays[name].mean():.0%} of the picture"]
            tiles.append(Tile(pictures.region_image(face, arrays[name]), title, share))
    return tiles


def _panel(
    clips: Clips,
    clip: ClipResult,
    sample: Sample,
    arrays: dict[str, np.ndarray],
    tiles: list[Tile],
    is_open: bool,
) -> Markup:
    strips = {
        method: pictures.inline(pictures.time_strip(arrays[f"{name}_time"]), "png")
        for method, name in sample.details.get("maps", {}).items()
        if f"{name}_time" in arrays
    }
    signals = {"true": clip.label, "predicted": clip.waveform}
    present = {name: signal for name, signal in signals.items() if signal is not None}
    waves: dict[str, Any] = {name: _line(signal) for name, signal in present.items()}
    if "planted_time" in arrays and arrays["planted_time"].size and np.ptp(arrays["planted_time"]):
        waves["planted"] = _line(arrays["planted_time"])
    spectra = {name: _line(spectrum(one, clip.fps, clips.band)[1]) for name, one in present.items()}
    duration = len(arrays["waveform"]) / clip.fps
    return render(
        "clip.html",
        id=clip.id,
        reading=_reading(clips, clip, sample),
        is_open=is_open,
        tiles=[(pictures.inline(tile.image), tile.title, tile.lines) for tile in tiles],
        strips=strips,
        waves=waves,
        spectra=spectra,
        seconds=(clip.position * duration, (clip.position + 1) * duration),
        band=clips.band,
    )


def _reading(clips: Clips, clip: ClipResult, sample: Sample) -> str:
    values = _values(sample)
    rate, true = values.get(("model", "hr_pred")), values.get(("model", "hr_true"))
    if rate is None or clips.recordings.get(clip.recording, {}).get("still"):
        return "no rate"
    text = f"{rate:.1f} bpm, quality {cell_text(values.get(('model', 'hr_quality')))}"
    return text if true is None else f"{text}; true {true:.1f} bpm"


def _line(values: np.ndarray) -> str:
    """The points of an SVG polyline that fills a box 1000 wide and 100 high."""
    finite = np.nan_to_num(values)
    heights = 97 - 94 * (finite - finite.min()) / (np.ptp(finite) or 1.0)
    places = np.linspace(0, 1000, len(values))
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(places, heights, strict=True))
