"""Small face videos with a known pulse, and their label files."""

import struct
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from PIL import Image
from skimage.data import astronaut

PULSE_COLOUR = np.array([0.4, 1.0, 0.6], np.float32)
CODECS = {".avi": "mpeg4", ".webm": "libvpx-vp9"}


def pulse(times, bpm=72.0):
    return np.sin(2 * np.pi * bpm / 60 * np.asarray(times))


@cache
def portrait(side=96):
    """A public-domain portrait in which the cascade finds one face."""
    crop = Image.fromarray(astronaut()[10:230, 115:335])
    return np.asarray(crop.resize((side, side), Image.Resampling.BOX))


def pictures(times, bpm=72.0, *, scene=None, strength=3.0, noise=1.0, seed=0):
    """[T, H, W, 3] bytes of `scene`, by default the portrait, pulsing by `strength` grey levels."""
    scene = 0.9 * (portrait() if scene is None else scene).astype(np.float32) + 10
    frames = np.random.default_rng(seed).standard_normal((len(times), *scene.shape), np.float32)
    frames *= noise
    frames += scene
    frames += (strength * pulse(times, bpm)[:, None] * PULSE_COLOUR)[:, None, None, :]
    return frames.round().clip(0, 255).astype(np.uint8)


def encode(path, frames, fps=30, *, times=None, codec=None, pixels="yuv420p", turns=0, **options):
    """`turns` stores the frames on their side with a rotation flag, as a phone does."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = codec or CODECS.get(path.suffix, "libx264")
    frames = np.rot90(np.asarray(frames), -turns, axes=(1, 2))
    rate = Fraction(fps).limit_denominator(1001)
    tick = 1 / rate if times is None else Fraction(1, 1000)
    muxing = {"movflags": "faststart"} if path.suffix.lower() in (".mp4", ".mov") else {}
    with av.open(str(path), "w", container_options=muxing) as container:
        quality = {"crf": "12", "preset": "ultrafast"} if codec == "libx264" else {"b": "2M"}
        stream = container.add_stream(codec, rate, options=quality | options)
        stream.height, stream.width = frames.shape[1:3]
        stream.pix_fmt, stream.codec_context.time_base = pixels, tick
        for index, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts = index if times is None else round(times[index] / tick)
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    if turns:
        _flag_rotation(path, turns)
    return path


def _flag_rotation(path, turns):
    """Into the track header's matrix, since the oldest PyAV can read it but not write it."""
    content = bytearray(path.read_bytes())
    cos, sin = (round(one(turns * np.pi / 2)) << 16 for one in (np.cos, np.sin))
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, cos, -sin, 0, sin, cos)
    path.write_bytes(content)


def write_video(path, *, bpm=72.0, seconds=6.0, fps=30, seed=0, label=False):
    """A pulsing face; with `label`, also a .csv of the same name."""
    times = np.arange(round(seconds * fps)) / fps
    encode(path, pictures(times, bpm, seed=seed), fps)
    if label:
        write_label(Path(path).with_suffix(".csv"), bpm=bpm, seconds=seconds)
    return Path(path)


def write_label(path, *, bpm=72.0, seconds=6.0, rate=60):
    times = np.arange(round(seconds * rate)) / rate
    table = np.c_[times, pulse(times, bpm)]
    np.savetxt(path, table, "%.4f", ",", header="time,ppg", comments="")
    return Path(path)


def write_faceless_video(path, *, seconds=6.0):
    wall = np.full((96, 96, 3), 120, np.uint8)
    return encode(path, pictures(np.arange(round(seconds * 30)) / 30, scene=wall))


def write_still_video(path, *, seconds=6.0, noise=0.0):
    """A photograph of a face."""
    return encode(path, pictures(np.arange(round(seconds * 30)) / 30, strength=0, noise=noise))


def write_cut_video(path, *, seconds=12.0):
    """A video whose copying stopped at two thirds."""
    content = write_video(path, seconds=seconds).read_bytes()
    Path(path).write_bytes(content[: 2 * len(content) // 3])
    return Path(path)


def write_ubfc(root, numbers=(1, 3, 5), *, seconds=6.0, fps=30):
    """UBFC-rPPG 2's layout. Subject N's heart rate is 60 + N bpm."""
    times = np.arange(round(seconds * fps)) / fps
    for number in numbers:
        folder, bpm = Path(root) / f"subject{number}", 60 + number
        write_video(folder / "vid.avi", bpm=bpm, seconds=seconds, fps=fps, seed=number)
        rows = [pulse(times, bpm), np.full_like(times, bpm), times]
        np.savetxt(folder / "ground_truth.txt", rows, "%16.7e")
    return Path(root)


def green_trace(clips):
    """The mean green value of consecutive clips, frame by frame."""
    return np.concatenate([clip.video[:, 1].mean(dim=(1, 2)).numpy() for clip in clips])
