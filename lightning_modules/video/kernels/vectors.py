"""Small matrix transforms on 16 channels at once. Numba does not vectorise these by itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value
from numba.extending import intrinsic

LANES = 16
VECTOR = ir.VectorType(ir.FloatType(), LANES)
ALL = -1  # As `inside`.


def both_sides(matrix: np.ndarray) -> Callable[..., None]:
    """A function for compiled code that reads a square X and writes `matrix @ X @ matrix.T`.

    Its `source` and `target` are contiguous float32 arrays. `at` and `to` each hold the flat
    index of the square's first value, the step between its rows, and that between its columns.
    Where a bit of `inside`, counted row by row, is 0, X is taken as 0 and nothing is read.
    """
    side = matrix.shape[1]

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        source, at, inside, target, to = arguments
        zeros = alloca_once_value(build, VECTOR(None))

        def addresses(kind: Any, array: Any, place: Any) -> Callable[[int, int], Any]:
            data = context.make_array(kind)(context, build, array).data
            first, down, across = (build.extract_value(place, one) for one in range(3))

            def address(row: int, column: int) -> Any:
                steps = build.mul(down, down.type(row)), build.mul(across, across.type(column))
                pointer = build.gep(data, [build.add(first, build.add(*steps))])
                return build.bitcast(pointer, zeros.type)

            return address

        def load(row: int, column: int) -> Any:
            bit = build.trunc(build.lshr(inside, inside.type(row * side + column)), ir.IntType(1))
            return build.load(build.select(bit, read(row, column), zeros), align=4)

        def times_matrix(vectors: Any) -> list[Any]:
            return [_weighted_sum(build, weights, vectors) for weights in matrix.tolist()]

        read = addresses(signature.args[0], source, at)
        write = addresses(signature.args[3], target, to)
        rows = [times_matrix([load(row, one) for one in range(side)]) for row in range(side)]
        for column, vectors in enumerate(zip(*rows, strict=True)):
            for row, vector in enumerate(times_matrix(vectors)):
                build.store(vector, write(row, column), align=4)

    @intrinsic
    def transform(_: Any, source: Any, at: Any, inside: Any, target: Any, to: Any) -> Any:
        place = types.UniTuple(types.int64, 3)
        return types.void(source, place, types.int64, target, place), generate

    return transform


def _weighted_sum(build: Any, weights: list[float], vectors: Any) -> Any:
    total, *others = (
        build.fmul(vector, VECTOR([float(weight)] * LANES), flags=["contract"])
        for weight, vector in zip(weights, vectors, strict=True)
        if weight
    )
    for term in others:
        total = build.fadd(total, term, flags=["contract"])
    return total
