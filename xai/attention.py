"""Arithmetic on attention matrices, whose rows are queries and whose columns are keys."""

from collections.abc import Sequence
from functools import reduce

from torch import Tensor


def with_residual(attention: Tensor) -> Tensor:
    """(I + A) / 2: the skip connection carries as much as the attention does."""
    half = attention / 2
    half.diagonal().add_(0.5)
    return half


def rollout(matrices: Sequence[Tensor]) -> Tensor:
    """The product of (I + A) / 2 over the layers, later layers on the left."""
    return reduce(lambda earlier, later: later @ earlier, map(with_residual, matrices))


def value_scale(tokens: Tensor, weight: Tensor) -> Tensor:
    """Beyond Intuition's α = ‖W z‖ / ‖z‖, for tokens `[..., C]`."""
    return (tokens @ weight.T).norm(dim=-1) / tokens.norm(dim=-1).clamp_min(1e-12)
