"""A real video slid across a larger frame: the demo model's rate, and the cost of following.

python -m benchmarks.tracking VIDEO [--seconds 22] [--ckpt demo]
"""

import argparse
import os
import time
from collections.abc import Callable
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
from attriscope.datamodules.video.prepare import open_clips
from attriscope.settings.video_data import VideoSettings

SLIDES: dict[str, Callable[[float], float]] = {  # From seconds to face widths.
    "in place": lambda t: 0,
    "every 10 s": lambda t: np.sin(2 * np.pi * t / 10),
    "every 3 s": lambda t: np.sin(2 * np.pi * t / 3),
    "every 1.1 s": lambda t: np.sin(2 * np.pi * t / 1.1),
    "a quarter as far, every 0.7 s": lambda t: np.sin(2 * np.pi * t / 0.7) / 4,
}


def measure(video: Path, seconds: float, ckpt: str) -> pd.DataFrame:
    width, rows = faces_in(next(decode_video(video)))[0].width, {}
    for name, slide in SLIDES.items():
        with TemporaryDirectory() as scratch, patch.dict(os.environ, ATTRISCOPE_CACHE=scratch):
            slid = write_slid(video, Path(scratch, "slid.mkv"), slide, width, seconds)
            start = time.process_time()
            open_clips(slid, VideoSettings())
            rows[name] = {"caching, CPU seconds": time.process_time() - start}
            for crop, track in (("fixed", False), ("followed", True)):
                rows[name][crop] = _rate(slid, ckpt, track, Path(scratch, crop))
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
    if main(["evaluate", *flags, "--methods=none", "--wandb.mode=disabled"]):
        return np.nan
    return float(pd.read_csv(out / "recordings.csv")["hr_pred"].iloc[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--seconds", type=float, default=22)
    parser.add_argument("--ckpt", default="demo")
    print(measure(**vars(parser.parse_args())).round(2).to_string())
