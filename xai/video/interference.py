"""Periodic interference: what else can beat in a video of a face.

Each function takes raw frames `[T, 3, H, W]` in 0..255, a wave `[T]` in -1..1 and an amplitude,
and returns new frames. They are not rounded, since a real crop is not.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

WHITE, GREEN = (1.0, 1.0, 1.0), (0.0, 1.0, 0.0)
BLOOD = (-0.36, -1.0, -0.62)  # What a pulse does to red, green and blue.
LAMP_SIDE, FACE_SIDE = 9 / 64, 5 / 16  # As shares of the picture's side.
LAMP_LEVEL = 160.0
TOP_LEFT, TOP_RIGHT = (0.0, 0.0), (0.0, 1.0)

Place = tuple[float, float]  # Down and across: 0 touches one edge of the picture, 1 the other.


def rhythm(frames: Tensor, bpm: float, fps: float, phase: float = 0.0) -> Tensor:
    """A sine for these frames. `phase` is in beats."""
    beats = torch.arange(len(frames), device=frames.device) * (bpm / 60 / fps) + phase
    return torch.sin(2 * torch.pi * beats)


def random_rhythm(
    frames: Tensor, random: np.random.Generator, fps: float, band: Sequence[float]
) -> Tensor:
    """With an overtone, or a model could tell it from a pulse by its shape."""
    bpm = random.uniform(band[0], band[1])
    overtone = random.uniform(0, 0.3) * rhythm(frames, 2 * bpm, fps, random.random())
    return rhythm(frames, bpm, fps, random.random()) + overtone


def coloured_light(
    frames: Tensor,
    wave: Tensor,
    percent: float,
    colour: Sequence[float] = GREEN,
    where: Tensor | float = 1.0,
) -> Tensor:
    """The light swings by this much either way, times `colour` by channel and `where` by pixel."""
    swing = percent / 100 * wave[:, None] * frames.new_tensor(colour)
    return (frames * (1 + swing[..., None, None] * where)).clamp(0, 255)


def flicker(frames: Tensor, wave: Tensor, percent: float, where: Tensor | float = 1.0) -> Tensor:
    return coloured_light(frames, wave, percent, WHITE, where)


def nod(
    frames: Tensor,
    wave: Tensor,
    pixels: float,
    direction: tuple[float, float] = (1.0, 0.0),
    where: Tensor | float = 1.0,
) -> Tensor:
    """The picture moves this far either way, along `direction` (down, across). Edges repeat."""
    down, across = _axes(frames)
    moved = 2 * pixels * wave[:, None, None] * where
    down = down - moved * direction[0] / frames.shape[2]
    across = across - moved * direction[1] / frames.shape[3]
    grid = torch.stack(torch.broadcast_tensors(across, down), dim=-1)
    return F.grid_sample(frames, grid, padding_mode="border", align_corners=False)


def head(frames: Tensor, size: float = 1.0) -> Tensor:
    """`[H, W]`: 1 where a crop has the head, fading to 0 at its sides. A `where` for the above."""
    down, across = _axes(frames)
    return (4 * (1 - torch.hypot(0.85 * down, across / 0.85) / size)).clamp(0, 1)


def _axes(frames: Tensor) -> tuple[Tensor, Tensor]:
    """The pixels' centres, down `[H, 1]` and across `[W]`, in a picture from -1 to 1."""
    down, across = (
        (2 * torch.arange(side, device=frames.device, dtype=frames.dtype) + 1) / side - 1
        for side in frames.shape[2:]
    )
    return down[:, None], across


def lamp(
    frames: Tensor,
    wave: Tensor,
    percent: float,
    place: Place = TOP_LEFT,
    side: float = LAMP_SIDE,
    colour: Sequence[float] = WHITE,
) -> Tensor:
    """A grey square, a lamp or a screen, whose light swings by this much either way."""
    return _inset(
        frames, torch.full_like(frames[0], LAMP_LEVEL), wave, percent, place, side, colour
    )


def second_face(
    frames: Tensor, wave: Tensor, percent: float, place: Place = TOP_RIGHT, side: float = FACE_SIDE
) -> Tensor:
    """A small, still copy of the face, whose pulse is this much of its green."""
    rows, columns = frames.shape[2:]
    face = frames[0, :, rows // 6 : rows - rows // 6, columns // 6 : columns - columns // 6]
    return _inset(frames, face, wave, percent, place, side, BLOOD)


def add_random_interference(
    frames: Tensor, random: np.random.Generator, fps: float, band: Sequence[float]
) -> Tensor:
    """For training: each kind of interference by chance, at a rate and strength of its own."""

    def wave() -> Tensor:
        return random_rhythm(frames, random, fps, band)

    def strength(lowest: float, highest: float) -> float:
        return math.exp(random.uniform(math.log(lowest), math.log(highest)))

    def colour() -> list[float]:
        return random.random(3).tolist()

    if random.random() < 0.4:
        angle, where = random.normal(0, 0.5), head(frames) if random.random() < 0.5 else 1.0
        frames = nod(frames, wave(), strength(0.3, 5), (math.cos(angle), math.sin(angle)), where)
    if random.random() < 0.15:
        place = (random.random(), float(random.integers(2)))
        frames = lamp(frames, wave(), strength(1, 50), place, random.uniform(0.08, 0.2), colour())
    if random.random() < 0.15:  # A screen in front of the person lights only the face.
        frames = flicker(frames, wave(), strength(0.1, 1), head(frames))
    if random.random() < 0.1:
        frames = coloured_light(frames, wave(), strength(0.2, 3), colour())
    if random.random() < 0.2:
        frames = flicker(frames, wave(), strength(0.5, 10))
    return frames


def square(frames: Tensor, place: Place = TOP_LEFT, side: float = LAMP_SIDE) -> tuple[slice, slice]:
    """The rows and columns that a lamp or a second face covers."""

    def span(length: int, where: float) -> slice:
        covered = max(1, round(side * length))
        start = round(where * (length - covered))
        return slice(start, start + covered)

    return span(frames.shape[-2], place[0]), span(frames.shape[-1], place[1])


def _inset(
    frames: Tensor,
    picture: Tensor,
    wave: Tensor,
    percent: float,
    place: Place,
    side: float,
    colour: Sequence[float],
) -> Tensor:
    rows, columns = square(frames, place, side)
    size = (rows.stop - rows.start, columns.stop - columns.start)
    small = F.adaptive_avg_pool2d(picture[None], size)
    result = frames.clone()
    result[..., rows, columns] = coloured_light(small, wave, percent, colour)
    return result
