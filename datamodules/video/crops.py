"""A recording's face crops at the source's own frame times: made in one pass, then cached."""

import json
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from attriscope.datamodules.cache import Cache
from attriscope.datamodules.video.faces import detector, face_boxes
from attriscope.datamodules.video.frames import Box, Cropper, Frame, area_resize
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

FACE_SIZE = 128  # Of the picture that skin masks and reports use, whatever the model's size.


@dataclass
class Crops(ABC):
    times: np.ndarray  # Of every frame of the source, in seconds.
    first: int  # The first frame with a face; crops count from it.
    mean: float  # Over every crop and channel.
    deviation: float
    still: bool
    notes: list[str]

    @abstractmethod
    def read(self, start: int, stop: int) -> np.ndarray:
        """[stop - start, 3, size, size] float32."""

    @abstractmethod
    def face(self, position: int) -> np.ndarray:
        """The first frame of a clip, as [FACE_SIZE, FACE_SIZE, 3] bytes."""


GRID = 4
LAG = 0.3  # Seconds: about half a beat.
# In grey levels, and above what compression does to a photograph at its key frames.
LEAST_MOTION = 0.7  # Of any one cell.
LEAST_PULSE = 0.18  # Of the middle of the face.


def is_still(cells: np.ndarray, fps: float) -> bool:
    """From [frames, 3, GRID, GRID] mean colours: is there neither motion nor a pulse?"""
    lag = max(2, round(LAG * fps))
    if len(cells) <= 2 * lag:
        return False
    middle = cells[..., 1:-1, 1:-1].mean(axis=(2, 3))
    return _change(cells, lag) < LEAST_MOTION and _change(middle, lag) < LEAST_PULSE


def _change(values: np.ndarray, lag: int) -> float:
    """The largest change over `lag` frames. Noise is as large over one frame, so it cancels."""
    far, near = (np.square(values[n:] - values[:-n]).mean(axis=0) for n in (lag, 1))
    return float(np.max(far - 1.5 * near, initial=0) ** 0.5)


LEVELS = 256  # Steps a grey level, in 16 bits.
BATCH = 16  # Frames; it stays in the processor's cache.
STILLNESS_FRAMES = 9000  # Enough to tell, and a bound on memory.


class CropFile:
    """Writes crops a batch at a time, and keeps the few figures that describe them all."""

    def __init__(self, file: BinaryIO, cropper: Cropper) -> None:
        self.file, self.cropper = file, cropper
        self.batch = np.empty((BATCH, *cropper.stored_shape), np.float32)
        self.count, self.waiting = 0, 0
        self.means = self.mean_squares = 0.0  # Summed over frames.
        self.cells: list[np.ndarray] = []

    def add(self, frame: Frame) -> None:
        if self.waiting == BATCH:
            self.flush()
        self.cropper.cut(frame, self.batch[self.waiting])
        self.count += 1
        self.waiting += 1

    def flush(self) -> None:
        crops = self.cropper.to_rgb(self.batch[: self.waiting])
        cells = area_resize(crops, GRID)
        self.means += float(cells.mean(axis=(1, 2, 3)).sum())
        self.mean_squares += float(np.vdot(crops, crops)) / crops[0].size
        if self.count <= STILLNESS_FRAMES:
            self.cells.append(cells)
        crops *= LEVELS
        self.file.write(np.rint(crops, out=crops).astype(np.uint16, order="C").data)
        self.waiting = 0


