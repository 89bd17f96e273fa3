"""The real command: how soon it answers, and how it grows from 4 to 40 clips."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

EVALUATE = [sys.executable, "-m", "attriscope", "evaluate"]
# All four methods and SaCo, with few passes each so that 40 clips take under a minute.
LIGHT = [
    *("--ckpt=demo", "--methods=raw,rollout,flow,beyond_intuition", "--wandb.mode=disabled"),
    *("--explain.steps=2", "--explain.groups=2", "--video.frames=80", "--render.recordings=20"),
    "--render.compressed_share=0",
]


def _run(arguments: list[str], status: int) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    start = perf_counter()
    with subprocess.Popen(
        [*EVALUATE, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        _, outcome, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(outcome) != status:
        raise RuntimeError(f"evaluate {' '.join(arguments)} did not exit with {status}")
    return perf_counter() - start, usage.ru_maxrss / 1024


def measure_startup(repeats: int) -> dict[str, float]:
    cases = {"help": (["--help"], 0), "typo": (["--ckpt=demo", "--data=missing.mp4"], 2)}
    return {
        f"{name}_seconds": median(_run(*case)[0] for _ in range(3 * repeats))
        for name, case in cases.items()
    }


def measure_scaling() -> dict[str, float]:
    results: dict[str, float] = {}
    for clips in (4, 40):
        with TemporaryDirectory() as out:
            seconds, peak = _run([*LIGHT, f"--limit={clips}", f"--out={out}"], 0)
            finished = [path.stat().st_mtime for path in Path(out).glob("samples/*.json")]
        results |= {
            f"total_seconds_{clips}": seconds,
            f"seconds_a_clip_{clips}": (max(finished) - min(finished)) / (clips - 1),
            f"peak_mb_{clips}": peak,
        }
    return results
