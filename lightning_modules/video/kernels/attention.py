"""Refined attention and its gradient, one region at a time.

Gathered keys and values would be forty times the size of the tokens. The forward pass reads them
where they lie, and the backward pass gathers one region's at a time. Arrays are
`[clips * heads, R, d, n]`, but the backward pass has queries and results ending in `[n, d]`.
"""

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
from attriscope.lightning_modules.video.kernels.products import multiply, outer_products
from attriscope.lightning_modules.video.kernels.vectors import (
    LANES,
    add_four,
    add_product,
    copy_four,
    exp2,
    first_lane,
    larger,
    largest_in_rows,
    largest_lane,
    load,
    load_row,
    splat,
    store,
    store_column,
    sum_of_lanes,
    sums_of_rows,
    transposed,
)

LOG2_E = float(np.log2(np.e))
LEAST_EXPONENT = -60.0  # It keeps products of weights clear of slow subnormal numbers.


def suits_attention(queries: Tensor, routing: Tensor) -> bool:
    """A region, and the keys that it attends to, must be whole vectors."""
    tokens, width = queries.shape[3:]
    whole = not (tokens % 4 or width % 4 or tokens * routing.shape[-1] % LANES)
    return whole and applies_to(queries)


class RoutedAttention(torch.autograd.Function):
    """softmax(Q Kᵀ) V for `[B, heads, R, n, d]`, over the regions in `routing [B, R, k]`.

    `gates [B, R, k]` stand for zeros added to each kept region's logits, and only take a gradient.
    """

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        routing: Tensor,
        gates: Tensor | None,
    ) -> Tensor:
        ctx.save_for_backward(queries, keys, values, routing)
        result = queries.new_empty(queries.mT.shape)
        by_head = [one.flatten(0, 1) for one in (queries.mT, keys.mT, values.mT, result)]
        squares = routing.shape[-1] * queries.shape[3] // 4
        starts = routing.new_empty(len(by_head[0]), squares)
        weights = queries.new_empty(*starts.shape, LANES)
        _forward(*map(as_array, (routing, starts, weights, *by_head)))
        return result.mT

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, values, routing = ctx.saved_tensors
        by_queries = gradient.new_empty(gradient.shape)
        by_keys, by_values = (gradient.new_zeros(gradient.mT.shape) for _ in range(2))
        gated = ctx.needs_input_grad[4]
        by_gates = gradient.new_zeros(*gradient.shape[:3], routing.shape[-1] if gated else 0)
        clips, heads, _, tokens, width = queries.shape
        kept = routing.shape[-1] * tokens
        # Each head has two buffers for gathered regions, and two for its queries' weights on them.
        buffers = (queries.new_empty(clips * heads, 2, one, kept) for one in (width, tokens))
        tensors = queries, keys.mT, values.mT, gradient, by_queries, by_keys, by_values, by_gates
        with one_blas_thread():
            _backward(*map(as_array, (routing, *buffers, *(one.flatten(0, 1) for one in tensors))))
        return by_queries, by_keys.mT, by_values.mT, None, by_gates.sum(1) if gated else None


