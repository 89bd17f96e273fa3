"""Numba's compiler, with its results kept wherever they can be."""

from collections.abc import Callable
from typing import Any

import numba

from attriscope.cache_folder import temporary_root


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit(cache=True)`, which raises if neither the install nor the home is writable."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:
            numba.config.CACHE_DIR = str(temporary_root() / "numba")  # type: ignore[attr-defined]
            return numba.njit(cache=True, **options)(function)

    return decorate
