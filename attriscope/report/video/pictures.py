"""Faces, masks and maps as small images. Pillow draws these far faster than a plot would."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from attriscope.files import atomic_path
from attriscope.report.blocks import Figure
from attriscope.report.drawing import INK
from attriscope.report.page import data_uri
from attriscope.runs.folder import RunFolder

SIDE = 160  # Pixels.
STRIP_HEIGHT = 32
MOST_BINS = 20
HEAT = matplotlib.colormaps["inferno"]


class Tile(NamedTuple):
    image: Image.Image
    title: str
    lines: Sequence[str] = ()


def face_image(face: np.ndarray) -> Image.Image:
    return Image.fromarray(face).resize((SIDE, SIDE), Image.Resampling.BICUBIC)


def region_image(face: np.ndarray, region: np.ndarray) -> Image.Image:
    """The face, dimmed outside a mask."""
    inside = _enlarged(region, Image.Resampling.BILINEAR)[..., None]
    return _image(inside * face_image(face) + (1 - inside) * 0.18 * _grey(face))


def heat_image(cells: np.ndarray, face: np.ndarray | None = None) -> Image.Image:
    """A map from its lowest value to its highest, over the face if one is given."""
    grid = cells.reshape(-1, *cells.shape[-2:]).mean(axis=0)  # Raw attention has one a level.
    colours = 255 * HEAT(_enlarged(_scaled(grid), Image.Resampling.BICUBIC))[..., :3]
    return _image(colours if face is None else 0.6 * colours + 0.4 * _grey(face))


def outlined(image: Image.Image, region: np.ndarray) -> Image.Image:
    inside = _enlarged(region, Image.Resampling.BICUBIC) > 0.5
    pixels = np.array(image)
    for axis in (0, 1):
        pixels[np.gradient(inside.astype(float), axis=axis) != 0] = (150, 220, 255)
    return Image.fromarray(pixels)


def time_strip(bins: np.ndarray) -> Image.Image:
    """Maps [bins, rows, columns] side by side on one colour scale."""
    pooled = [part.mean(axis=0) for part in np.array_split(bins, min(len(bins), MOST_BINS))]
    colours = 255 * HEAT(_scaled(np.stack(pooled)))[..., :3]
    cell = max(1, STRIP_HEIGHT // bins.shape[1])
    enlarged = colours.repeat(cell, axis=1).repeat(cell, axis=2)
    parted = np.pad(enlarged, [(0, 0), (0, 0), (1, 1), (0, 0)], constant_values=255)
    return _image(np.hstack(list(parted)))


def inline(image: Image.Image, kind: str = "jpeg") -> str:
    content = io.BytesIO()
    image.save(content, kind, quality=85)
    return data_uri(content.getvalue(), f"image/{kind}")


def contact_sheet(run: RunFolder, name: str, caption: str, rows: list[list[Tile]]) -> Figure:
    """Rows of tiles, each over its title and scores, as a file in `figures/`."""
    font, line_height, gap = ImageFont.load_default(13), 17, 12
    lines = 1 + max(len(tile.lines) for row in rows for tile in row)
    across, down = SIDE + gap, SIDE + lines * line_height + gap + 4
    sheet = Image.new("RGB", (across * max(map(len, rows)) - gap, down * len(rows)), "white")
    pen = ImageDraw.Draw(sheet)
    for row, tiles in enumerate(rows):
        for column, tile in enumerate(tiles):
            left, top = column * across, row * down
            sheet.paste(tile.image, (left, top))
            for index, line in enumerate([tile.title, *tile.lines]):
                place = (left, top + SIDE + 4 + index * line_height)
                pen.text(place, line, fill="#5b6675" if index else INK, font=font)
    block = Figure(run.path / "figures" / f"{name}.png", caption)
    with atomic_path(block.path) as scratch:
        sheet.save(scratch, "png", compress_level=3)
    return block


def in_rows(tiles: list[Tile], across: int = 6) -> list[list[Tile]]:
    return [tiles[start : start + across] for start in range(0, len(tiles), across)]


def _scaled(values: np.ndarray) -> np.ndarray:
    finite = np.nan_to_num(values.astype(float), posinf=0, neginf=0)
    return (finite - finite.min()) / (np.ptp(finite) or 1.0)


def _enlarged(values: np.ndarray, resampling: Image.Resampling) -> np.ndarray:
    image = Image.fromarray(values.astype(np.float32)).resize((SIDE, SIDE), resampling)
    return np.asarray(image).clip(0, 1)


def _grey(face: np.ndarray) -> np.ndarray:
    return np.asarray(face_image(face).convert("L"))[..., None]


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels.round().astype(np.uint8))