def write_crops(
    frames: Iterator[Frame], folder: Path, source: Path, settings: VideoSettings
) -> dict[str, Any]:
    """Write `crops`, `faces` and `times`, and give the plain fields of `Crops`."""
    times = array("d")
    first, box, notes = _find_face(frames, times, source, settings)
    face_cropper, faces = Cropper(first.layout, box, (FACE_SIZE, FACE_SIZE)), 0
    with (folder / "crops").open("wb") as crop_file, (folder / "faces").open("wb") as face_file:
        crops = CropFile(crop_file, Cropper(first.layout, box, (settings.size, settings.size)))
        for frame in chain([first], frames):
            if frame.layout.shape != first.layout.shape:
                cause = f"the picture changes size at {frame.time:.1f} s"
                raise InputError(source, cause, "Re-encode it at one size")
            elapsed = (frame.time - first.time) * settings.fps if settings.resample else crops.count
            while faces * settings.frames <= elapsed + 0.5:
                face_file.write(face_cropper.picture(frame).data)
                faces += 1
            times.append(frame.time)
            crops.add(frame)
        crops.flush()
        face_file.write(face_cropper.picture(frame).data)  # For a clip that starts in this frame.

    ordered = np.sort(times)  # AVI stores the times of reordered frames in decoding order.
    ordered.tofile(folder / "times")
    mean = crops.means / crops.count
    return {
        "first": len(times) - crops.count,
        "mean": mean,
        "deviation": max(crops.mean_squares / crops.count - mean**2, 0) ** 0.5,
        "still": is_still(np.concatenate(crops.cells), len(times) / max(np.ptp(ordered), 1e-3)),
        "notes": notes,
    }


def _find_face(
    frames: Iterator[Frame], skipped: array, source: Path, settings: VideoSettings
) -> tuple[Frame, Box, list[str]]:
    """The first frame with a face. The times of the frames before it go into `skipped`."""
    next_search = -np.inf
    for frame in frames:
        if settings.box:
            return frame, _given_box(Box(*settings.box), frame, source), []
        if frame.time >= next_search:
            if boxes := face_boxes(frame, settings.box_scale):
                notes = [detector().note] if detector().note else []
                if len(boxes) > 1:
                    notes.append(f"Of {len(boxes)} faces, the largest was taken: {list(boxes[0])}.")
                if skipped:
                    notes.append(f"The {frame.time:.1f} s before a face was found were left out.")
                return frame, boxes[0], notes
            next_search = frame.time + max(0.25, frame.time / 10)  # Ever sparser: it is slow.
        skipped.append(frame.time)
    if not skipped:
        raise InputError(source, "holds no frames", "Copy the file again")
    remedy = "Give a frontal face, or its place with --video.box [left,top,width,height]"
    raise InputError(source, "no face was found", remedy)


def _given_box(box: Box, frame: Frame, source: Path) -> Box:
    height, width = frame.layout.shape
    if box.left + box.width > width or box.top + box.height > height:
        cause = f"the box {list(box)} leaves the {width}x{height} picture"
        raise InputError(source, cause, "Give --video.box as [left,top,width,height] inside it")
    return box


VERSION = 1  # Raise it when the same source and settings would give other crops.


@dataclass
class CachedCrops(Crops):
    folder: Path
    size: int

    def read(self, start: int, stop: int) -> np.ndarray:
        crops = _read(self.folder / "crops", np.uint16, (3, self.size, self.size), start, stop)
        return np.multiply(crops, 1 / LEVELS, dtype=np.float32)

    def face(self, position: int) -> np.ndarray:
        shape = (FACE_SIZE, FACE_SIZE, 3)
        return _read(self.folder / "faces", np.uint8, shape, position, position + 1)[0]


def cached_crops(
    path: Path, identity: str, frames: Callable[[], Generator[Frame]], settings: VideoSettings
) -> CachedCrops:
    """The crops of the source at `path`, which is decoded only if they are not there yet."""

    def make(folder: Path) -> None:
        with closing(frames()) as stream:
            facts = write_crops(stream, folder, path, settings)
        (folder / "facts.json").write_text(json.dumps(facts))

    key = [VERSION, identity, settings.size, settings.frames, float(settings.fps)]
    key += [settings.resample, settings.box_scale, settings.box, settings.box or detector().note]
    folder = Cache("video").get(key, make)
    facts = json.loads((folder / "facts.json").read_text())
    return CachedCrops(np.fromfile(folder / "times"), **facts, folder=folder, size=settings.size)


def _read(path: Path, dtype: type, shape: tuple[int, ...], start: int, stop: int) -> np.ndarray:
    """Not a memory map, whose pages would count towards this process as the video is read."""
    item = np.dtype((dtype, shape))
    return np.fromfile(path, item, count=stop - start, offset=start * item.itemsize)
