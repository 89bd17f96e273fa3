"""3x3 convolutions in a quarter of the multiplications: Winograd's F(4x4, 3x3).

A tile of 4x4 outputs is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A (Lavin and Gray 2016), which over all channels
is one matrix product at each of 36 points. Volumes are `[B, T, H, W, C]`. A kernel that spans
several frames sees them as further channels.
"""

from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from attriscope.lightning_modules.video.kernels.common import (
    applies_to,
    as_array,
    kernel,
    one_blas_thread,
    part,
)
from attriscope.lightning_modules.video.kernels.products import (
    BLOCK_ROWS,
    IN_REGISTERS,
    multiply,
    outer_products,
)
from attriscope.lightning_modules.video.kernels.transforms import (
    POINTS,
    SEEN,
    TILE,
    G,
    pool_output,
    transform_gradient,
    transform_input,
    transform_output,
)
from attriscope.lightning_modules.video.kernels.vectors import LANES, load

WHOLE, POOLED, PACKED = range(3)  # Forms of the result.
# Tiles that go through all three steps together, in cache.
CHUNK = 4 * BLOCK_ROWS if IN_REGISTERS else 32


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

    def pool_into(self, pooled: Tensor, volume: Tensor, tiles: Tensor | None = None) -> Tensor:
        """Raise `pooled` to the result's max-pooling (3, stride 2, pad 1), without gradients.

        `tiles` are those of each frame that take part, numbered row by row.
        """
        return _fill(pooled, POOLED, volume, self.filters, self.bias, tiles)

    def packed(self, volume: Tensor, tiles: Tensor) -> Tensor:
        """Only these tiles of the result, as `[T, tiles, 4, 4, K]`, without gradients."""
        result = volume.new_empty(volume.shape[1], len(tiles), TILE, TILE, len(self.bias))
        return _fill(result, PACKED, volume, self.filters, self.bias, tiles)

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
            filter_gradient(ctx.saved_tensors[0], gradient, conv.filters) if by_filters else None,
            gradient.flatten(0, -2).sum(0) if by_bias else None,
            None,
        )


def _convolved(volume: Tensor, filters: Tensor, bias: Tensor) -> Tensor:
    return _fill(volume.new_empty(*volume.shape[:-1], len(bias)), WHOLE, volume, filters, bias)


def _fill(
    result: Tensor,
    form: int,
    volume: Tensor,
    filters: Tensor,
    bias: Tensor,
    tiles: Tensor | None = None,
) -> Tensor:
    chosen = _all_tiles(volume) if tiles is None else as_array(tiles)
    if len(chosen):
        with nullcontext() if IN_REGISTERS else one_blas_thread():
            _forward(
                *map(as_array, (volume, filters, bias, result)), form, chosen, *_buffers(filters)
            )
    return result


def filter_gradient(volume: Tensor, gradient: Tensor, filters: Tensor) -> Tensor:
    sums = filters.new_zeros(torch.get_num_threads(), *filters.shape)
    arrays = as_array(volume), as_array(gradient), sums.numpy()
    _backward(*arrays, _all_tiles(volume), *_buffers(filters))
    return sums.sum(0) if len(sums) > 1 else sums[0]


