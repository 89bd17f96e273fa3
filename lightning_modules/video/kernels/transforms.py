"""The three transforms of Winograd's F(4x4, 3x3), on squares of 16 channels at once.

A place in an array is the flat index of a square's first value, the step between its rows, and
that between its columns.
"""

from collections.abc import Callable
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, unpack_tuple

from attriscope.lightning_modules.video.kernels.vectors import (
    address,
    filled,
    instruction,
    larger_of,
)

TILE, SEEN, POINTS = 4, 6, 36
B_T = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
G = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
A_T = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
EVERYWHERE = 1  # The row and column that Aᵀ adds once to every output, as a bias is.
# Pooling by 3 in steps of 2: a tile's last row also belongs to the next tile's first window.
WINDOWS = (slice(0, 2), slice(1, 4), slice(3, 4))

Square = list[list[Any]]


@instruction(types.void)
def transform_input(build: Any, source: Any, at: Any, inside: Any, target: Any, to: Any) -> None:
    """Bᵀ d B. Where a bit of `inside`, counted row by row, is 0, d is 0 and nothing is read."""
    zeros = alloca_once_value(build, filled(0))
    square = [
        [build.load(one, align=4) for one in row]
        for row in _guarded(build, _addresses(build, source, at, SEEN), inside, zeros)
    ]
    _write(build, _both_sides(build, B_T, square), target, to)


@instruction(types.void)
def transform_gradient(build: Any, source: Any, at: Any, target: Any, to: Any) -> None:
    """A g Aᵀ"""
    a = np.transpose(A_T).tolist()
    _write(build, _both_sides(build, a, _read(build, source, at, TILE)), target, to)


@instruction(types.void)
def transform_output(build: Any, source: Any, at: Any, bias: Any, target: Any, to: Any) -> None:
    """Aᵀ m A"""
    _write(build, _outputs(build, source, at, bias), target, to)


@instruction(types.void)
def pool_output(
    build: Any, source: Any, at: Any, bias: Any, inside: Any, target: Any, to: Any
) -> None:
    """Raise the 3x3 pooled values that this tile has a part in, where `inside` has their bit."""

    def pooled(values: Any) -> list[Any]:
        return [reduce(lambda a, b: larger_of(build, a, b), values[one]) for one in WINDOWS]

    tops = _by_rows_and_columns(pooled, _outputs(build, source, at, bias))
    spare = alloca_once_value(build, filled(0))
    places = _guarded(build, _addresses(build, target, to, len(WINDOWS)), inside, spare)
    for place, top in zip(chain(*places), chain(*tops), strict=True):
        build.store(larger_of(build, build.load(place, align=4), top), place, align=4)


def _outputs(build: Any, source: Any, at: Any, bias: Any) -> Square:
    square = _read(build, source, at, SEEN)
    square[EVERYWHERE][EVERYWHERE] = build.fadd(square[EVERYWHERE][EVERYWHERE], bias)
    return _both_sides(build, A_T, square)


def _addresses(build: Any, array: Any, place: Any, side: int) -> Square:
    first, down, across = unpack_tuple(build, place)
    starts = [build.add(first, build.mul(down, down.type(row))) for row in range(side)]
    steps = [build.mul(across, across.type(column)) for column in range(side)]
    return [[address(build, array, build.add(start, one)) for one in steps] for start in starts]


def _guarded(build: Any, addresses: Square, inside: Any, otherwise: Any) -> Square:
    def bit(number: int) -> Any:
        return build.trunc(build.lshr(inside, inside.type(number)), ir.IntType(1))

    return [
        [
            build.select(bit(row * len(line) + column), one, otherwise)
            for column, one in enumerate(line)
        ]
        for row, line in enumerate(addresses)
    ]


def _read(build: Any, array: Any, place: Any, side: int) -> Square:
    return [
        [build.load(one, align=4) for one in row] for row in _addresses(build, array, place, side)
    ]


def _write(build: Any, square: Square, array: Any, place: Any) -> None:
    addresses = _addresses(build, array, place, len(square))
    for column, row in np.ndindex(len(square), len(square)):
        build.store(square[row][column], addresses[row][column], align=4)


def _by_rows_and_columns(change: Callable[[Any], list[Any]], square: Square) -> Square:
    columns = [change(column) for column in zip(*map(change, square), strict=True)]
    return [list(row) for row in zip(*columns, strict=True)]


def _both_sides(build: Any, matrix: list[list[int]], square: Square) -> Square:
    def weighted_sum(weights: list[int], vectors: Any) -> Any:
        terms = (
            build.fmul(vector, filled(weight), flags=["contract"])
            for weight, vector in zip(weights, vectors, strict=True)
            if weight
        )
        return reduce(lambda total, term: build.fadd(total, term, flags=["contract"]), terms)

    return _by_rows_and_columns(lambda line: [weighted_sum(one, line) for one in matrix], square)
