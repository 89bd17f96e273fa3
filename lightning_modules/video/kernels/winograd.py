"""3x3 convolutions in a quarter of the multiplications: Winograd's F(4x4, 3x3).

A tile of 4x4 outputs is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A (Lavin and Gray 2016), which over all channels
is one matrix product at each of 36 points. Volumes are `[B, T, H, W, C]`. A kernel that spans
several frames sees them as further channels.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from attriscope.lightning_modules.video.kernels.common import applies_to, as_array, one_blas_thread
from attriscope.lightning_modules.video.kernels.vectors import ALL, LANES, both_sides

TILE, SEEN, POINTS = 4, 6, 36
CHUNK = 32  # Tiles that go through all three steps together, in cache.
B_T = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
A_T = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
EVERYWHERE = SEEN + 1  # The point that Aᵀ adds once to every output, as a bias is.
_by_b_t, _by_a_t, _by_a = both_sides(B_T), both_sides(A_T), both_sides(A_T.T)


def suits(tensor: Tensor, sides: tuple[int, ...], channels: tuple[int, ...]) -> bool:
    whole = not any(side % TILE for side in sides) and not any(one % LANES for one in channels)
    return whole and applies_to(tensor)


class Winograd:
    """A convolution that keeps the volume's size, with a weight `[K, C, frames, 3, 3]`."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.weight, self.filters = weight.detach(), _filters(weight)
        self.bias = weight.new_zeros(len(weight)) if bias is None else bias

    def __call__(self, volume: Tensor) -> Tensor:
        return _Convolution.apply(volume, self.filters, self.bias, self)

    @cached_property
    def adjoint(self) -> Tensor:
        return _filters(self.weight.transpose(0, 1).flip(2, 3, 4))


