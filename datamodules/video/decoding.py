"""Video files and numbered images as streams of frames with their real timestamps."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterable
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from PIL import Image, ImageOps

from attriscope.datamodules.video.frames import LARGEST_SIDE, Frame, Layout, rgb_frame, yuv_to_rgb
from attriscope.datamodules.video.suffixes import IMAGE_SUFFIXES
from attriscope.errors import InputError
from attriscope.files import natural_order

# Playlists are left out: a file must not make us open other files or addresses.
CONTAINERS = ("asf", "avi", "dv", "flv", "gif", "ivf", "matroska", "mov", "mpeg", "mpegts", "mxf",
              "nut", "ogg", "yuv4mpegpipe")  # fmt: skip
# Frames with no container, so with no timestamps. FFmpeg would make some up, at 25 fps.
BARE_STREAMS = ("av1", "h264", "hevc", "jpeg_pipe", "m4v", "mjpeg", "mpegvideo", "obu")
LONGEST_HOURS = 12
PLANAR = re.compile(r"yuv(?P<full>j)?(?P<chroma>420|422|444)p(?:(?P<bits>10|12)le)?")
SUBSAMPLING = {"420": (2, 2), "422": (1, 2), "444": (1, 1)}
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # BT.709 and BT.2020, by FFmpeg's code.
BT601 = (0.299, 0.114)
FULL_RANGE = 2
REMEDY = "Copy the file again, or re-encode it"


def decode_video(path: Path, bare_fps: float | None = None) -> Generator[Frame]:
    """Raises, at the latest after the last frame, if the file is cut or corrupt."""
    try:
        with av.open(
            str(path.absolute()),
            container_options={"format_whitelist": ",".join(CONTAINERS + BARE_STREAMS)},
            metadata_errors="replace",
        ) as container:
            if container.format.name in BARE_STREAMS:
                yield from _bare_frames(container, path, bare_fps)
            else:
                yield from _frames(container, path)
    except av.FFmpegError as error:
        cause = f"is cut, corrupt or not a video ({error.strerror})"
        raise InputError(path, cause, REMEDY) from error


def _bare_frames(container: InputContainer, path: Path, fps: float | None) -> Generator[Frame]:
    for index, frame in enumerate(_frames(container, path)):
        if fps:
            yield frame._replace(time=index / fps)
        elif index:  # Only now is it known to be a video.
            raise InputError(
                path,
                f"is a bare {container.format.name} stream, which has no timestamps",
                "Give the camera's frame rate with --video.image_fps, or put it in a container: "
                f"ffmpeg -r RATE -i {path.name} -c copy video.mkv",
            )
        else:
            yield frame


def _frames(container: InputContainer, path: Path) -> Generator[Frame]:
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream) or stream.codec_context is None:
        raise InputError(path, "has no video that can be decoded", "Give a video of a face")
    promised = _promised_seconds(container, stream)
    _check_limits(path, promised, max(stream.width, stream.height))
    stream.thread_type = "AUTO"
    stream.codec_context.options = {"err_detect": "explode"}  # Concealed damage looks like signal.
    step = 1 / float(stream.guessed_rate or stream.average_rate or 30)
    tick = float(stream.time_base or 0)
    pictures = container.decode(stream)
    if (first := next(pictures, None)) is None:
        raise InputError(path, "is cut: it holds no frames", REMEDY)
    layout, pixel_format = _layout(first)
    start, time, end = (first.pts or 0) * tick, -step, 0.0
    for picture in chain([first], pictures):
        time = time + step if picture.pts is None else picture.pts * tick - start
        if picture.is_corrupt:
            raise InputError(path, f"is corrupt at {time:.1f} s", REMEDY)
        _check_limits(path, abs(time), picture.width)
        end = max(end, time + max(step, picture.duration * tick))
        layout = layout._replace(height=picture.height, width=picture.width)
        yield Frame(time, _planes(picture, pixel_format), layout)
    if end < promised - max(0.5, 3 * step):
        raise InputError(path, f"is cut: it ends at {end:.1f} s of {promised:.1f} s", REMEDY)


def _promised_seconds(container: InputContainer, stream: VideoStream) -> float:
    """The video's length by its header, or 0. Frame counts include frames that are edited out."""
    tick = float(stream.time_base or 0)
    if container.format.name in BARE_STREAMS:
        return 0
    if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration, but not its count.
        return stream.frames * tick
    if stream.duration:
        return stream.duration * tick
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        ending = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
        return ending - (stream.start_time or 0) * tick
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _check_limits(path: Path, seconds: float, side: int) -> None:
    if seconds > 3600 * LONGEST_HOURS or side > LARGEST_SIDE:
        cause = f"is over the limit of {LONGEST_HOURS} hours or {LARGEST_SIDE} pixels a side"
        raise InputError(path, cause, "Split it, or scale it down")


