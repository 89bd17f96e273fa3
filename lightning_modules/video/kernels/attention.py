"""Refined attention and its gradient, one region at a time.

The gathered keys and values, forty times the size of the tokens, never leave the cache and are
not kept for the backward pass. Arrays are `[clips * heads, R, n, d]`.
"""

from math import factorial
from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from attriscope.lightning_modules.video.kernels.common import as_array, larger

LOG2_E = np.float32(np.log2(np.e))
# Taylor's series for 2 ** x, highest power first: exact to float32 where |x| <= 1/2.
EXP2_SERIES = np.array([np.log(2) ** n / factorial(n) for n in range(7, -1, -1)], np.float32)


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
        _forward(as_array(routing), *_by_head(queries, keys, values, result))
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, routing = ctx.saved_tensors
        gradients = [gradient.new_zeros(gradient.shape) for _ in inputs]
        gated = ctx.needs_input_grad[4]
        by_gates = gradient.new_zeros(*gradient.shape[:3], routing.shape[-1] if gated else 0)
        _backward(as_array(routing), *_by_head(*inputs, gradient, *gradients, by_gates))
        return *gradients, None, by_gates.sum(1) if gated else None


def _by_head(*tensors: Tensor) -> list[np.ndarray]:
    return [as_array(tensor.flatten(0, 1)) for tensor in tensors]


@njit(cache=True, parallel=True)
def _forward(
    routing: np.ndarray, q: np.ndarray, k: np.ndarray, v: np.ndarray, result: np.ndarray
) -> None:
    for head in prange(len(q)):
        rows = routing[np.int64(head) * len(routing) // len(q)]
        gathered, weights, powers = _buffers(rows, q)
        for region in range(len(rows)):
            _gather(k[head], rows[region], gathered)
            _weigh(q[head, region], gathered, weights, powers)
            _gather(v[head], rows[region], gathered)
            np.dot(weights, gathered, result[head, region])


@njit(cache=True, parallel=True)
def _backward(
    routing: np.ndarray,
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
        keys, weights, powers = _buffers(rows, q)
        other, d_logits, _ = _buffers(rows, q)
        for region in range(len(rows)):
            _gather(k[head], rows[region], keys)
            _weigh(q[head, region], keys, weights, powers)
            _gather(v[head], rows[region], other)
            np.dot(d_result[head, region], other.T, d_logits)
            _through_softmax(weights, d_logits)
            _sum_by_region(d_logits, d_gates[head, region])
            np.dot(d_logits, keys, d_q[head, region])
            np.dot(d_logits.T, q[head, region], other)
            _scatter_add(other, rows[region], d_k[head])
            np.dot(weights.T, d_result[head, region], other)
            _scatter_add(other, rows[region], d_v[head])


@njit(cache=True)
def _buffers(rows: np.ndarray, q: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    tokens, width = q.shape[2:]
    kept = rows.shape[1] * tokens
    gathered, weights = np.zeros((kept, width), np.float32), np.zeros((tokens, kept), np.float32)
    return gathered, weights, np.zeros((tokens, kept), np.int32)


@njit(cache=True)
def _gather(regions: np.ndarray, rows: np.ndarray, gathered: np.ndarray) -> None:
    table, target = regions.reshape(len(regions), -1), gathered.reshape(len(rows), -1)
    for kept in range(len(rows)):
        row = np.uint64(rows[kept])
        for index in range(table.shape[1]):
            target[kept, index] = table[row, index]


@njit(cache=True)
def _scatter_add(gathered: np.ndarray, rows: np.ndarray, regions: np.ndarray) -> None:
    table, source = regions.reshape(len(regions), -1), gathered.reshape(len(rows), -1)
    for kept in range(len(rows)):
        row = np.uint64(rows[kept])
        for index in range(table.shape[1]):
            table[row, index] += source[kept, index]


# No sum here may be reordered: Numba orders it one way when compiling, and another from its cache.
@njit(cache=True, fastmath={"nnan", "nsz", "contract"})
def _weigh(queries: np.ndarray, keys: np.ndarray, weights: np.ndarray, powers: np.ndarray) -> None:
    """The softmax weights. A library's exp does not vectorise; this is 2 ** whole * 2 ** rest."""
    np.dot(queries, keys.T, weights)
    scales, kept = powers.view(np.float32), weights.shape[1]
    for token in range(len(weights)):
        top = weights[token, 0]
        for key in range(kept):
            top = larger(top, weights[token, key])
        for key in range(kept):
            # The floor keeps products of weights clear of slow subnormal numbers.
            exponent = larger((weights[token, key] - top) * LOG2_E, np.float32(-60))
            whole = np.rint(exponent)
            series = np.float32(0)
            for term in range(len(EXP2_SERIES)):
                series = series * (exponent - whole) + EXP2_SERIES[term]
            weights[token, key], powers[token, key] = series, (np.int32(whole) + 127) << 23
    for token in range(len(weights)):
        share = np.float32(1) / np.dot(weights[token], scales[token])
        for key in range(kept):
            weights[token, key] *= scales[token, key] * share


@njit(cache=True)
def _through_softmax(weights: np.ndarray, gradient: np.ndarray) -> None:
    for token in range(len(weights)):
        mean = np.dot(weights[token], gradient[token])
        for key in range(weights.shape[1]):
            gradient[token, key] = weights[token, key] * (gradient[token, key] - mean)


@njit(cache=True)
def _sum_by_region(gradient: np.ndarray, sums: np.ndarray) -> None:
    if len(sums):  # There are none where the routing gets no gradient.
        ones = np.ones(len(gradient), np.float32)
        np.dot((ones @ gradient).reshape(len(sums), -1), ones, sums)
