"""Rival rhythms: what else can beat in a video of a face.

Each function takes raw frames `[T, 3, H, W]` in 0..255, a wave `[T]` in -1..1 and an amplitude,
and returns new frames. They are not rounded, since a real crop is not.
"""

from collections.abc import Sequence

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


def coloured_light(
    frames: Tensor, wave: Tensor, percent: float, colour: Sequence[float] = GREEN
) -> Tensor:
    """The light on the whole scene swings by this much either way, times `colour` by channel."""
    gain = 1 + percent / 100 * wave[:, None] * frames.new_tensor(colour)
    return (frames * gain[..., None, None]).clamp(0, 255)


def flicker(frames: Tensor, wave: Tensor, percent: float) -> Tensor:
    return coloured_light(frames, wave, percent, WHITE)


def nod(
    frames: Tensor, wave: Tensor, pixels: float, direction: tuple[float, float] = (1.0, 0.0)
) -> Tensor:
    """The picture moves this far either way, along `direction` (down, across). Edges repeat."""
    affine = torch.eye(2, 3, device=frames.device, dtype=frames.dtype).repeat(len(frames), 1, 1)
    down, across = direction
    affine[:, 0, 2] = -2 * across * pixels / frames.shape[3] * wave
    affine[:, 1, 2] = -2 * down * pixels / frames.shape[2] * wave
    grid = F.affine_grid(affine, list(frames.shape), align_corners=False)
    return F.grid_sample(frames, grid, padding_mode="border", align_corners=False)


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
