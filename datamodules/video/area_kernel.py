"""The compiled loop of cropping. In NumPy it would cost as much as decoding the frame does."""

import numpy as np
from numba import uint64

from attriscope.compiling import compiled


@compiled(nogil=True, fastmath=True)
def resize_plane(
    plane: np.ndarray,
    row_starts: np.ndarray,
    row_weights: np.ndarray,
    column_starts: np.ndarray,
    column_weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` [channels, rows, columns] from a plane whose lines interleave those channels.

    Unsigned indices spare the check for negative ones, which would stop vectorisation.
    """
    channels, rows, columns = out.shape
    taps = column_weights.shape[1]
    left, right = channels * column_starts[0], channels * (column_starts[-1] + taps)
    line = np.empty(right - left, np.float32)
    for row in range(rows):
        line[:] = 0
        for tap in range(row_weights.shape[1]):
            weight, pixels = row_weights[row, tap], plane[row_starts[row] + tap, left:right]
            for x in range(uint64(right - left)):
                line[x] += weight * np.float32(pixels[x])
        for channel in range(channels):
            for column in range(columns):
                x = uint64(channels * column_starts[column] - left + channel)
                total = np.float32(0)
                for tap in range(taps):
                    total += column_weights[column, tap] * line[x]
                    x += uint64(channels)
                out[channel, row, column] = total


@compiled(nogil=True)
def moving_taps(
    start: float, length: float, size: int, pixels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each part's first pixel and weights, for a stretch that may lie anywhere in or off a line.

    A part is at least a pixel wide, so that it changes smoothly as it moves. Past the line's end
    it repeats the edge.
    """
    step = length / size
    width = min(max(step, 1.0), pixels)
    taps = min(int(width) + 2, pixels)
    firsts, weights = np.empty(size, np.int64), np.empty((size, taps), np.float32)
    for part in range(size):
        low = min(max(start + (part + 0.5) * step - width / 2, 0.0), pixels - width)
        firsts[part] = first = min(int(low), pixels - taps)
        for tap in range(taps):
            overlap = min(low + width, first + tap + 1) - max(low, first + tap)
            weights[part, tap] = max(overlap, 0.0) / width
    return firsts, weights
