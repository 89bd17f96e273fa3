"""The stem's steps between its convolutions, without gradients."""

import numpy as np
from numba import njit, prange
from torch import Tensor

from attriscope.lightning_modules.video.kernels.common import as_array, larger
from attriscope.lightning_modules.video.stem import NEIGHBOURS


def stem_inputs(clip: Tensor, start: int, stop: int) -> tuple[Tensor, Tensor]:
    """Some frames of `[T, 3, H, W]` and their stacked differences, both channels last."""
    frames, differences = (
        clip.new_empty(stop - start, *clip.shape[2:], channels) for channels in (3, 3 * NEIGHBOURS)
    )
    _stem_inputs(as_array(clip), start, frames.numpy(), differences.numpy())
    return frames.movedim(-1, 1), differences.movedim(-1, 1)


@njit(cache=True, parallel=True)
def _stem_inputs(clip: np.ndarray, start: int, frames: np.ndarray, steps: np.ndarray) -> None:
    for frame in prange(len(frames)):
        _frame_inputs(clip, start + np.int64(frame), frames[frame], steps[frame])


@njit(cache=True)
def _frame_inputs(clip: np.ndarray, time: int, frame: np.ndarray, steps: np.ndarray) -> None:
    last = len(clip) - 1
    a, b, c = clip[max(time - 2, 0)], clip[max(time - 1, 0)], clip[time]
    d, e = clip[min(time + 1, last)], clip[min(time + 2, last)]
    for y in range(len(frame)):
        for x in range(frame.shape[1]):
            for colour in range(3):
                before, now, after = b[colour, y, x], c[colour, y, x], d[colour, y, x]
                frame[y, x, colour] = now
                steps[y, x, colour] = before - a[colour, y, x]
                steps[y, x, colour + 3] = now - before
                steps[y, x, colour + 6] = after - now
                steps[y, x, colour + 9] = e[colour, y, x] - after


def max_pool(features: Tensor, floor: float) -> Tensor:
    """Max-pooling (3, stride 2, pad 1) of channels-last features, and no value below `floor`."""
    count, channels, rows, columns = features.shape
    pooled = features.new_empty(count, rows // 2, columns // 2, channels)
    _max_pool(as_array(features.movedim(1, -1)), np.float32(floor), pooled.numpy())
    return pooled.movedim(-1, 1)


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
