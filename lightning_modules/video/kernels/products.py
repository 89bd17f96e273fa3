"""Products of small matrices: `result[:count] = rows[:count] @ weights`.

With AVX-512, OpenBLAS has kernels for these. With AVX2 it first copies both matrices into a layout
of its own, which halves its speed, so there a block of the result is summed in registers instead.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.cgutils import alloca_once_value, for_range, unpack_tuple
from numba.core.codegen import get_host_cpu_features

from attriscope.lightning_modules.video.kernels.common import part
from attriscope.lightning_modules.video.kernels.vectors import (
    LANES,
    address,
    filled,
    instruction,
    plus_product,
    repeated,
)

BLOCK_ROWS = 6  # Their sums take 12 of AVX2's 16 registers.


def _has_avx2_only() -> bool:
    """Of the processor that Numba compiles for, by which it also keys its cache."""
    chosen = numba.config.CPU_FEATURES
    features = (get_host_cpu_features() if chosen is None else chosen).split(",")
    return "+avx2" in features and "+avx512f" not in features


IN_REGISTERS = _has_avx2_only()


@instruction(types.void)
def _multiply_block(
    build: Any, rows: Any, weights: Any, result: Any, steps: Any, block: Any, adds: Any
) -> None:
    """One vector of each row from `first` on. The row `last` stands in for any beyond it."""
    down, across, depth, width = unpack_tuple(build, steps)
    first, last, column = unpack_tuple(build, block)
    numbers = [build.add(first, first.type(one)) for one in range(BLOCK_ROWS)]
    numbers = [build.select(build.icmp_signed("<", one, last), one, last) for one in numbers]
    lines = [build.gep(rows, [build.mul(one, down)]) for one in numbers]
    places = [address(build, result, build.add(build.mul(one, width), column)) for one in numbers]
    starts = [build.select(adds, build.load(one, align=4), filled(0)) for one in places]
    sums = [alloca_once_value(build, one) for one in starts]
    with for_range(build, depth) as loop:
        at = build.add(build.mul(loop.index, width), column)
        vector = build.load(address(build, weights, at), align=4)
        for line, total in zip(lines, sums, strict=True):
            factor = repeated(build, build.load(build.gep(line, [build.mul(loop.index, across)])))
            build.store(plus_product(build, build.load(total), factor, vector), total)
    for place, total in zip(places, sums, strict=True):
        build.store(build.load(total), place, align=4)


@part
def multiply_in_registers(
    rows: np.ndarray, weights: np.ndarray, result: np.ndarray, count: int
) -> None:
    depth, width = weights.shape
    for column in range(0, width, LANES):
        for first in range(0, count, BLOCK_ROWS):
            block = first, count - 1, column
            _multiply_block(rows, weights, result, (depth, 1, depth, width), block, False)


@part
def outer_products(
    left: np.ndarray, right: np.ndarray, result: np.ndarray, count: int, adds: bool
) -> None:
    """`left[:count].T @ right[:count]`, added to the result or in its place."""
    height, width = left.shape[1], right.shape[1]
    for first in range(0, height, BLOCK_ROWS):
        for column in range(0, width, LANES):
            block = first, height - 1, column
            _multiply_block(left, right, result, (1, height, count, width), block, adds)


@part
def multiply_by_blas(rows: np.ndarray, weights: np.ndarray, result: np.ndarray, count: int) -> None:
    np.dot(rows[:count], weights, result[:count])


multiply = multiply_in_registers if IN_REGISTERS else multiply_by_blas
