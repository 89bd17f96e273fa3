"""The stem's steps between its convolutions, on volumes `[1, T, H, W, C]`."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numba import njit, prange
from torch import Tensor

from attriscope.lightning_modules.video.kernels.common import as_array, larger
from attriscope.lightning_modules.video.kernels.vectors import LANES

NEIGHBOURS = 4  # Differences that a frame sees: two before it and two after.
BLOCK = 12  # Channels of 2x2 pixels, in the order of `pixel_unshuffle`.


def as_blocks(frames: Tensor) -> Tensor:
    """`[..., 3, H, W]` to `[..., H / 2, W / 2, 12]`."""
    return F.pixel_unshuffle(frames, 2).movedim(-3, -1).contiguous()


class Tile(NamedTuple):
    """Some frames of a clip in blocks."""

    clip: Tensor
    start: int
    stop: int

    def frames(self) -> Tensor:
        """With zeros up to a whole vector."""
        return F.pad(self.clip[None, self.start : self.stop], (0, LANES - BLOCK))

    def steps(self) -> Tensor:
        """Their stacked differences, without gradients."""
        clip, start, stop = self
        steps = clip.new_empty(1, stop - start, *clip.shape[1:3], BLOCK * NEIGHBOURS)
        _steps(as_array(clip.flatten(1, 2)), start, steps.flatten(2, 3).numpy()[0])
        return steps


@njit(cache=True, parallel=True)
def _steps(clip: np.ndarray, start: int, steps: np.ndarray) -> None:
    last = len(clip) - 1
    for frame in prange(len(steps)):
        for step in range(NEIGHBOURS):
            time = start + int(np.int64(frame)) + step - NEIGHBOURS // 2
            before, after = clip[min(max(time, 0), last)], clip[min(max(time + 1, 0), last)]
            for pixel in range(len(before)):
                for part in range(BLOCK):
                    steps[frame, pixel, step * BLOCK + part] = (
                        after[pixel, part] - before[pixel, part]
                    )


class _Pool(torch.autograd.Function):
    """Torch's own keeps its whole input for the way back, where only the shape is used."""

    WINDOW = ([3, 3], [2, 2], [1, 1], [1, 1], False)

    @staticmethod
    def forward(ctx: Any, images: Tensor) -> Tensor:
        pooled, places = torch.ops.aten.max_pool2d_with_indices(images, *_Pool.WINDOW)
        ctx.shape, ctx.places = images.shape, places.int()
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        like = torch.empty(ctx.shape, memory_format=torch.channels_last, device=gradient.device)
        unpool = torch.ops.aten.max_pool2d_with_indices_backward
        return unpool(gradient, like, *_Pool.WINDOW, ctx.places.long())


def max_pool(features: Tensor, floor: float = -np.inf) -> Tensor:
    """Max-pooling (3, stride 2, pad 1), and no value below `floor`."""
    if features.requires_grad:
        pooled = _Pool.apply(features.squeeze(0).movedim(-1, 1))
        return (pooled.clamp_min(floor) if floor > -np.inf else pooled).movedim(1, -1)[None]
    _, count, rows, columns, channels = features.shape
    pooled = features.new_empty(1, count, rows // 2, columns // 2, channels)
    _max_pool(as_array(features[0]), np.float32(floor), pooled.numpy()[0])
    return pooled


@njit(cache=True, parallel=True)
def _max_pool(features: np.ndarray, floor: np.float32, pooled: np.ndarray) -> None:
    for frame in prange(len(pooled)):
        _pool_frame(features[frame], floor, pooled[frame])


@njit(cache=True, fastmath={"nnan", "nsz"})
def _pool_frame(features: np.ndarray, floor: np.float32, pooled: np.ndarray) -> None:
    for row in range(len(pooled)):
        for column in range(pooled.shape[1]):
            left = max(2 * column - 1, 0)
            for channel in range(pooled.shape[2]):
                top = floor
                for offset in range(3):
                    y = max(2 * row - 1 + offset, 0)
                    top = larger(top, features[y, left, channel])
                    top = larger(top, features[y, 2 * column, channel])
                    top = larger(top, features[y, 2 * column + 1, channel])
                pooled[row, column, channel] = top
