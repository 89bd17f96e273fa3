"""From light to stored video: exposure, sensor noise, 8-bit rounding and H.264."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from attriscope.datamodules.render.signals import Timeline, log_uniform
from attriscope.datamodules.video.recompressing import BT601, through_x264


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
    planes = (cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420) for picture in pictures)
    return (_to_rgb(one, side) for one in through_x264(planes, side, side, fps, crf, key_frames))


def _to_rgb(planes: np.ndarray, side: int) -> np.ndarray:
    """Not rounded a second time, just as real video is not when it is cropped."""
    luma, chroma = planes[:side], planes[side:].reshape(2, side // 2, side // 2)
    full = [cv2.resize(plane, luma.shape, interpolation=cv2.INTER_NEAREST) for plane in chroma]
    return cv2.transform(cv2.merge([luma, *full]).astype(np.float32), BT601)
