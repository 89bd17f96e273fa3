"""From light to stored video: exposure, sensor noise, 8-bit rounding and H.264."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import cv2
import numpy as np

from attriscope.datamodules.render.signals import Timeline, log_uniform
from attriscope.datamodules.video.frames import yuv_to_rgb

BT601 = yuv_to_rgb(0.299, 0.114, full_range=False, bits=8)


class Camera:
    def __init__(self, time: Timeline) -> None:
        rng = time.rng
        drift = log_uniform(rng, 1e-3, 0.02) * (time.wander(1.2) + time.shifts(0.1))
        flicker = log_uniform(rng, 1e-4, 3e-3) * (time.sway(0.5, 14) + 0.5 * time.wander(0.03))
        hunting = time.wander(1.0) + 0.1 * time.wander(0.15) + time.shifts(0.2)
        balance = log_uniform(rng, 3e-4, 0.015) * hunting
        lamp, tint = rng.normal(1, 0.15, 3), rng.normal((1, 0, -1), 0.25)
        self.gains = np.exp(drift[:, None] + np.outer(flicker, lamp) + np.outer(balance, tint))
        self.noise = log_uniform(rng, 0.8, 2.0)

    def expose(
        self, pictures: Iterable[np.ndarray], frames: range, side: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Float pictures of these frames to noisy uint8 ones."""
        # Windows on one long draw are as good as fresh noise, which would cost more than the rest.
        values = 3 * side**2
        grain = self.noise * rng.standard_normal(8 * values, np.float32)
        for picture, frame in zip(pictures, frames, strict=True):
            start = rng.integers(len(grain) - values)
            lit = cv2.transform(picture, np.diag(self.gains[frame]))
            noise = grain[start : start + values].reshape(lit.shape)
            yield cv2.add(lit, noise, dtype=cv2.CV_8U)


def compress(
    pictures: Iterable[np.ndarray], side: int, fps: float, crf: float, key_frames: int
) -> Iterator[np.ndarray]:
    """Through x264 and back, for its halved colour, held blocks, B-frames and key-frame jumps."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width = encoder.height = side
    encoder.pix_fmt = "yuv420p"
    encoder.framerate = Fraction(fps).limit_denominator(1001)
    encoder.time_base = 1 / encoder.framerate
    encoder.thread_count = 1  # The result depends on the number of threads.
    encoder.gop_size = key_frames
    encoder.options = {"preset": "veryfast", "crf": f"{crf:.1f}"}
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1

    def packets() -> Iterator[av.Packet | None]:
        for number, picture in enumerate(pictures):
            planes: np.ndarray = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
            frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
            frame.pts = number
            yield from encoder.encode(frame)
        yield from encoder.encode(None)
        yield None

    for packet in packets():
        for decoded in decoder.decode(packet):
            yield _to_rgb(decoded.to_ndarray(), side)


def _to_rgb(planes: np.ndarray, side: int) -> np.ndarray:
    """Not rounded a second time, just as real video is not when it is cropped."""
    luma, chroma = planes[:side], planes[side:].reshape(2, side // 2, side // 2)
    full = [cv2.resize(plane, luma.shape, interpolation=cv2.INTER_NEAREST) for plane in chroma]
    return cv2.transform(cv2.merge([luma, *full]).astype(np.float32), BT601)
