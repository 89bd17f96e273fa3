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
from attriscope.datamodules.video.faces import detector, faces_in
from attriscope.datamodules.video.frames import (
    Box,
    Cropper,
    Frame,
    MovingBox,
    area_resize,
    one_blas_thread,
)
from attriscope.datamodules.video.pixels import with_white
from attriscope.datamodules.video.tracking import Shot, Tracker, shots
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

VERSION = 3  # Raise it when the same source and settings would give other crops.
FACE_SIZE = 128  # Of the picture that skin masks and reports use, whatever the model's size.
LEVELS = 257  # Steps a grey level, so that white fills 16 bits.
BATCH = 16  # Frames; it stays in the processor's cache.
MOST_NOTES = 3  # Of a decoder's.

STILLNESS_FRAMES = 9000  # Enough to tell, and a bound on memory.
GRID = 4
LONGEST_LAG = 0.3  # Seconds: about half a slow beat.
# In grey levels, and above what compression does to a photograph at its key frames.
LEAST_MOTION = 0.7  # Of any one cell.
LEAST_PULSE = 0.18  # Of the middle of the face.


@dataclass
class Crops(ABC):
    times: np.ndarray  # Of every frame of the source, in seconds.
    first: int  # The first frame with a face; crops count from it.
    lost: np.ndarray  # For each crop, whether the face is missing from it.
    turned: np.ndarray  # Likewise, whether it is turned away.
    mean: float  # Over every crop and channel.
    deviation: float
    still: bool
    face_size: int | None  # Its width in the source's pixels, when it was first seen.
    notes: list[str]

    @abstractmethod
    def read(self, start: int, stop: int) -> np.ndarray:
        """[stop - start, 3, size, size] float32 in 0..255."""

    @abstractmethod
    def face(self, index: int) -> np.ndarray:
        """The crop at or near this one, as [FACE_SIZE, FACE_SIZE, 3] bytes."""


@dataclass
class CachedCrops(Crops):
    faces: list[int]  # The crops that were also kept at `FACE_SIZE`: about one a clip.
    folder: Path
    size: int
    box: list[int] | None = None  # Where the crop lies until it follows the face.

    def windows(self, start: int, stop: int) -> np.ndarray:
        """[stop - start, 4]: each crop's `MovingBox`, or NaN while it lies at `box`."""
        return _read(self.folder / "windows", np.float64, (4,), start, stop)

    def read(self, start: int, stop: int) -> np.ndarray:
        crops = _read(self.folder / "crops", np.uint16, (3, self.size, self.size), start, stop)
        return np.divide(crops, LEVELS, dtype=np.float32)

    def face(self, index: int) -> np.ndarray:
        nearest = int(np.abs(np.subtract(self.faces, index)).argmin())
        shape = (FACE_SIZE, FACE_SIZE, 3)
        return _read(self.folder / "faces", np.uint8, shape, nearest, nearest + 1)[0]


def _read(path: Path, dtype: type, shape: tuple[int, ...], start: int, stop: int) -> np.ndarray:
    """Not a memory map, whose pages would count towards this process as the video is read."""
    item = np.dtype((dtype, shape))
    return np.fromfile(path, item, count=stop - start, offset=start * item.itemsize)


def cached_crops(
    path: Path, identity: str, frames: Callable[[], Generator[Frame]], settings: VideoSettings
) -> CachedCrops:
    """The crops of the source at `path`, which is decoded only if they are not there yet."""

    def make(folder: Path) -> None:
        with closing(with_white(frames)) as stream, one_blas_thread():
            facts = write_crops(stream, folder, path, settings)
        (folder / "facts.json").write_text(json.dumps(facts))

    key = [VERSION, identity, settings.size, settings.frames, float(settings.fps)]
    key += [settings.resample, settings.box_scale, settings.box, settings.box or detector().note]
    key += [settings.track, settings.image_fps, settings.crop]
    folder = Cache("video").get(key, make)
    facts = json.loads((folder / "facts.json").read_text())
    facts |= {name: np.fromfile(folder / name, bool) for name in ("lost", "turned")}
    return CachedCrops(np.fromfile(folder / "times"), **facts, folder=folder, size=settings.size)


