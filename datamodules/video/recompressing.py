"""A stretch of a video's whole frames through H.264, as a camera or a call would send them."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain

import av
import cv2
import numpy as np

from attriscope.datamodules.video.frames import (
    Box,
    Cropper,
    Frame,
    Layout,
    MovingBox,
    yuv_to_rgb,
)

BT601 = yuv_to_rgb(0.299, 0.114, full_range=False, bits=8)  # What OpenCV converts to.


def recompressed_crops(
    frames: Iterator[Frame], box: Box, windows: np.ndarray, size: int, fps: float, crf: float
) -> np.ndarray:
    """`[T, 3, size, size]`. `windows` `[T, 4]` are NaN while the crop still lies at `box`."""
    first = next(frames)
    layout = first.layout
    is_yuv = layout.subsampling == (2, 2) and first.planes[0].dtype == np.uint8
    height, width = layout.height // 2 * 2, layout.width // 2 * 2
    stored = Cropper(layout._replace(turns=0), Box(0, 0, width, height), (height, width))

    def as_i420(frame: Frame) -> np.ndarray:
        if not is_yuv:
            return cv2.cvtColor(stored.picture(frame), cv2.COLOR_RGB2YUV_I420)
        luma, *chroma = frame.planes
        parts = [luma[:height, :width], *(one[: height // 2, : width // 2] for one in chroma)]
        return np.concatenate(parts, axis=None).reshape(-1, width)

    layout = layout._replace(to_rgb=layout.to_rgb if is_yuv else BT601, subsampling=(2, 2))
    cropper = Cropper(layout, box, (size, size))
    cuts = np.empty((len(windows), *cropper.stored_shape), np.float32)
    decoded = through_x264(map(as_i420, chain([first], frames)), width, height, fps, crf)
    for picture, window, cut in zip(decoded, windows, cuts, strict=True):
        moved = None if np.isnan(window[0]) else MovingBox(*window)
        cropper.cut(Frame(0.0, _planes(picture, layout), layout), cut, moved)
    return cropper.to_rgb(cuts)


def _planes(picture: np.ndarray, layout: Layout) -> tuple[np.ndarray, ...]:
    """With the last row and column repeated, where the picture's size was odd."""
    height, width = len(picture) * 2 // 3, picture.shape[1]
    planes = [picture[:height], *picture[height:].reshape(2, height // 2, width // 2)]
    missing = ((0, layout.height - height), (0, layout.width - width))
    return tuple(np.pad(one, missing, "edge") for one in planes)


def through_x264(
    pictures: Iterable[np.ndarray],
    width: int,
    height: int,
    fps: float,
    crf: float,
    key_frames: int = 250,
) -> Iterator[np.ndarray]:
    """Pictures are I420, as `[height * 3 / 2, width]` bytes."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.framerate = Fraction(fps).limit_denominator(1001)
    encoder.time_base = 1 / encoder.framerate
    encoder.thread_count = decoder.thread_count = 1  # The result depends on their number.
    encoder.gop_size = key_frames
    encoder.options = {"preset": "veryfast", "crf": f"{crf:.1f}"}

    def packets() -> Iterator[av.Packet | None]:
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_numpy_buffer(picture, format="yuv420p")
            frame.pts = number
            yield from encoder.encode(frame)
        yield from encoder.encode(None)
        yield None

    for packet in packets():
        yield from (one.to_ndarray() for one in decoder.decode(packet))
