"""A transformer's linear layers through oneDNN, with their gradients."""

import os
from typing import Any

import torch
from torch import Tensor, nn

from attriscope.lightning_modules.onednn import is_faster, product, takes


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
        if takes(rows):
            return _Product.apply(rows, self.weight, self.bias)
        return super().forward(rows)


def speed_up(network: nn.Module) -> None:
    """The weights and their names stay as they are."""
    if is_faster():
        # Each length of text compiles 0.6 MB of code, of which 1,024 would be kept.
        for capacity in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(capacity, "128")
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = FastLinear
