"""Timing jobs in turn, so that a machine's drift meets them all alike."""

import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter, process_time, sleep
from typing import NamedTuple

Job = Callable[[], object]
_jobs: list[Job] = []


class Timing(NamedTuple):
    seconds: float  # The median.
    cpu_seconds: float  # Of all threads. On one thread, it bears a busy machine.
    peak_mb: float


def peak_mb() -> float:
    """Linux only: getrusage would report the parent's peak, which a child inherits."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _prepare(make: Callable[[], Job]) -> None:
    _jobs.append(make())


def _time(job: Job | None = None) -> tuple[float, float]:
    start, spent = perf_counter(), process_time()
    (job or _jobs[0])()
    return perf_counter() - start, process_time() - spent


def in_this_process(jobs: dict[str, Job], repeats: int) -> dict[str, tuple[float, float]]:
    """Each job's median seconds and CPU seconds. The first round warms up and is not counted."""
    rounds = [{name: _time(job) for name, job in jobs.items()} for _ in range(1 + repeats)][1:]
    return {
        name: (median(one[name][0] for one in rounds), median(one[name][1] for one in rounds))
        for name in jobs
    }


def in_turn(makers: dict[str, Callable[[], Job]], repeats: int) -> dict[str, Timing]:
    """Likewise, but each job is made in a process of its own, so its peak memory is its own."""
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for name in makers
        }
        for ready in [workers[name].submit(_prepare, make) for name, make in makers.items()]:
            ready.result()
        seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in makers}
        for _ in range(1 + repeats):
            for name, worker in workers.items():
                sleep(0.1)  # The previous worker's threads spin for a moment.
                seconds[name].append(worker.submit(_time).result())
        return {
            name: Timing(
                median(wall for wall, _ in seconds[name][1:]),
                median(cpu for _, cpu in seconds[name][1:]),
                worker.submit(peak_mb).result(),
            )
            for name, worker in workers.items()
        }
