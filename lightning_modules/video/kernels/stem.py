"""The stem's steps before and after its first convolutions, on volumes `[1, T, H, W, C]`."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numba import prange
from torch import Tensor

from attriscope.lightning_modules.video.kernels.common import as_array, kernel, part
from attriscope.lightning_modules.video.kernels.vectors import (
    LANES,
    add_product,
    larger,
    load,
    splat,
    store,
    store_first,
    where_equal,
)

NEIGHBOURS = 4  # Differences that a frame sees: two before it and two after.
MARGIN = NEIGHBOURS // 2
BLOCK = 12  # Channels of 2x2 pixels, in the order of `pixel_unshuffle`.
_store_block = store_first(BLOCK)


def as_blocks(frames: Tensor) -> Tensor:
    """`[..., 3, H, W]` to `[..., H / 2, W / 2, 16]`: a block, and zeros up to a whole vector."""
    *leading, _, height, width = frames.shape
    if frames.requires_grad:
        return F.pad(F.pixel_unshuffle(frames, 2).movedim(-3, -1), (0, LANES - BLOCK)).contiguous()
    blocks = frames.new_empty(*leading, height // 2, width // 2, LANES)
    _blocks(
        as_array(frames.reshape(-1, 3, height, width)), blocks.view(-1, *blocks.shape[-3:]).numpy()
    )
    return blocks


@kernel
def _blocks(frames: np.ndarray, blocks: np.ndarray) -> None:
    _, rows, columns, _ = blocks.shape
    for frame in prange(len(blocks)):
        for row in range(rows):
            for column in range(columns):
                store(
                    blocks, ((np.int64(frame) * rows + row) * columns + column) * LANES, splat(0.0)
                )
            for lane in range(BLOCK):
                colour, line, side = lane >> 2, 2 * row + (lane >> 1 & 1), lane & 1
                for column in range(columns):
                    blocks[frame, row, column, lane] = frames[
                        frame, colour, line, np.uint64(2 * column + side)
                    ]


class Tile(NamedTuple):
    """Some frames of a clip in blocks."""

    clip: Tensor
    start: int
    stop: int

    def frames(self) -> Tensor:
        return self.clip[None, self.start : self.stop]

    def steps(self, shown: Tensor | None = None) -> Tensor:
        """Their stacked differences, times a factor for each value of a frame. No gradients."""
        clip, start, stop = self
        steps = clip.new_empty(1, stop - start, *clip.shape[1:3], BLOCK * NEIGHBOURS)
        factors = torch.ones_like(clip[0]) if shown is None else shown
        _steps(as_array(clip), as_array(factors), start, steps.numpy()[0])
        return steps


class Steps(torch.autograd.Function):
    """The stacked differences of frames in blocks, of which two at each end are only neighbours."""

    @staticmethod
    def forward(ctx: Any, frames: Tensor) -> Tensor:
        return Tile(frames, MARGIN, len(frames) - MARGIN).steps()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        count = gradient.shape[1]
        by_steps = gradient.new_zeros(count + NEIGHBOURS + 1, *gradient.shape[2:4], BLOCK)
        for first, by_step in enumerate(gradient[0].split(BLOCK, -1), start=1):
            by_steps[first : first + count] += by_step
        return F.pad(by_steps[:-1] - by_steps[1:], (0, LANES - BLOCK))


@kernel
def _steps(clip: np.ndarray, factors: np.ndarray, start: int, steps: np.ndarray) -> None:
    last, size = len(clip) - 1, factors.size
    for frame in prange(len(steps)):
        own = int(np.int64(frame))  # Numba counts a parallel loop unsigned.
        first, to = start + own - MARGIN, own * steps[0].size
        for at in range(0, size, LANES):
            before = load(clip, max(first, 0) * size + at)
            for step in range(1, NEIGHBOURS + 1):
                after = load(clip, min(max(first + step, 0), last) * size + at)
                _store_block(steps, to, (after - before) * load(factors, at))
                before, to = after, to + BLOCK


def moments(features: Tensor) -> Tensor:
    """Each channel's count, sum and sum of squares."""
    lines = features.flatten(0, 2)
    sums = features.new_full((len(lines), 3, lines.shape[2]), lines.shape[1])
    _moments(as_array(lines), sums.numpy())
    return sums.sum(0)


