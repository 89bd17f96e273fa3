"""Video to cached clips against bare decoding, and peak memory at two lengths of video.

python -m benchmarks.caching [VIDEO] [--repeats N] [--height 1080]
"""

import argparse
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import av
import numpy as np
from PIL import Image
from skimage.data import astronaut

from attriscope.datamodules.video.prepare import open_clips
from attriscope.settings.video_data import VideoSettings

FPS = 30
PIECE_SECONDS = 2
WIDTHS = {480: 640, 720: 1280, 1080: 1920}


def measure(video: Path | None, repeats: int, height: int = 480) -> dict[str, float]:
    """Times are for `video`, or for a generated minute. Memory is always for generated video."""
    with TemporaryDirectory() as scratch:
        piece = _write_piece(Path(scratch, "piece.mp4"), height)
        videos = {m: _repeat(piece, Path(scratch, f"{m}.mp4"), 60 * m) for m in (1, 10)}
        timings = _timings(video or videos[1], repeats)
        return timings | {f"peak_mb_{m}_min": _peak_in_child(path) for m, path in videos.items()}


def _timings(video: Path, repeats: int) -> dict[str, float]:
    jobs: dict[str, Callable[[], None]] = {
        "ours_seconds": lambda: _cache(video),
        "decode_seconds": lambda: _decode(video, to_rgb=False),
        "decode_to_rgb_seconds": lambda: _decode(video, to_rgb=True),
    }
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    medians = {name: median(values[1:]) for name, values in seconds.items()}  # The first warms up.
    return medians | {
        "ratio": medians["ours_seconds"] / medians["decode_seconds"],
        "ratio_to_rgb": medians["ours_seconds"] / medians["decode_to_rgb_seconds"],
    }


def _cache(video: Path) -> None:
    with TemporaryDirectory() as cache, patch.dict(os.environ, ATTRISCOPE_CACHE=cache):
        open_clips(video, VideoSettings())


def _decode(video: Path, to_rgb: bool) -> None:
    with av.open(str(video)) as container:
        container.streams.video[0].thread_type = "AUTO"  # As ours.
        for frame in container.decode(video=0):
            if to_rgb:
                frame.to_ndarray(format="rgb24")


def _peak_in_child(video: Path) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as child:
        return child.submit(_peak_megabytes, video).result()


def _peak_megabytes(video: Path) -> float:
    """Linux only: getrusage would report the parent's peak, which a child inherits."""
    _cache(video)
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return int(kilobytes) / 1024


def _write_piece(path: Path, height: int) -> Path:
    """A swaying portrait. Its low bit rate makes decoding cheap, which is the hard case for us."""
    width = WIDTHS[height]
    portrait = Image.fromarray(astronaut()[10:230, 75:375]).resize((height * 4 // 3, height))
    margins = ((0, 0), (0, width - portrait.width), (0, 0))
    scene = 0.9 * np.pad(np.asarray(portrait), margins, "reflect")
    noise = np.random.default_rng(0).integers(0, 6, (height + FPS * PIECE_SECONDS, width, 3), "u1")
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, options={"crf": "20", "preset": "veryfast"})
        stream.height, stream.width = height, width
        for index in range(FPS * PIECE_SECONDS):
            picture = np.roll(scene.astype(np.uint8), round(4 * np.sin(index / 10)), axis=1)
            picture += np.roll(noise, 101 * index, axis=1)[index : index + height]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


def _repeat(piece: Path, path: Path, seconds: int) -> Path:
    """The piece over and over, without encoding it again."""
    with av.open(str(path), "w") as container:
        for start in range(0, seconds, PIECE_SECONDS):
            with av.open(str(piece)) as source:
                if not container.streams:
                    container.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        shift = round(start / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = container.streams.video[0]
                        container.mux(packet)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--height", type=int, choices=WIDTHS, default=480)
    for name, value in measure(**vars(parser.parse_args())).items():
        print(f"{name:24}{value:9.2f}")
