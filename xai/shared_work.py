"""Work that several methods share, without making the later ones look cheaper."""

from collections.abc import Callable, Hashable
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")


class SharedWork:
    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._seconds: dict[Hashable, float] = {}  # Without the work that each one used.
        self._needs: dict[Hashable, set[Hashable]] = {}
        self._running: list[Hashable] = []

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._results:
            self._needs[key] = set()
            self._running.append(key)
            start, counted = perf_counter(), sum(self._seconds.values())
            try:
                self._results[key] = compute()
            finally:
                self._running.pop()
            self._seconds[key] = perf_counter() - start - (sum(self._seconds.values()) - counted)
        if self._running:
            self._needs[self._running[-1]] |= {key, *self._needs[key]}
        return self._results[key]

    def seconds(self, key: Hashable) -> float:
        """What `key` would have taken alone."""
        return sum(self._seconds[one] for one in {key, *self._needs[key]})
