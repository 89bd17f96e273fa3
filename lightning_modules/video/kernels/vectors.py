"""Sixteen floats as one value in compiled code. Numba does not vectorise these loops by itself.

Arrays are contiguous float32, and are indexed flat. No sum is left for the compiler to reorder:
Numba would order it one way when compiling, and another from its cache.
"""

import operator
from collections.abc import Callable
from math import factorial, log
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
ROW = ir.VectorType(ir.FloatType(), 4)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


VECTOR = Vector()
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Lets compiled code call a function of an LLVM builder and values. Arrays come as pointers."""

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, build: Any, signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, build, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    signature.args[0], unpack_tuple(build, packed[0]), strict=True
                )
            ]
            return emit(build, *values)

        return intrinsic(lambda _, *kinds: (result(types.StarArgTuple.from_types(kinds)), generate))

    return declare


def address(build: Any, array: Any, index: Any, kind: Any = FLOATS) -> Any:
    return build.bitcast(build.gep(array, [index]), kind.as_pointer())


def filled(value: float) -> Any:
    return FLOATS([float(value)] * LANES)


def _shuffled(build: Any, vector: Any, lanes: list[int]) -> Any:
    return build.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def larger_of(build: Any, one: Any, other: Any) -> Any:
    """A NaN in `other` is kept."""
    return build.select(build.fcmp_ordered(">", one, other), one, other)


def _across(build: Any, vector: Any, combine: Callable[[Any, Any], Any], lanes: int = LANES) -> Any:
    for step in (one for one in (8, 4, 2, 1) if one < lanes):
        vector = combine(vector, _shuffled(build, vector, [lane ^ step for lane in range(LANES)]))
    return vector


@instruction(VECTOR)
def load(build: Any, array: Any, index: Any) -> Any:
    return build.load(address(build, array, index), align=4)


@instruction(types.void)
def store(build: Any, array: Any, index: Any, vector: Any) -> None:
    build.store(vector, address(build, array, index), align=4)


def store_first(count: int) -> Any:
    """Like `store`, for only so many lanes."""

    def emit(build: Any, array: Any, index: Any, vector: Any) -> None:
        part = _shuffled(build, vector, list(range(count)))
        build.store(part, address(build, array, index, part.type), align=4)

    return instruction(types.void)(emit)


@instruction(types.void)
def copy_four(build: Any, source: Any, at: Any, target: Any, to: Any) -> None:
    values = build.load(address(build, source, at, ROW), align=4)
    build.store(values, address(build, target, to, ROW), align=4)


@instruction(types.void)
def add_four(build: Any, source: Any, at: Any, target: Any, to: Any) -> None:
    values, place = address(build, source, at, ROW), address(build, target, to, ROW)
    build.store(build.fadd(build.load(place, align=4), build.load(values, align=4)), place, align=4)


@instruction(VECTOR)
def load_row(build: Any, array: Any, index: Any) -> Any:
    """Four floats as every row of a 4x4 square."""
    four = build.load(address(build, array, index, ROW), align=4)
    return _shuffled(build, four, [lane % 4 for lane in range(LANES)])


@instruction(VECTOR)
def transposed(build: Any, square: Any) -> Any:
    return _shuffled(build, square, [lane % 4 * 4 + lane // 4 for lane in range(LANES)])


@instruction(types.void)
def store_column(build: Any, array: Any, index: Any, square: Any) -> None:
    """The first of a square."""
    column = _shuffled(build, square, [0, 4, 8, 12])
    build.store(column, address(build, array, index, ROW), align=4)


def repeated(build: Any, value: Any) -> Any:
    value = value if value.type == FLOATS.element else build.fptrunc(value, FLOATS.element)
    first = build.insert_element(FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffled(build, first, [0] * LANES)


def plus_product(build: Any, total: Any, one: Any, other: Any) -> Any:
    return build.fadd(total, build.fmul(one, other, flags=["contract"]), flags=["contract"])


splat = instruction(VECTOR)(repeated)
larger = instruction(VECTOR)(larger_of)
add_product = instruction(VECTOR)(plus_product)


@instruction(VECTOR)
def largest_lane(build: Any, vector: Any) -> Any:
    """In every lane."""
    return _across(build, vector, lambda one, other: larger_of(build, one, other))


@instruction(VECTOR)
def sum_of_lanes(build: Any, vector: Any) -> Any:
    """In every lane."""
    return _across(build, vector, build.fadd)


@instruction(VECTOR)
def largest_in_rows(build: Any, square: Any) -> Any:
    return _across(build, square, lambda one, other: larger_of(build, one, other), 4)


@instruction(VECTOR)
def sums_of_rows(build: Any, square: Any) -> Any:
    return _across(build, square, build.fadd, 4)


@instruction(types.float32)
def first_lane(build: Any, vector: Any) -> Any:
    return build.extract_element(vector, ir.IntType(32)(0))


@instruction(types.int64)
def lanes_above(build: Any, vector: Any, limit: Any) -> Any:
    """A bit for each."""
    above = build.bitcast(build.fcmp_ordered(">", vector, limit), ir.IntType(LANES))
    return build.zext(above, ir.IntType(64))


@instruction(types.int64)
def count_bits(build: Any, bits: Any) -> Any:
    return build.ctpop(bits)


@instruction(VECTOR)
def where_equal(build: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    return build.select(build.fcmp_ordered("==", one, other), then, otherwise)


@instruction(VECTOR)
def exp2(build: Any, exponent: Any) -> Any:
    """2 ** whole * 2 ** rest, for exponents within ±126. A library's does not vectorise."""
    rint = get_or_insert_function(
        build.module, ir.FunctionType(FLOATS, [FLOATS]), f"llvm.rint.v{LANES}f32"
    )
    whole = build.call(rint, [exponent])
    rest, series = build.fsub(exponent, whole), filled(0)
    for power in range(7, -1, -1):  # Taylor's series is exact to float32 where |rest| <= 1/2.
        product = build.fmul(series, rest, flags=["contract"])
        series = build.fadd(product, filled(log(2) ** power / factorial(power)), flags=["contract"])
    biased = build.add(build.fptosi(whole, INTEGERS), INTEGERS([127] * LANES))
    return build.fmul(series, build.bitcast(build.shl(biased, INTEGERS([23] * LANES)), FLOATS))


def _arithmetic(symbol: Callable[..., Any], name: str) -> None:
    type_callable(symbol)(lambda _: lambda one, other: VECTOR if one == other == VECTOR else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda _, build, __, values: getattr(build, name)(*values)
    )


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