def _layout(picture: av.VideoFrame) -> tuple[Layout, str]:
    """How to read frames like this one, and in which pixel format: its own, where we can."""
    name, turns = picture.format.name, round(picture.rotation / 90) % 4
    layout = Layout(picture.height, picture.width, np.eye(3, 4), turns=turns)
    if name == "bgr24":
        return layout._replace(to_rgb=layout.to_rgb[::-1]), name
    if not (planar := PLANAR.fullmatch(name)):
        return layout, "rgb24"
    to_rgb = yuv_to_rgb(
        *LUMA_WEIGHTS.get(picture.colorspace, BT601),
        full_range=bool(planar["full"]) or picture.color_range == FULL_RANGE,
        bits=int(planar["bits"] or 8),
    )
    return layout._replace(to_rgb=to_rgb, subsampling=SUBSAMPLING[planar["chroma"]]), name


def _planes(picture: av.VideoFrame, pixel_format: str) -> tuple[np.ndarray, ...]:
    if picture.format.name != pixel_format:
        picture = picture.reformat(format=pixel_format)
    planes = picture.planes
    if planes[0].line_size < 0:  # Uncompressed AVI is stored from the bottom up.
        return (np.ascontiguousarray(picture.to_ndarray()).reshape(picture.height, -1),)
    dtype = np.uint16 if pixel_format.endswith("le") else np.uint8
    return tuple(np.frombuffer(memoryview(p), dtype).reshape(p.height, -1) for p in planes)


FEWEST_IMAGES = 16  # Fewer are taken for stray pictures.
NUMBER = re.compile(r"\d+")
LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


def image_sequences(files: Iterable[Path]) -> list[list[Path]]:
    """The runs of images whose names differ only in their last number, or else in several."""
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    return _runs(images, LAST_NUMBER) or _runs(images, NUMBER)


def _runs(images: list[Path], varying: re.Pattern[str]) -> list[list[Path]]:
    runs = defaultdict(list)
    for image in images:
        runs[varying.sub("#", image.stem), image.suffix].append(image)
    return [sorted(run, key=natural_order) for run in runs.values() if len(run) >= FEWEST_IMAGES]


def frame_places(images: Iterable[Path]) -> np.ndarray:
    """Each image's time in frames. Its number shows where frames are missing before it."""
    numbers = [int(LAST_NUMBER.findall(image.stem)[0]) for image in images]
    steps = np.diff([number - numbers[0] for number in numbers]).astype(float)
    return np.r_[0, np.cumsum(np.maximum(1, np.round(steps / max(1, np.median(steps)))))]


def decode_images(files: Iterable[Path], times: Iterable[float]) -> Generator[Frame]:
    for file, time in zip(files, times, strict=True):
        try:
            with Image.open(file) as image:
                if max(image.size) > LARGEST_SIDE:
                    raise OSError(f"over {LARGEST_SIDE} pixels a side")
                picture = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            cause = f"is not a readable image ({error})"
            raise InputError(file, cause, "Copy or export it again") from error
        yield rgb_frame(time, picture)