def write_crops(
    frames: Iterator[Frame], folder: Path, source: Path, settings: VideoSettings
) -> dict[str, Any]:
    """Write `crops`, `faces`, `times`, `windows`, `lost` and `turned`, and give the rest."""
    times, windows, lost, turned = array("d"), array("d"), bytearray(), bytearray()
    on_reading: list[str] = []
    frames = _logged(frames, times, on_reading)
    first, box, found, notes = _find_face(frames, source, settings)
    frames, following = chain([first], frames), False
    taken = (
        shots(frames, Tracker(first, found), box, settings.track) if found else map(Shot, frames)
    )
    with (folder / "crops").open("wb") as crop_file, (folder / "faces").open("wb") as face_file:
        crops = CropFile(crop_file, Cropper(first.layout, box, (settings.size, settings.size)))
        face_cropper, next_clip = Cropper(first.layout, box, (FACE_SIZE, FACE_SIZE)), 0
        faces: list[int] = []  # Each clip's first crop that shows the face.
        for frame, window, is_lost, is_turned in taken:
            if frame.layout.shape != first.layout.shape:
                cause = f"the picture changes size at {frame.time:.1f} s"
                raise InputError(source, cause, "Re-encode it at one size")
            if window and not following:
                notes.append(f"The face moves, and from {frame.time:.1f} s on the crop follows it.")
                following = True
            windows.extend(window or [np.nan] * 4)
            lost.append(is_lost)
            turned.append(is_turned)
            elapsed = (frame.time - first.time) * settings.fps if settings.resample else crops.count
            if not is_lost and elapsed + 0.5 >= next_clip * settings.frames:
                face_file.write(face_cropper.picture(frame, window).data)
                faces.append(crops.count)
                next_clip = int((elapsed + 0.5) // settings.frames) + 1
            crops.add(frame, window)
        crops.flush()

    ordered = np.sort(times)  # AVI stores the times of reordered frames in decoding order.
    (folder / "times").write_bytes(ordered.data)
    (folder / "windows").write_bytes(windows)
    (folder / "lost").write_bytes(lost)
    (folder / "turned").write_bytes(turned)
    mean = crops.means / crops.count
    by_box = round(box.width / settings.box_scale) if settings.box else None
    return {
        "first": len(times) - crops.count,
        "box": [int(one) for one in box],
        "faces": faces,
        "face_size": found[0].width if found else by_box,
        "mean": mean,
        "deviation": max(crops.mean_squares / crops.count - mean**2, 0) ** 0.5,
        "still": is_still(np.concatenate(crops.cells), len(times) / max(np.ptp(ordered), 1e-3)),
        "notes": on_reading + notes,
    }


def _logged(frames: Iterator[Frame], times: array, notes: list[str]) -> Iterator[Frame]:
    for frame in frames:
        times.append(frame.time)
        if frame.note and len(notes) < MOST_NOTES:
            notes.append(frame.note)
        yield frame


def _find_face(
    frames: Iterator[Frame], source: Path, settings: VideoSettings
) -> tuple[Frame, Box, list[Box], list[str]]:
    """The first frame with a face, its crop and its faces, and notes on them."""
    next_search, skipped = -np.inf, 0
    for frame in frames:
        if settings.box:
            return frame, _given_box(Box(*settings.box), frame, source), [], []
        if not settings.crop:
            return frame, Box(0, 0, *frame.layout.shape[::-1]), [], []
        if frame.time >= next_search:
            if faces := faces_in(frame):
                box = faces[0].grown(settings.box_scale, frame.layout.shape)
                notes = [detector().note] if detector().note else []
                if len(faces) > 1:
                    notes.append(f"Of {len(faces)} faces, the largest was taken: {list(box)}.")
                if skipped:
                    notes.append(f"The {frame.time:.1f} s before a face was found were left out.")
                return frame, box, faces, notes
            next_search = frame.time + max(0.25, frame.time / 10)  # Ever sparser: it is slow.
        skipped += 1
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


class CropFile:
    """Writes crops a batch at a time, and keeps the few figures that describe them all."""

    def __init__(self, file: BinaryIO, cropper: Cropper) -> None:
        self.file, self.cropper = file, cropper
        self.batch = np.empty((BATCH, *cropper.stored_shape), np.float32)
        self.count, self.waiting = 0, 0
        self.means = self.mean_squares = 0.0  # Summed over frames.
        self.cells: list[np.ndarray] = []

    def add(self, frame: Frame, window: MovingBox | None) -> None:
        if self.waiting == BATCH:
            self.flush()
        self.cropper.cut(frame, self.batch[self.waiting], window)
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


def is_still(cells: np.ndarray, fps: float) -> bool:
    """From [frames, 3, GRID, GRID] mean colours: is there neither motion nor a pulse?"""
    lag = max(2, round(LONGEST_LAG * fps))
    if len(cells) <= 2 * lag:
        return False
    middle = cells[..., 1:-1, 1:-1].mean(axis=(2, 3))
    return _change(cells, lag) < LEAST_MOTION and _change(middle, lag) < LEAST_PULSE


def _change(values: np.ndarray, longest: int) -> float:
    """The largest change over any lag, since one lag is blind to the rhythm of that period.

    Noise is as large over every lag, so it cancels.
    """
    lags = np.unique(np.linspace(1, longest, 9).round().astype(int))
    changes = np.array([np.square(values[n:] - values[:-n]).mean(axis=0) for n in lags])
    return float(np.max(changes.max(axis=0) - 1.5 * changes.min(axis=0), initial=0) ** 0.5)
