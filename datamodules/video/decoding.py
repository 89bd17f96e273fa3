"""Video files as streams of frames with their real timestamps."""

import errno
import re
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from attriscope.datamodules.video.frames import Frame
from attriscope.datamodules.video.limits import LARGEST_SIDE, check_video
from attriscope.datamodules.video.pixels import PlaneReader
from attriscope.errors import InputError

# Playlists are left out: a file must not make us open other files or addresses.
CONTAINERS = ("asf", "avi", "dv", "flv", "gif", "ivf", "matroska", "mov", "mpeg", "mpegts", "mxf",
              "nut", "ogg", "yuv4mpegpipe")  # fmt: skip
# Frames with no container, so with no timestamps. FFmpeg would make some up, at 25 fps.
BARE_STREAMS = ("av1", "h264", "hevc", "jpeg_pipe", "m4v", "mjpeg", "mpegvideo", "obu")
# These are joined by putting one file after another. They state no length, and their clocks jump.
JOINABLE = ("mpeg", "mpegts", "ogg")
LONGEST_JUMP = 10  # Seconds. As in FFmpeg, a longer one there is a new clock and no pause.
MOST_REORDERED = 17  # Frames. AVI stores the times of reordered frames in decoding order.
CAPTURE_RATE = "com.android.capture.fps"
FASTEST_USUAL_FPS = 60
MOST_PIXELS = {"max_pixels": str(LARGEST_SIDE * (LARGEST_SIDE + 64))}  # With the lines' padding.
REMEDY = "Copy the file again, or re-encode it"


def decode_video(path: Path, given_fps: float | None = None) -> Generator[Frame]:
    """Raises, at the latest after the last frame, if the file is cut or corrupt.

    `given_fps` is for a file that does not tell how fast it was filmed.
    """
    try:
        with av.open(
            str(path.absolute()),
            options=MOST_PIXELS,  # Opening decodes a frame.
            container_options={"format_whitelist": ",".join(CONTAINERS + BARE_STREAMS)},
            metadata_errors="replace",
        ) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, VideoStream) or stream.codec_context is None:
                raise InputError(path, "has no video that can be decoded", "Give a video of a face")
            frames = _frames(container, stream, path)
            if container.format.name in BARE_STREAMS:
                yield from _bare_frames(frames, container.format.name, path, given_fps)
            else:
                scale, note = _time_scale(container, stream, path, given_fps)
                for frame in frames:
                    yield frame._replace(time=frame.time * scale, note=note or frame.note)
                    note = ""
    except av.FFmpegError as error:
        cause = f"is cut, corrupt or not a video ({error.strerror})"
        if error.errno == errno.EINVAL:  # All that FFmpeg says of a frame over `MOST_PIXELS`.
            cause += f", or over the limit of {LARGEST_SIDE} pixels a side"
        raise InputError(path, cause, REMEDY) from error


def _bare_frames(
    frames: Iterator[Frame], kind: str, path: Path, fps: float | None
) -> Generator[Frame]:
    for index, frame in enumerate(frames):
        if fps:
            yield frame._replace(time=index / fps, note="")
        elif index:  # Only now is it known to be a video.
            raise InputError(
                path,
                f"is a bare {kind} stream, which has no timestamps",
                "Give the camera's frame rate with --video.image_fps, or put it in a container: "
                f"ffmpeg -r RATE -i {path.name} -c copy video.mkv",
            )
        else:
            yield frame


def _stored_rate(stream: VideoStream) -> float:
    """Dropped frames lower the average a little. The guess can be far off if the rate varies."""
    average, guessed = float(stream.average_rate or 0), float(stream.guessed_rate or 0)
    return average if guessed > 1.5 * average > 0 else guessed or average or 30


