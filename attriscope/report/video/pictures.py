"""Faces, masks and maps as small images, and sheets of them."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from attriscope.report.blocks import Canvas, Figure
from attriscope.report.drawing import COLUMN_INCHES

SIDE = 128  # Pixels.
HEAT = "inferno"
GAP, LINE, COLOUR_BAR = 0.05, 0.115, 0.36  # Inches.
CHARACTERS_AN_INCH = 20


class Thumbnail(NamedTuple):
    title: str
    face: np.ndarray | None = None
    cells: np.ndarray | None = None  # A map, drawn over the face.
    outline: np.ndarray | None = None  # A mask, whose edge is drawn.
    lines: Sequence[str] = ()

    def pixels(self) -> np.ndarray:
        face = Image.fromarray(np.zeros((1, 1, 3), np.uint8) if self.face is None else self.face)
        face = face.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        pixels = np.array(face, dtype=float)
        if self.cells is not None:
            pixels = 255 * heat(_enlarged(scaled(flat(self.cells))))
            if self.face is not None:
                pixels = 0.6 * pixels + 0.4 * np.asarray(face.convert("L"))[..., None]
        if self.outline is not None:
            inside = (_enlarged(self.outline) > 0.5).astype(float)
            pixels[np.hypot(*np.gradient(inside)) > 0] = (150, 220, 255)
        return pixels.round().astype(np.uint8)


def heat(values: np.ndarray) -> np.ndarray:
    """Red, green and blue for values from 0 to 1."""
    from matplotlib import colormaps

    return colormaps[HEAT](values)[..., :3]


def flat(cells: np.ndarray) -> np.ndarray:
    """Raw attention has a map for each level."""
    return cells.reshape(-1, *cells.shape[-2:]).mean(axis=0)


def scaled(values: np.ndarray) -> np.ndarray:
    finite = np.nan_to_num(values.astype(float), posinf=0, neginf=0)
    return (finite - finite.min()) / (np.ptp(finite) or 1.0)


def sheet(
    name: str, caption: str, tiles: list[Thumbnail], across: int = 4, shareable: bool = False
) -> Figure:
    """Rows of tiles, each over its title and scores, with one colour bar."""
    pitch = (COLUMN_INCHES + GAP) / max(across, 3)
    side, margin = pitch - GAP, (COLUMN_INCHES + GAP - across * pitch) / 2
    labels = [[*_wrapped(tile.title, side), *tile.lines] for tile in tiles]
    down = side + LINE * max(map(len, labels)) + 2 * GAP
    height = down * math.ceil(len(tiles) / across) + COLOUR_BAR

    def draw(canvas: Canvas) -> None:
        # One set of axes, measured in inches, is far quicker than one for each tile.
        canvas.set_layout_engine(None)
        axes = canvas.add_axes((0, 0, 1, 1))
        axes.set_axis_off()

        def place(pixels: np.ndarray, left: float, top: float, wide: float, high: float) -> None:
            extent = (left, left + wide, top + high, top)
            axes.imshow(pixels, extent=extent, interpolation="none", aspect="auto")

        def write(text: str, left: float, top: float, align: str = "left") -> None:
            axes.text(left, top, text, ha=align, va="top", fontsize=6.5)

        for index, (tile, label) in enumerate(zip(tiles, labels, strict=True)):
            left, top = margin + index % across * pitch, index // across * down
            place(tile.pixels(), left, top, side, side)
            write("\n".join(label), left, top + side + GAP / 2)
        top, left, right = height - COLOUR_BAR + GAP, 0.75, COLUMN_INCHES - 0.75
        place(heat(np.linspace(0, 1, 128)[None]), left, top, right - left, 0.09)
        write("each map's lowest", left, top + 0.13)
        write("its highest", right, top + 0.13, "right")
        axes.set(xlim=(0, COLUMN_INCHES), ylim=(height, 0))

    return Figure(name, caption, draw, height, shareable)


def faceless(name: str, caption: str, tiles: list[Thumbnail]) -> Figure | bool:
    """The maps alone, to be shared in a sheet's place. A skin mask would outline the face."""
    maps = [Thumbnail(one.title, None, one.cells, None, one.lines) for one in tiles]
    maps = [one for one in maps if one.cells is not None]
    return sheet(name, caption, maps, shareable=True) if maps else False


def write_film(movie: np.ndarray, bins: np.ndarray, seconds: float, path: Path) -> None:
    """The moving face, beside itself under a map `[bins, rows, columns]`."""
    side = movie.shape[1]
    levels = scaled(bins.clip(max=np.quantile(bins, 0.99)) if len(bins) > 1 else bins)
    colours = 255 * heat(np.stack([_enlarged(one, side) for one in levels]))
    over = colours[np.arange(len(movie)) * len(bins) // len(movie)]
    over = 0.6 * over + 0.4 * movie.mean(axis=-1, keepdims=True)
    pairs = np.concatenate([movie, over.astype(np.uint8)], axis=2)
    strip = Image.fromarray(np.vstack(list(pairs))).quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (
        strip.crop((0, top, 2 * side, top + side)).resize((4 * side, 2 * side))
        for top in range(0, strip.height, side)
    )
    duration = 1000 * seconds / len(movie)
    first.save(path, "gif", save_all=True, append_images=rest, duration=duration, loop=0)


def _wrapped(title: str, inches: float) -> list[str]:
    lines = textwrap.wrap(title.replace("_", "_ "), round(inches * CHARACTERS_AN_INCH) + 1)
    return [line.replace("_ ", "_") for line in lines]


def _enlarged(values: np.ndarray, side: int = SIDE) -> np.ndarray:
    image = Image.fromarray(values.astype(np.float32))
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC)).clip(0, 1)
