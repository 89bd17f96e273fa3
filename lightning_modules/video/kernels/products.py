"""Products of small matrices: `result[:count] = rows[:count] @ weights`.

With AVX-512, OpenBLAS has kernels for these. With AVX2 it first copies both matrices into a layout
of its own, which halves its speed, so there a block of the result is summed in registers instead.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.cgutils import alloca_once_value, for_range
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
    build: Any,
    rows: Any,
    weights: Any,
    result: Any,
    depth: Any,
    width: Any,
    first: Any,
    last: Any,
    column: Any,
) -> None:
    """One vector of each row from `first` on. The row `last` stands in for any beyond it."""
    numbers = [build.add(first, first.type(one)) for one in range(BLOCK_ROWS)]
    numbers = [build.select(build.icmp_signed("<", one, last), one, last) for one in numbers]
    lines = [build.gep(rows, [build.mul(one, depth)]) for one in numbers]
    sums = [alloca_once_value(build, filled(0)) for _ in numbers]
    with for_range(build, depth) as loop:
        at = build.add(build.mul(loop.index, width), column)
        vector = build.load(address(build, weights, at), align=4)
        for line, total in zip(lines, sums, strict=True):
            factor = repeated(build, build.load(build.gep(line, [loop.index])))
            build.store(plus_product(build, build.load(total), factor, vector), total)
    for number, total in zip(numbers, sums, strict=True):
        to = build.add(build.mul(number, width), column)
        build.store(build.load(total), address(build, result, to), align=4)


@part
def multiply_in_registers(
    rows: np.ndarray, weights: np.ndarray, result: np.ndarray, count: int
) -> None:
    depth, width = weights.shape
    for column in range(0, width, LANES):
        for first in range(0, count, BLOCK_ROWS):
            _multiply_block(rows, weights, result, depth, width, first, count - 1, column)


@part
def multiply_by_blas(rows: np.ndarray, weights: np.ndarray, result: np.ndarray, count: int) -> None:
    np.dot(rows[:count], weights, result[:count])


multiply = multiply_in_registers if IN_REGISTERS else multiply_by_blas