def _time_scale(
    container: InputContainer, stream: VideoStream, path: Path, given_fps: float | None
) -> tuple[float, str]:
    """Real seconds for one of the file's, which differ in a phone's slow motion or time lapse."""
    tags = {name.lower(): value for name, value in (stream.metadata | container.metadata).items()}
    filmed = 0.0
    with suppress(KeyError, ValueError):
        filmed = float(tags[CAPTURE_RATE])
    stored = _stored_rate(stream)
    if not 0 < filmed < 1e5 or 1 / 1.5 < filmed / stored < 1.5:
        return 1, ""
    # An ordinary video is tagged too, and in dim light it falls short of its tag.
    if stored < filmed <= FASTEST_USUAL_FPS / 2:
        return 1, ""
    if stored < filmed <= FASTEST_USUAL_FPS and container.streams.audio:
        if given_fps is None:
            cause = f"it plays at {stored:.4g} fps and is tagged {filmed:g}: it may be slow motion"
            remedy = f"Give --video.image_fps {filmed:g} if it is, and otherwise {stored:.4g}"
            raise InputError(path, cause, remedy)
        filmed = given_fps
    return stored / filmed, f"It was filmed at {filmed:g} fps, and stored at {stored:.4g}."


def _frames(container: InputContainer, stream: VideoStream, path: Path) -> Generator[Frame]:
    promised = _promised_seconds(container, stream)
    check_video(path, promised, max(stream.width, stream.height))
    stream.thread_type = "AUTO"
    # Concealed damage looks like signal.
    stream.codec_context.options = {"err_detect": "explode", **MOST_PIXELS}
    step = 1 / _stored_rate(stream)
    tick = float(stream.time_base or 0)
    pictures = _pictures(container, stream)
    if (first := next(pictures, None)) is None:
        raise InputError(path, "is cut: it holds no frames", REMEDY)
    reader = PlaneReader(first[1], float(stream.sample_aspect_ratio or 1), path)
    start, time, end = (first[0] or 0) * tick, -step, 0.0
    longest_jump = LONGEST_JUMP if container.format.name in JOINABLE else float("inf")
    for stamp, picture in chain([first], pictures):
        time, note = time + step if stamp is None else stamp * tick - start, ""
        if not -MOST_REORDERED * step <= time - end <= longest_jump:
            start, time = start + time - end, end
            note = f"Its clock starts anew at {end:.1f} s; the parts were read end to end."
        if picture.is_corrupt:
            raise InputError(path, f"is corrupt at {time:.1f} s", REMEDY)
        check_video(path, abs(time), max(reader.width(picture), picture.height))
        end, last = max(end, time + step), time + (picture.duration or 0) * tick
        yield reader.frame(time, picture)._replace(note=note)
    if (end := max(end, last)) < promised - max(0.5, 3 * step):
        raise InputError(path, f"is cut: it ends at {end:.1f} s of {promised:.1f} s", REMEDY)


def _pictures(
    container: InputContainer, stream: VideoStream
) -> Iterator[tuple[int | None, av.VideoFrame]]:
    """With their timestamps. An empty packet repeats a frame; PyAV would take it for the end."""
    repeats: deque[int] = deque()
    shown = None
    for packet in chain(container.demux(stream), [None]):
        if packet is not None and not packet.size:
            if packet.pts is not None:
                repeats.append(packet.pts)
            continue
        for picture in stream.decode(packet):
            while repeats and picture.pts is not None and repeats[0] < picture.pts:
                stamp = repeats.popleft()
                if shown is not None:
                    yield stamp, shown
            yield picture.pts, (shown := picture)
    if shown is not None:
        yield from ((stamp, shown) for stamp in repeats)


def _promised_seconds(container: InputContainer, stream: VideoStream) -> float:
    """The video's length by its header, or 0. Frame counts include frames that are edited out."""
    tick = float(stream.time_base or 0)
    if container.format.name in BARE_STREAMS + JOINABLE:
        return 0
    if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration, but not its count.
        return stream.frames * tick
    if stream.duration:
        return stream.duration * tick
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        ending = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
        return ending - (stream.start_time or 0) * tick
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
