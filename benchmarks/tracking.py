"""A real video slid across a larger frame: the rate with a fixed and a following crop.

python -m benchmarks.tracking VIDEO [--seconds 22] [--ckpts demo pos]
"""

import argparse
import os
from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import av
import numpy as np
import pandas as pd

from attriscope.cli import main
from attriscope.datamodules.video.decoding import decode_video
from attriscope.datamodules.video.faces import faces_in
from attriscope.report import publish

SLIDES: dict[str, Callable[[float], float]] = {  # From seconds to face widths.
    "in place": lambda t: 0,
    "every 10 s": lambda t: np.sin(2 * np.pi * t / 10),
    "every 3 s": lambda t: np.sin(2 * np.pi * t / 3),
    "every 1.1 s": lambda t: np.sin(2 * np.pi * t / 1.1),
    "a quarter as far, every 0.7 s": lambda t: np.sin(2 * np.pi * t / 0.7) / 4,
}


def measure(video: Path, seconds: float, ckpts: list[str]) -> pd.DataFrame:
    width, rows = faces_in(next(decode_video(video)))[0].width, {}
    for name, slide in SLIDES.items():
        with TemporaryDirectory() as scratch, patch.dict(os.environ, ATTRISCOPE_CACHE=scratch):
            slid = write_slid(video, Path(scratch, "slid.mkv"), slide, width, seconds)
            rows[name] = {
                (ckpt, crop): _rate(slid, ckpt, track, Path(scratch, f"{number}-{crop}"))
                for number, ckpt in enumerate(ckpts)
                for crop, track in (("fixed", False), ("followed", True))
            }
    return pd.DataFrame(rows).T


def write_slid(
    video: Path, path: Path, slide: Callable[[float], float], width: int, seconds: float
) -> Path:
    """On a grey wall, by whole pixels. It is compressed little, so as to keep the faint pulse."""
    with av.open(str(video)) as source, av.open(str(path), "w") as container:
        given = source.streams.video[0]
        options = {"crf": "8", "preset": "ultrafast"}
        stream = container.add_stream("libx264", given.average_rate, options=options)
        stream.height, stream.width = given.height, given.width + 2 * width
        for frame in takewhile(lambda frame: frame.time < seconds, source.decode(given)):
            left = width + round(width * slide(frame.time))
            wall = np.full((stream.height, stream.width, 3), 128, np.uint8)
            wall[:, left : left + given.width] = frame.to_ndarray(format="rgb24")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(wall, format="rgb24")))
        container.mux(stream.encode())
    return path


def _rate(video: Path, ckpt: str, track: bool, out: Path) -> float:
    """NaN where the face is lost in every clip."""
    flags = [f"--ckpt={ckpt}", f"--data={video}", f"--out={out}", f"--video.track={track}"]
    with patch.object(publish, "render"), redirect_stdout(StringIO()):
        if main(["evaluate", *flags, "--methods=none", "--wandb.mode=disabled"]):
            return np.nan
    return float(pd.read_csv(out / "recordings.csv")["hr_pred"].iloc[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--seconds", type=float, default=22)
    parser.add_argument("--ckpts", nargs="+", default=["demo", "pos"])
    print(measure(**vars(parser.parse_args())).round(1).to_string())
