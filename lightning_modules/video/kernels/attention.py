"""Refined attention and its gradient, one region at a time.

The gathered keys and values, forty times the size of the tokens, never leave the cache and are
not kept for the backward pass. Arrays are `[clips * heads, R, n, d]`, but keys and values end in
`[d, n]`: BLAS multiplies such small matrices three times as fast that way round.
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
from attriscope.lightning_modules.video.kernels.vectors import (
    LANES,
    copy_four,
    exp2,
    larger,
    largest_lane,
    load,
    splat,
    store,
    sum_of_lanes,
)

LOG2_E = float(np.log2(np.e))
LEAST_EXPONENT = -60.0  # It keeps products of weights clear of slow subnormal numbers.


def suits_attention(queries: Tensor, routing: Tensor) -> bool:
    """A region, and the keys that it attends to, must be whole vectors."""
    tokens, width = queries.shape[3:]
    whole = not (tokens % 4 or tokens * width % LANES or tokens * routing.shape[-1] % LANES)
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
        result = queries.new_empty(queries.shape)
        _run(_forward, routing, queries, keys.mT, values.mT, result)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, values, routing = ctx.saved_tensors
        gradients = [gradient.new_zeros(gradient.shape) for _ in range(3)]
        gated = ctx.needs_input_grad[4]
        by_gates = gradient.new_zeros(*gradient.shape[:3], routing.shape[-1] if gated else 0)
        _run(_backward, routing, queries, keys.mT, values.mT, gradient, *gradients, by_gates)
        return *gradients, None, by_gates.sum(1) if gated else None


def _run(compiled: Any, routing: Tensor, *tensors: Tensor) -> None:
    """Each head gets two buffers for gathered regions, and two for its queries' weights on them."""
    clips, heads, _, tokens, width = tensors[0].shape
    kept = routing.shape[-1] * tokens
    buffers = (
        tensors[0].new_empty(clips * heads, 2, *one) for one in ((width, kept), (tokens, kept))
    )
    by_head = (one.flatten(0, 1) for one in tensors)
    with one_blas_thread():
        compiled(*map(as_array, (routing, *buffers, *by_head)))


@kernel
def _forward(
    routing: np.ndarray,
    gathered: np.ndarray,
    pairs: np.ndarray,
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    result: np.ndarray,
) -> None:
    for head in prange(len(q)):
        rows = routing[np.int64(head) * len(routing) // len(q)]
        regions, weights = gathered[head, 0], pairs[head, 0]
        for region in range(len(rows)):
            _gather(k[head], rows[region], regions)
            np.dot(q[head, region], regions, weights)
            _softmax(weights)
            _gather(v[head], rows[region], regions)
            np.dot(weights, regions.T, result[head, region])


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
        by_keys = other.reshape(other.shape[::-1])
        weights, d_logits = pairs[head, 0], pairs[head, 1]
        for region in range(len(rows)):
            _gather(k[head], rows[region], keys)
            np.dot(q[head, region], keys, weights)
            _softmax(weights)
            _gather(v[head], rows[region], other)
            np.dot(d_result[head, region], other, d_logits)
            _through_softmax(weights, d_logits)
            _add_by_region(d_logits, d_gates[head, region])
            np.dot(d_logits, keys.T, d_q[head, region])
            np.dot(d_logits.T, q[head, region], by_keys)
            _scatter_add(by_keys, rows[region], d_k[head])
            np.dot(weights.T, d_result[head, region], by_keys)
            _scatter_add(by_keys, rows[region], d_v[head])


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
    size = regions.shape[1] * regions.shape[2]
    for kept in range(len(rows)):
        first = rows[kept] * size
        for index in range(0, size, LANES):
            total = load(regions, first + index) + load(gathered, kept * size + index)
            store(regions, first + index, total)


@part
def _softmax(logits: np.ndarray) -> None:
    kept = logits.shape[1]
    for first in range(0, logits.size, kept):
        top, total = load(logits, first), splat(0.0)
        for at in range(first, first + kept, LANES):
            top = larger(top, load(logits, at))
        top = largest_lane(top)
        for at in range(first, first + kept, LANES):
            power = exp2(larger(splat(LEAST_EXPONENT), (load(logits, at) - top) * splat(LOG2_E)))
            store(logits, at, power)
            total = total + power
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
