"""Linear layers through oneDNN: torch's usual library leaves out AVX-512 on AMD processors."""

import os
from typing import Any

import torch
from torch import Tensor, nn

from attriscope.lightning_modules.onednn import has_linear


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ weight.T + bias`"""
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (rows, weight), (by_rows, by_weight, by_bias) = ctx.saved_tensors, ctx.needs_input_grad
        flat = gradient.flatten(0, -2)
        return (
            product(gradient, weight.T) if by_rows else None,
            product(flat.T, rows.flatten(0, -2).T) if by_weight else None,
            flat.sum(0) if by_bias else None,
        )


class FastLinear(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        exact = rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if rows.is_cpu and exact and rows.ndim > 1 and rows.numel():
            return _Product.apply(rows, self.weight, self.bias)
        return super().forward(rows)


def speed_up(network: nn.Module) -> None:
    """The weights and their names stay as they are."""
    if has_linear() and torch.backends.cpu.get_cpu_capability() == "AVX512":
        # Each length of text compiles 0.6 MB of code, of which 1,024 would be kept.
        for capacity in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(capacity, "128")
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = FastLinear
