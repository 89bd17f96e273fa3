"""Frames as their decoder left them, and boxes cut out of them.

Only the crop is converted to RGB, and in floating point: the pulse is below one grey level.
"""

from contextlib import AbstractContextManager
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController


class Layout(NamedTuple):
    """How a frame's planes hold its picture."""

    height: int  # As stored.
    width: int
    to_rgb: np.ndarray  # [3, 4]: RGB in 0..255 from (channel 1, channel 2, channel 3, 1).
    subsampling: tuple[int, int] = (1, 1)  # Of the second and third planes, down and across.
    turns: int = 0  # Quarter turns anticlockwise that make it upright.
    mirrored: bool = False  # From left to right, before those turns.
    needs_white: bool = False  # The file does not tell it, and `to_rgb` does not scale yet.

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width when upright."""
        return (self.width, self.height) if self.turns % 2 else (self.height, self.width)


class Frame(NamedTuple):
    time: float  # Seconds.
    planes: tuple[np.ndarray, ...]  # Three, or one interleaved: contiguous lines, maybe padded.
    layout: Layout
    note: str = ""  # On how it was read.


def rgb_frame(time: float, picture: np.ndarray, white: float | None = 255) -> Frame:
    """From [H, W, 3] with values up to `white`, if that is known."""
    height, width, _ = picture.shape
    plane = np.ascontiguousarray(picture).reshape(height, 3 * width)
    to_rgb = np.eye(3, 4) * 255 / (white or 255)
    return Frame(time, (plane,), Layout(height, width, to_rgb, needs_white=white is None))


def yuv_to_rgb(red: float, blue: float, full_range: bool, bits: int) -> np.ndarray:
    """The matrix of ITU-R BT.601, 709 or 2020, given its luma weights for red and blue."""
    green = 1 - red - blue
    matrix = np.array(
        [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
    )
    if not full_range:
        matrix *= [255 / 219, 255 / 224, 255 / 224]
    black = [0 if full_range else 16, 128, 128]
    return np.c_[matrix / 2 ** (bits - 8), -matrix @ black]


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def grown(self, factor: float, shape: tuple[int, int]) -> "Box":
        """Grown about its centre, then moved or cut to stay in a picture of this shape."""
        width = min(int(factor * self.width), shape[1])
        height = min(int(factor * self.height), shape[0])
        left = int(np.clip(self.left - (width - self.width) / 2, 0, shape[1] - width))
        top = int(np.clip(self.top - (height - self.height) / 2, 0, shape[0] - height))
        return Box(left, top, width, height)

    def as_stored(self, layout: Layout) -> "Box":
        """Where this box of an upright picture lies in the picture as it is stored."""
        box, (height, width) = self, layout.shape
        for _ in range(layout.turns):
            box = Box(height - box.top - box.height, box.left, box.height, box.width)
            height, width = width, height
        return box._replace(left=width - box.left - box.width) if layout.mirrored else box


class MovingBox(NamedTuple):
    """In fractions of a pixel, in the picture as it is stored, and maybe beyond it."""

    left: float
    top: float
    width: float
    height: float

    def taps(
        self, layout: Layout, shape: tuple[int, int], subsampling: tuple[int, int] = (1, 1)
    ) -> tuple[np.ndarray, ...]:
        (down, across), taps = subsampling, _kernels().moving_taps
        return (
            *taps(self.top / down, self.height / down, shape[0], -(-layout.height // down)),
            *taps(self.left / across, self.width / across, shape[1], -(-layout.width // across)),
        )


def brightness(frame: Frame, window: MovingBox, size: int) -> np.ndarray:
    """[size, size] of the luma, or of green, in the frame's own units."""
    out = np.empty((3 // len(frame.planes), size, size), np.float32)
    _kernels().resize_plane(frame.planes[0], *window.taps(frame.layout, (size, size)), out)
    return out[len(out) // 2]


class Cropper:
    """Cuts a box out of frames of one layout, and resizes it to `shape`.

    A frame that comes with a `window` is cut there instead.
    """

    def __init__(self, layout: Layout, box: Box, shape: tuple[int, int]) -> None:
        self.layout = layout
        box = box.as_stored(layout)
        rows, columns = shape[::-1] if layout.turns % 2 else shape
        self.stored_shape = (3, rows, columns)
        self.taps: dict[tuple[int, int], tuple[np.ndarray, ...]] = {  # By a plane's subsampling.
            (down, across): (
                *_taps(box.top / down, box.height / down, rows),
                *_taps(box.left / across, box.width / across, columns),
            )
            for down, across in {(1, 1), layout.subsampling}
        }

    def cut(self, frame: Frame, out: np.ndarray, window: MovingBox | None = None) -> None:
        """Fill `out`, of `stored_shape`, with the frame's own channels."""
        taps, channels = self.taps, 3 // len(frame.planes)
        if window:
            taps = {one: window.taps(self.layout, self.stored_shape[1:], one) for one in taps}
        for index, plane in enumerate(frame.planes):
            own = taps[self.layout.subsampling if index else (1, 1)]
            _kernels().resize_plane(plane, *own, out[index : index + channels])

    def to_rgb(self, cuts: np.ndarray) -> np.ndarray:
        """From a batch of cuts to upright [N, 3, height, width] RGB in 0..255."""
        matrix = self.layout.to_rgb.astype(np.float32)
        rgb = matrix[:, :3] @ cuts.reshape(len(cuts), 3, -1)
        rgb += matrix[:, 3:]
        rgb = rgb.clip(0, 255, out=rgb).reshape(cuts.shape)
        return np.rot90(rgb[..., ::-1] if self.layout.mirrored else rgb, self.layout.turns, (2, 3))

    def picture(self, frame: Frame, window: MovingBox | None = None) -> np.ndarray:
        """The crop as [height, width, 3] bytes."""
        cuts = np.empty((1, *self.stored_shape), np.float32)
        self.cut(frame, cuts[0], window)
        return (self.to_rgb(cuts)[0] + 0.5).transpose(1, 2, 0).astype(np.uint8, order="C")


def area_resize(pictures: np.ndarray, size: int) -> np.ndarray:
    """[..., H, W] to [..., size, size]."""
    down, across = (_area_weights(0, side, size) for side in pictures.shape[-2:])
    with one_blas_thread():
        return down @ pictures.astype(np.float32, copy=False) @ across.T


def one_blas_thread() -> AbstractContextManager[object]:
    """Matrix products round differently on several threads."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _kernels() -> ModuleType:
    return import_module("attriscope.datamodules.video.area_kernel")  # Numba is slow to import.


@lru_cache(maxsize=8)
def _area_weights(start: float, length: float, size: int) -> np.ndarray:
    """[size, pixels]: each pixel's share of `size` equal parts of a stretch of them."""
    pixels = np.arange(int(start), int(np.ceil(start + length)))
    edges = np.linspace(start, start + length, size + 1)[:, None]
    overlap = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(min=0)
    return (overlap * size / length).astype(np.float32)


def _taps(start: float, length: float, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The same weights without their zeros: each part's first pixel, and [size, taps] weights."""
    weights = _area_weights(start, length, size)
    taps = np.count_nonzero(weights, axis=1).max()
    firsts = np.minimum((weights > 0).argmax(axis=1), weights.shape[1] - taps)
    return firsts + int(start), np.take_along_axis(weights, firsts[:, None] + np.arange(taps), 1)
