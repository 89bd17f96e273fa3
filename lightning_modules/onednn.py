"""Whether this build of torch has the private oneDNN operators that the CPU paths call."""

from collections.abc import Callable
from functools import cache

import torch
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
