"""Products through oneDNN's private operator, where this build of torch has it.

Torch's usual library leaves out AVX-512 on AMD processors.
"""

from collections.abc import Callable
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor


def works(call: Callable[[], Tensor], expected: float) -> bool:
    """An operator can be absent, take other arguments or refuse the processor, so it is tried."""
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            return bool((call() == expected).all())
    except (AttributeError, RuntimeError, TypeError):
        return False


@cache
def has_linear() -> bool:
    ones = torch.ones(2, 3, dtype=torch.float32, device="cpu")
    return works(lambda: torch.ops.mkldnn._linear_pointwise(ones, ones, None, "none", [], ""), 3)


def is_faster() -> bool:
    return has_linear() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def takes(rows: Tensor) -> bool:
    exact = rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return rows.is_cpu and exact and rows.ndim > 1 and rows.numel() > 0


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ weight.T + bias`, without gradients."""
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    is_differentiated = torch.is_grad_enabled() and (rows.requires_grad or weight.requires_grad)
    faster = not is_differentiated and takes(rows) and is_faster()
    return (product if faster else F.linear)(rows, weight, bias)