def _filters(weight: Tensor) -> Tensor:
    """G g Gᵀ, as `[36, frames * C, K]`."""
    taps = weight.permute(3, 4, 2, 1, 0).reshape(9, -1)
    return (weight.new_tensor(np.kron(G, G)) @ taps).view(POINTS, -1, len(weight))


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, volume: Tensor, filters: Tensor, bias: Tensor, conv: Winograd) -> Tensor:
        ctx.conv = conv
        if ctx.needs_input_grad[1]:
            ctx.save_for_backward(volume)
        return _convolved(volume, filters, bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        by_volume, by_filters, by_bias, _ = ctx.needs_input_grad
        gradient, conv = gradient.contiguous(), ctx.conv
        no_bias = gradient.new_zeros(conv.weight.shape[1])
        return (
            _convolved(gradient, conv.adjoint, no_bias) if by_volume else None,
            _filter_gradient(ctx.saved_tensors[0], gradient, conv.filters) if by_filters else None,
            gradient.flatten(0, -2).sum(0) if by_bias else None,
            None,
        )


def _convolved(volume: Tensor, filters: Tensor, bias: Tensor) -> Tensor:
    result = volume.new_empty(*volume.shape[:-1], len(bias))
    with one_blas_thread():
        _forward(*map(as_array, (volume, filters, bias, result)), torch.get_num_threads())
    return result


def _filter_gradient(volume: Tensor, gradient: Tensor, filters: Tensor) -> Tensor:
    sums = filters.new_zeros(torch.get_num_threads(), *filters.shape)
    with one_blas_thread():
        _backward(as_array(volume), as_array(gradient), sums.numpy())
    return sums.sum(0) if len(sums) > 1 else sums[0]


@njit(cache=True, parallel=True)
def _forward(
    volume: np.ndarray, filters: np.ndarray, bias: np.ndarray, result: np.ndarray, workers: int
) -> None:
    for worker in prange(workers):
        _forward_chunks(volume, filters, bias, result, np.int64(worker), workers)


@njit(cache=True)
def _forward_chunks(
    volume: np.ndarray,
    filters: np.ndarray,
    bias: np.ndarray,
    result: np.ndarray,
    worker: int,
    workers: int,
) -> None:
    inputs, outputs = _buffer(filters.shape[1]), _buffer(len(bias))
    tiles = result.size // len(bias) // TILE**2
    for first in range(worker * CHUNK, tiles, workers * CHUNK):
        count = min(CHUNK, tiles - first)
        _transform_inputs(volume, first, count, inputs)
        for point in range(POINTS):
            np.dot(inputs[point, :count], filters[point], outputs[point, :count])
        for tile in range(count):
            for channel in range(len(bias)):
                outputs[EVERYWHERE, tile, channel] += bias[channel]
            for channel in range(0, len(bias), LANES):
                to = _in_volume(result, first + tile, channel)
                _by_a_t(outputs, _in_buffer(outputs, tile, channel), ALL, result, to)


@njit(cache=True, parallel=True)
def _backward(volume: np.ndarray, gradient: np.ndarray, sums: np.ndarray) -> None:
    for worker in prange(len(sums)):
        _backward_chunks(volume, gradient, sums[worker], np.int64(worker), len(sums))


@njit(cache=True)
def _backward_chunks(
    volume: np.ndarray, gradient: np.ndarray, sums: np.ndarray, worker: int, workers: int
) -> None:
    _, seen, channels = sums.shape
    inputs, outputs, product = _buffer(seen), _buffer(channels), np.empty_like(sums[0])
    tiles = gradient.size // channels // TILE**2
    for first in range(worker * CHUNK, tiles, workers * CHUNK):
        count = min(CHUNK, tiles - first)
        _transform_inputs(volume, first, count, inputs)
        for tile in range(count):
            for channel in range(0, channels, LANES):
                at = _in_volume(gradient, first + tile, channel)
                _by_a(gradient, at, ALL, outputs, _in_buffer(outputs, tile, channel))
        for point in range(POINTS):
            np.dot(inputs[point, :count].T, outputs[point, :count], product)
            for row in range(seen):
                for channel in range(channels):
                    sums[point, row, channel] += product[row, channel]


@njit(cache=True)
def _transform_inputs(volume: np.ndarray, first: int, count: int, inputs: np.ndarray) -> None:
    """Bᵀ d B for each tile, with zeros beyond the volume."""
    _, frames, rows, columns, channels = volume.shape
    span, across, down = inputs.shape[2] // channels, columns // TILE, rows // TILE
    for tile in range(count):
        above, left = divmod(first + tile, across)
        time, top = above // down % frames, above % down
        in_row, inside = _inside(left, across), 0
        for row in range(int(top == 0), SEEN - (top == down - 1)):
            inside |= in_row << (SEEN * row)
        corner, row_step, column_step = _in_volume(volume, first + tile, 0)
        for frame in range(span):
            later = frame - span // 2
            start = corner + (later * rows - 1) * row_step - column_step
            read = inside if 0 <= time + later < frames else 0
            for channel in range(0, channels, LANES):
                to = _in_buffer(inputs, tile, frame * channels + channel)
                _by_b_t(volume, (start + channel, row_step, column_step), read, inputs, to)


@njit(inline="always")
def _inside(position: int, positions: int) -> int:
    """A bit for each of the six pixels that a tile sees along one axis."""
    return 0b011110 | (position > 0) | (position < positions - 1) << 5


@njit(cache=True)
def _buffer(channels: int) -> np.ndarray:
    """One spare tile keeps the points off the same cache sets."""
    return np.empty((POINTS, CHUNK + 1, channels), np.float32)


@njit(inline="always")
def _in_buffer(buffer: np.ndarray, tile: int, channel: int) -> tuple[int, int, int]:
    _, tiles, channels = buffer.shape
    return tile * channels + channel, SEEN * tiles * channels, tiles * channels


@njit(inline="always")
def _in_volume(volume: np.ndarray, tile: int, channel: int) -> tuple[int, int, int]:
    columns, channels = volume.shape[3], volume.shape[4]
    above, left = divmod(tile, columns // TILE)
    return TILE * (above * columns + left) * channels + channel, columns * channels, channels
