"""Time Attriscope beside the published implementations. Run it on an otherwise idle machine."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from attriscope.cli import prefer_huge_pages

# Each row's function, and the options that it takes. The commands come first, since a child
# process inherits the peak memory of its parent.
ROWS = {
    "startup": ("commands:measure_startup", "repeats"),
    "demo": ("commands:measure_demo",),
    "scaling": ("commands:measure_scaling",),
    "inference": ("network:measure_inference", "rhythmformer", "repeats"),
    "training": ("network:measure_training", "rhythmformer", "repeats"),
    "flow": ("flow:measure", "video", "repeats"),
    "caching": ("caching:measure", "video", "repeats"),
    "gutek": ("gutek:measure", "gutek", "squad", "questions", "repeats"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument(
        "--rhythmformer", type=Path, help="a checkout of RhythmFormer or rPPG-Toolbox"
    )
    parser.add_argument("--gutek", type=Path, help="a checkout of axa-rev-research/gutek")
    parser.add_argument("--video", type=Path, help="a face video; by default one is generated")
    parser.add_argument("--squad", type=Path, help="a SQuAD file; by default the built-in texts")
    parser.add_argument("--questions", type=int, default=6)
    parser.add_argument("--repeats", type=int, default=3)
    options = vars(parser.parse_args())
    for path in options.values():
        if isinstance(path, Path) and not path.exists():
            parser.error(f"{path} does not exist")
    prefer_huge_pages()  # For the published code too.
    print(f"{os.cpu_count()} cores; medians of timings taken in turn")
    for row in [name for name in ROWS if name in options["rows"]]:
        name, *wanted = ROWS[row]
        measure: Callable[..., dict[str, float]] = resolve_name(f"benchmarks.{name}")
        for figure, value in measure(*(options[one] for one in wanted)).items():
            print(f"{row:12}{figure:28}{value:12.5g}", flush=True)


if __name__ == "__main__":
    main()