def _all_tiles(volume: Tensor) -> np.ndarray:
    return np.arange(volume.shape[2] * volume.shape[3] // TILE**2)


def _buffers(filters: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Each worker's transformed inputs and outputs. A spare tile staggers the cache's sets."""
    shape = torch.get_num_threads(), POINTS, CHUNK + 1
    inputs, outputs = (filters.new_empty(*shape, one).numpy() for one in filters.shape[1:])
    return inputs, outputs


@kernel
def _forward(
    volume: np.ndarray,
    filters: np.ndarray,
    bias: np.ndarray,
    result: np.ndarray,
    form: int,
    chosen: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
) -> None:
    for worker in prange(len(inputs)):
        first, last = _share(volume, chosen, worker, len(inputs))
        _forward_tiles(
            volume,
            filters,
            bias,
            result,
            form,
            chosen,
            first,
            last,
            inputs[worker],
            outputs[worker],
        )


@part
def _forward_tiles(
    volume: np.ndarray,
    filters: np.ndarray,
    bias: np.ndarray,
    result: np.ndarray,
    form: int,
    chosen: np.ndarray,
    first: int,
    last: int,
    inputs: np.ndarray,
    outputs: np.ndarray,
) -> None:
    rows, columns = volume.shape[2] // TILE, volume.shape[3] // TILE
    side = TILE // 2 if form == POOLED else TILE
    for start in range(first, last, CHUNK):
        count = min(CHUNK, last - start)
        _transform_inputs(volume, chosen, start, count, inputs)
        for point in range(POINTS):
            multiply(inputs[point], filters[point], outputs[point], count)
        for tile in range(count):
            frame, row, column = _locate(chosen, start + tile, columns)
            if form == PACKED:
                frame, row, column = start + tile, 0, 0
            in_row = 0b011 | (column < columns - 1) << 2
            inside = in_row | in_row << 3 | in_row * (row < rows - 1) << 6
            for channel in range(0, len(bias), LANES):
                at, offset = _in_buffer(outputs.shape, tile, channel), load(bias, channel)
                to = _in_volume(result.shape, frame, side * row, side * column, channel)
                if form == POOLED:
                    pool_output(outputs, at, offset, inside, result, to)
                else:
                    transform_output(outputs, at, offset, result, to)


@kernel
def _backward(
    volume: np.ndarray,
    gradient: np.ndarray,
    sums: np.ndarray,
    chosen: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
) -> None:
    for worker in prange(len(sums)):
        first, last = _share(volume, chosen, worker, len(sums))
        buffers = sums[worker], inputs[worker], outputs[worker]
        _backward_tiles(volume, gradient, chosen, first, last, *buffers)


@part
def _backward_tiles(
    volume: np.ndarray,
    gradient: np.ndarray,
    chosen: np.ndarray,
    first: int,
    last: int,
    sums: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
) -> None:
    for start in range(first, last, CHUNK):
        count = min(CHUNK, last - start)
        _transform_inputs(volume, chosen, start, count, inputs)
        for tile in range(count):
            frame, row, column = _locate(chosen, start + tile, volume.shape[3] // TILE)
            for channel in range(0, outputs.shape[2], LANES):
                at = _in_volume(gradient.shape, frame, TILE * row, TILE * column, channel)
                transform_gradient(gradient, at, outputs, _in_buffer(outputs.shape, tile, channel))
        for point in range(POINTS):
            outer_products(inputs[point], outputs[point], sums[point], count, True)


@part
def _transform_inputs(
    volume: np.ndarray, chosen: np.ndarray, first: int, count: int, inputs: np.ndarray
) -> None:
    """Bᵀ d B for each tile, with zeros beyond the volume."""
    _, frames, rows, columns, channels = volume.shape
    span = inputs.shape[2] // channels
    for tile in range(count):
        frame, row, column = _locate(chosen, first + tile, columns // TILE)
        in_row = 0b011110 | (column > 0) | (TILE * (column + 1) < columns) << 5
        inside = 0
        for line in range(int(row == 0), SEEN - (TILE * (row + 1) == rows)):
            inside |= in_row << (SEEN * line)
        for tap in range(span):
            later = tap - span // 2
            read = inside if 0 <= frame % frames + later < frames else 0
            for channel in range(0, channels, LANES):
                at = _in_volume(
                    volume.shape, frame + later, TILE * row - 1, TILE * column - 1, channel
                )
                to = _in_buffer(inputs.shape, tile, tap * channels + channel)
                transform_input(volume, at, read, inputs, to)


@part
def _share(volume: np.ndarray, chosen: np.ndarray, worker: int, workers: int) -> tuple[int, int]:
    """A worker's tiles: whole frames, since neighbouring tiles pool into the same values."""
    frames, own = volume.shape[0] * volume.shape[1], np.int64(worker)
    return frames * own // workers * len(chosen), frames * (own + 1) // workers * len(chosen)


@part
def _locate(chosen: np.ndarray, tile: int, columns: int) -> tuple[int, int, int]:
    """Its frame, and its row and column among the tiles."""
    place = chosen[tile % len(chosen)]
    return tile // len(chosen), place // columns, place % columns


@part
def _in_buffer(shape: tuple[int, ...], tile: int, channel: int) -> tuple[int, int, int]:
    _, tiles, channels = shape
    return tile * channels + channel, SEEN * tiles * channels, tiles * channels


@part
def _in_volume(
    shape: tuple[int, ...], frame: int, row: int, column: int, channel: int
) -> tuple[int, int, int]:
    _, _, rows, columns, channels = shape
    first = ((frame * rows + row) * columns + column) * channels + channel
    return first, columns * channels, channels
