"""The real command: how soon it answers, its first run, and how it grows from 4 to 40 clips."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.turns import Timing

EVALUATE = [sys.executable, "-m", "attriscope", "evaluate"]
# All four methods and SaCo, with few passes each so that 40 clips take under a minute.
LIGHT = [
    *("--ckpt=demo", "--methods=raw,rollout,flow,beyond_intuition", "--wandb.mode=disabled"),
    *("--explain.steps=2", "--explain.groups=2", "--video.frames=80", "--render.recordings=20"),
    "--render.compressed_share=0",
]


def _run(arguments: list[str], status: int, environment: dict[str, str] | None = None) -> Timing:
    start = perf_counter()
    with subprocess.Popen(
        [*EVALUATE, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | (environment or {}),
    ) as child:
        _, outcome, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(outcome) != status:
        raise RuntimeError(f"evaluate {' '.join(arguments)} did not exit with {status}")
    return Timing(perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure_startup(repeats: int) -> dict[str, float]:
    cases = {"help": (["--help"], 0), "typo": (["--ckpt=demo", "--data=missing.mp4"], 2)}
    return {
        f"{name}_seconds": median(_run(*case).seconds for _ in range(3 * repeats))
        for name, case in cases.items()
    }


def measure_demo() -> dict[str, float]:
    """`make demo`, first with nothing compiled or cached."""
    results: dict[str, float] = {}
    with TemporaryDirectory() as scratch:
        caches = {name: f"{scratch}/{name}" for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
        for turn in ("first", "second"):
            flags = ["--config=quick_audit", "--ckpt=demo", f"--out={scratch}/{turn}"]
            timing = _run(flags, 0, caches | {"WANDB_MODE": "offline"})
            results |= {f"{turn}_{name}": value for name, value in timing._asdict().items()}
    return results


def measure_scaling() -> dict[str, float]:
    results: dict[str, float] = {}
    for clips in (4, 40):
        with TemporaryDirectory() as out:
            seconds, _, peak = _run([*LIGHT, f"--limit={clips}", f"--out={out}"], 0)
            finished = [path.stat().st_mtime for path in Path(out).glob("samples/*.json")]
        results |= {
            f"total_seconds_{clips}": seconds,
            f"seconds_a_clip_{clips}": (max(finished) - min(finished)) / (clips - 1),
            f"peak_mb_{clips}": peak,
        }
    return results