@kernel
def _forward(
    routing: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    result: np.ndarray,
) -> None:
    for head in prange(len(q)):
        rows = routing[np.int64(head) * len(routing) // len(q)]
        _attend(rows, starts[head], weights[head], q[head], k[head], v[head], result[head])


@part
def _attend(
    rows: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    result: np.ndarray,
) -> None:
    """A vector holds four queries against four keys, which are read where they lie."""
    regions, width, tokens = q.shape
    size, kept = width * tokens, rows.shape[1]
    for region in range(regions):
        for four in range(tokens // 4):
            for one in range(kept):
                starts[four * kept + one] = rows[region, one] * size + 4 * four
        for first in range(region * size, region * size + tokens, 4):
            top = splat(-np.inf)
            for one in range(0, len(starts), 4):  # Four sums at a time hide each other's latency.
                a = b = c = d = splat(0.0)
                at = starts[one], starts[one + 1], starts[one + 2], starts[one + 3]
                for channel in range(0, size, tokens):
                    queries = transposed(load_row(q, first + channel))
                    a = add_product(a, queries, load_row(k, at[0] + channel))
                    b = add_product(b, queries, load_row(k, at[1] + channel))
                    c = add_product(c, queries, load_row(k, at[2] + channel))
                    d = add_product(d, queries, load_row(k, at[3] + channel))
                store(weights, one * LANES, a)
                store(weights, (one + 1) * LANES, b)
                store(weights, (one + 2) * LANES, c)
                store(weights, (one + 3) * LANES, d)
                top = larger(top, larger(larger(a, b), larger(c, d)))
            total = sums_of_rows(_exponentiate(weights, 0, weights.size, largest_in_rows(top)))
            for channel in range(0, size, 4 * tokens):
                a = b = c = d = splat(0.0)
                for one in range(len(starts)):
                    square, start = load(weights, one * LANES), starts[one] + channel
                    a = add_product(a, square, load_row(v, start))
                    b = add_product(b, square, load_row(v, start + tokens))
                    c = add_product(c, square, load_row(v, start + 2 * tokens))
                    d = add_product(d, square, load_row(v, start + 3 * tokens))
                store_column(result, first + channel, sums_of_rows(a) / total)
                store_column(result, first + channel + tokens, sums_of_rows(b) / total)
                store_column(result, first + channel + 2 * tokens, sums_of_rows(c) / total)
                store_column(result, first + channel + 3 * tokens, sums_of_rows(d) / total)


@part
def _exponentiate(logits: np.ndarray, start: int, stop: int, top: Any) -> Any:
    """In place, less `top`. It gives each lane's sum."""
    total = splat(0.0)
    for at in range(start, stop, LANES):
        power = exp2(larger(splat(LEAST_EXPONENT), (load(logits, at) - top) * splat(LOG2_E)))
        store(logits, at, power)
        total = total + power
    return total


@kernel
def _backward(
    routing: np.ndarray,
    gathered: np.ndarray,
    pairs: np.ndarray,
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    d_result: np.ndarray,
    d_q: np.ndarray,
    d_k: np.ndarray,
    d_v: np.ndarray,
    d_gates: np.ndarray,
) -> None:
    for head in prange(len(q)):  # Heads write to separate rows, so threads never collide.
        rows = routing[np.int64(head) * len(routing) // len(q)]
        keys, other = gathered[head, 0], gathered[head, 1]
        weights, d_logits = pairs[head, 0], pairs[head, 1]
        for region in range(len(rows)):
            _gather(k[head], rows[region], keys)
            multiply(q[head, region], keys, weights, len(weights))
            _softmax(weights)
            _gather(v[head], rows[region], other)
            multiply(d_result[head, region], other, d_logits, len(weights))
            _through_softmax(weights, d_logits)
            _add_by_region(d_logits, d_gates[head, region])
            _inner_products(d_logits, keys, d_q[head, region])
            outer_products(q[head, region], d_logits, other, len(weights), False)
            _scatter_add(other, rows[region], d_k[head])
            outer_products(d_result[head, region], weights, other, len(weights), False)
            _scatter_add(other, rows[region], d_v[head])


@part
def _inner_products(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    """`left @ right.T`, four rows of `right` at a time."""
    line = left.shape[1]
    for row in range(len(left)):
        for column in range(0, len(right), 4):
            a = b = c = d = splat(0.0)
            for at in range(0, line, LANES):
                own, other = load(left, row * line + at), column * line + at
                a = add_product(a, own, load(right, other))
                b = add_product(b, own, load(right, other + line))
                c = add_product(c, own, load(right, other + 2 * line))
                d = add_product(d, own, load(right, other + 3 * line))
            result[row, column] = first_lane(sum_of_lanes(a))
            result[row, column + 1] = first_lane(sum_of_lanes(b))
            result[row, column + 2] = first_lane(sum_of_lanes(c))
            result[row, column + 3] = first_lane(sum_of_lanes(d))


@part
def _gather(regions: np.ndarray, rows: np.ndarray, gathered: np.ndarray) -> None:
    (_, width, tokens), line = regions.shape, gathered.shape[1]
    for token in range(0, tokens, 4):
        for kept in range(len(rows)):
            at, to = rows[kept] * width * tokens + token, kept * tokens + token
            for channel in range(width):
                copy_four(regions, at + channel * tokens, gathered, to + channel * line)


@part
def _scatter_add(gathered: np.ndarray, rows: np.ndarray, regions: np.ndarray) -> None:
    (_, width, tokens), line = regions.shape, gathered.shape[1]
    for token in range(0, tokens, 4):
        for kept in range(len(rows)):
            at, to = kept * tokens + token, rows[kept] * width * tokens + token
            for channel in range(width):
                add_four(gathered, at + channel * line, regions, to + channel * tokens)


@part
def _softmax(logits: np.ndarray) -> None:
    kept = logits.shape[1]
    for first in range(0, logits.size, kept):
        top = load(logits, first)
        for at in range(first, first + kept, LANES):
            top = larger(top, load(logits, at))
        total = _exponentiate(logits, first, first + kept, largest_lane(top))
        share = splat(1.0) / sum_of_lanes(total)
        for at in range(first, first + kept, LANES):
            store(logits, at, load(logits, at) * share)


@part
def _through_softmax(weights: np.ndarray, gradient: np.ndarray) -> None:
    kept = weights.shape[1]
    for first in range(0, weights.size, kept):
        mean = splat(0.0)
        for at in range(first, first + kept, LANES):
            mean = mean + load(weights, at) * load(gradient, at)
        mean = sum_of_lanes(mean)
        for at in range(first, first + kept, LANES):
            store(gradient, at, load(weights, at) * (load(gradient, at) - mean))


@part
def _add_by_region(gradient: np.ndarray, sums: np.ndarray) -> None:
    """There are no sums where the routing gets no gradient."""
    tokens = len(gradient)
    for token in range(tokens):
        for region in range(len(sums)):
            total = sums[region]
            for key in range(region * tokens, (region + 1) * tokens):
                total += gradient[token, np.uint64(key)]
            sums[region] = total
