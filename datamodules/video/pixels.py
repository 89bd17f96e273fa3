"""From a decoder's pictures to planes of numbers, as players show them and with every bit kept."""

import math
import re
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import chain
from pathlib import Path

import av
import numpy as np

from attriscope.datamodules.video.frames import Frame, Layout, yuv_to_rgb
from attriscope.errors import InputError

# The formats that are read as they are.
NATIVE = re.compile(
    r"(?:yuv(?P<full>j)?(?P<chroma>420|422|444)p|gbrp|gray)(?:(?P<bits>9|10|12|14|16)le)?"
    r"|bgr24|rgb24|rgb48le"
)
SUBSAMPLING = {"420": (2, 2), "422": (1, 2), "444": (1, 1)}
CHANNELS = {"bgr": [2, 1, 0], "gbr": [2, 0, 1]}  # Where red, green and blue lie.
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # BT.709 and BT.2020, by FFmpeg's code.
BT601 = (0.299, 0.114)
FULL_RANGE = 2
WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)


class PlaneReader:
    """Reads the pictures of one stream. `aspect` is a pixel's width over its height."""

    def __init__(self, first: av.VideoFrame, aspect: float, path: Path) -> None:
        self.aspect = aspect if abs(aspect - 1) > 0.01 else 1
        self.format = "rgb48le" if self.aspect != 1 else _readable_format(first.format)
        native = NATIVE.fullmatch(self.format)
        assert native is not None
        bits = 16 if self.format == "rgb48le" else int(native["bits"] or 8)
        turns, mirrored = _orientation(first, path)
        layout = Layout(0, 0, np.eye(3, 4), turns=turns, mirrored=mirrored)
        if native["chroma"]:
            is_full = bool(native["full"]) or first.color_range == FULL_RANGE
            to_rgb = yuv_to_rgb(*LUMA_WEIGHTS.get(first.colorspace, BT601), is_full, bits)
            self.layout = layout._replace(to_rgb=to_rgb, subsampling=SUBSAMPLING[native["chroma"]])
            return
        to_rgb = layout.to_rgb[CHANNELS.get(self.format[:3], [0, 1, 2])]
        if _bits(first.format) == 16:
            self.layout = layout._replace(to_rgb=to_rgb, needs_white=True)
        else:
            self.layout = layout._replace(to_rgb=to_rgb * 255 / (2**bits - 1))

    def width(self, picture: av.VideoFrame) -> int:
        return max(1, round(picture.width * self.aspect))

    def frame(self, time: float, picture: av.VideoFrame) -> Frame:
        width = self.width(picture)
        if (picture.format.name, picture.width) != (self.format, width):
            picture = picture.reformat(width, format=self.format)
        planes: tuple[np.ndarray, ...]
        if picture.planes[0].line_size < 0:  # Uncompressed AVI is stored from the bottom up.
            planes = (np.ascontiguousarray(picture.to_ndarray()).reshape(picture.height, -1),)
        else:
            dtype = np.uint16 if self.format.endswith("le") else np.uint8
            planes = tuple(
                np.frombuffer(memoryview(one), dtype).reshape(one.height, -1)
                for one in picture.planes
            )
        layout = self.layout._replace(height=picture.height, width=width)
        return Frame(time, planes * 3 if self.format.startswith("gray") else planes, layout)


def _bits(pixels: av.VideoFormat) -> int:
    return pixels.bits_per_pixel if pixels.is_bayer else max(c.bits for c in pixels.components)


def _readable_format(pixels: av.VideoFormat) -> str:
    own = re.sub("be$", "le", pixels.name)
    if NATIVE.fullmatch(own) and own != "gray":  # FFmpeg knows the range of 8-bit grey.
        return own
    return "rgb48le" if _bits(pixels) > 8 else "rgb24"


def _orientation(picture: av.VideoFrame, path: Path) -> tuple[int, bool]:
    """Quarter turns and mirroring, by the display matrix. PyAV's `rotation` confuses the two."""
    if (matrix := picture.side_data.get("DISPLAYMATRIX")) is None:
        return 0, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    mirrored = a * d < b * c
    degrees = -math.degrees(math.atan2(-b, -a) if mirrored else math.atan2(b, a))
    if abs(math.remainder(degrees, 90)) > 2:
        remedy = f"Apply the turn first: ffmpeg -i {path.name} -crf 0 upright.mp4"
        raise InputError(path, f"it is to be shown turned by {degrees:.0f} degrees", remedy)
    return round(degrees / 90) % 4, mirrored


def with_white(frames: Callable[[], Generator[Frame]]) -> Generator[Frame]:
    """Cameras put 10, 12 or 14 bits into files of 16, which would be nearly black.

    So white is that of the fewest bits that hold the whole recording, which may take a pass more.
    """
    with closing(frames()) as stream:
        if (first := next(stream, None)) is None:
            return
        if not first.layout.needs_white:
            yield from chain([first], stream)
            return
        peak = 0.0
        for frame in chain([first], stream):
            columns = frame.layout.width * 3 // len(frame.planes)
            peak = max(peak, *(float(plane[:, :columns].max()) for plane in frame.planes))
            if peak > WHITES[-2] and frame.planes[0].dtype == np.uint16:
                break
    white = next((white for white in WHITES if peak <= white), peak)
    with closing(frames()) as stream:
        for frame in stream:
            to_rgb = frame.layout.to_rgb * 255 / white
            yield frame._replace(layout=frame.layout._replace(to_rgb=to_rgb, needs_white=False))
