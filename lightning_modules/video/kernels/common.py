"""When the kernels apply, and how tensors reach them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController
from torch import Tensor

from attriscope.compiling import compiled

# Parts of kernels. Python never calls them, and wrappers for that would double the compiling.
part = register_jitable(error_model="numpy")


def applies_to(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compiled, and run on as many threads as torch has."""
    parallel = compiled(parallel=True, error_model="numpy")(function)

    def run(*arguments: Any) -> None:
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        if torch.get_num_threads() != threads:  # Numba's first start resets their shared OpenMP.
            torch.set_num_threads(threads)
        parallel(*arguments)

    return run


def as_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def one_blas_thread() -> AbstractContextManager[object]:
    """For kernels that call BLAS from threads of their own."""
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    import_module("scipy.linalg")  # Numba calls SciPy's BLAS, which is found only once loaded.
    return ThreadpoolController().select(user_api="blas")