@kernel
def _moments(lines: np.ndarray, sums: np.ndarray) -> None:
    _, columns, channels = lines.shape
    for line in prange(len(lines)):
        for channel in range(0, channels, LANES):
            total = squares = splat(0.0)
            for column in range(columns):
                values = load(lines, (np.int64(line) * columns + column) * channels + channel)
                total, squares = total + values, add_product(squares, values, values)
            store(sums, (3 * np.int64(line) + 1) * channels + channel, total)
            store(sums, (3 * np.int64(line) + 2) * channels + channel, squares)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        pooled, ctx.places = pool_with_places(features)
        ctx.shape = features.shape
        return pooled

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return unpool_into(gradient.new_zeros(ctx.shape), gradient, ctx.places)


def max_pool(features: Tensor) -> Tensor:
    """Max-pooling (3, stride 2, pad 1). Torch's own keeps its whole input for the way back."""
    return _Pool.apply(features)


def pool_with_places(features: Tensor) -> tuple[Tensor, Tensor]:
    """Also where in its window each maximum is first found, counted row by row."""
    _, count, rows, columns, channels = features.shape
    pooled = features.new_empty(1, count, rows // 2, columns // 2, channels)
    places = torch.empty_like(pooled)
    _pool(as_array(features), pooled.numpy(), places.numpy())
    return pooled, places.byte()


def unpool_into(by_features: Tensor, by_pooled: Tensor, places: Tensor) -> Tensor:
    """Add each pooled value's gradient where that value came from."""
    _unpool(as_array(by_features), as_array(by_pooled), as_array(places.float()))
    return by_features


@kernel
def _pool(features: np.ndarray, pooled: np.ndarray, places: np.ndarray) -> None:
    for line in prange(pooled.shape[1] * pooled.shape[2]):
        _pool_line(features, pooled, places, np.int64(line))


@part
def _pool_line(features: np.ndarray, pooled: np.ndarray, places: np.ndarray, line: int) -> None:
    size = pooled.shape[3] * pooled.shape[4]
    for value in range(0, size, LANES):
        top, place = splat(-np.inf), splat(0.0)
        for seat in range(8, -1, -1):
            at = _in_window(pooled.shape, line, value, seat)
            if at >= 0:
                top = larger(top, load(features, at))
                place = where_equal(top, load(features, at), splat(np.float32(seat)), place)
        store(pooled, line * size + value, top)
        store(places, line * size + value, place)


@kernel
def _unpool(by_features: np.ndarray, by_pooled: np.ndarray, places: np.ndarray) -> None:
    rows = by_pooled.shape[2]
    for frame in prange(by_pooled.shape[1]):  # Not lines, whose windows overlap.
        for row in range(rows):
            _unpool_line(by_features, by_pooled, places, np.int64(frame) * rows + row)


@part
def _unpool_line(
    by_features: np.ndarray, by_pooled: np.ndarray, places: np.ndarray, line: int
) -> None:
    size = by_pooled.shape[3] * by_pooled.shape[4]
    for value in range(0, size, LANES):
        place, gradient = load(places, line * size + value), load(by_pooled, line * size + value)
        for seat in range(9):
            at = _in_window(by_pooled.shape, line, value, seat)
            if at >= 0:
                share = where_equal(place, splat(np.float32(seat)), gradient, splat(0.0))
                store(by_features, at, load(by_features, at) + share)


@part
def _in_window(shape: tuple[int, ...], line: int, value: int, seat: int) -> int:
    """The flat index of a seat in a pooled value's window; -1 beyond the frame."""
    _, _, rows, columns, channels = shape
    down, across, column = seat // 3 - 1, seat % 3 - 1, value // channels
    if (down < 0 and line % rows == 0) or (across < 0 and column == 0):
        return -1
    return ((2 * line + down) * 2 * columns + column + across) * channels + value
