"""An rPPG-Toolbox cache (Liu et al. 2023): NAME_inputK.npy, with NAME_labelK.npy."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from attriscope.datamodules.pulse.labels import Pulse
from attriscope.datamodules.video.crops import FACE_SIZE, Crops
from attriscope.datamodules.video.datasets import SUBJECT
from attriscope.datamodules.video.frames import area_resize
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

CHUNK = re.compile(r"(.+)_input(\d+)\.npy")
REMEDY = "Make the cache again, with one DATA_TYPE: Standardized or Raw"


@dataclass
class ToolboxCrops(Crops):
    """Read in place. The chunks are consecutive, so they can be cut into clips of any length."""

    chunks: tuple[Path, ...]
    length: int  # Of a chunk.
    settings: VideoSettings

    def read(self, start: int, stop: int) -> np.ndarray:
        frames = self._frames(start, stop)
        size = self.settings.size
        return frames if frames.shape[-2:] == (size, size) else area_resize(frames, size)

    def face(self, position: int) -> np.ndarray:
        start = position * self.settings.frames
        picture = area_resize(self._frames(start, start + 1)[0], FACE_SIZE).transpose(1, 2, 0)
        return (255 * (picture - picture.min()) / (np.ptp(picture) or 1)).astype(
            np.uint8, order="C"
        )

    def _frames(self, start: int, stop: int) -> np.ndarray:
        pieces = [
            _load(self.chunks[k])[max(0, start - k * self.length) : stop - k * self.length]
            for k in range(start // self.length, (stop - 1) // self.length + 1)
        ]
        return np.concatenate(pieces, dtype=np.float32).transpose(0, 3, 1, 2)


class Toolbox(Source):
    def crops(self, settings: VideoSettings) -> Crops:
        numbers = [int(part.stem.rpartition("_input")[2]) for part in self.parts]
        if missing := sorted(set(range(numbers[0], numbers[0] + len(numbers))) - set(numbers)):
            raise InputError(self.path, f"chunk {missing[0]} of this recording is missing", REMEDY)
        shape, sums, lowest = _load(self.path).shape, np.zeros(2), np.inf
        for part in self.parts:
            chunk = _load(part)
            if chunk.shape != shape or len(shape) != 4 or shape[-1] != 3 or not chunk.size:
                cause = f"has shape {list(chunk.shape)}, where every chunk must be one [T, H, W, 3]"
                raise InputError(part, cause, REMEDY)
            sums += chunk.mean(dtype=float), np.square(chunk, dtype=float).mean()
            lowest = min(lowest, chunk.min())
            if not np.isfinite(sums).all():
                raise InputError(part, "holds values that are not finite", REMEDY)
        mean, mean_square = sums / len(self.parts)
        deviation = max(mean_square - mean**2, 0) ** 0.5
        if lowest < 0:  # Already standardised, over a recording that included the dropped tail.
            mean, deviation = 0.0, 1.0
        notes = [f"A toolbox cache has no timestamps; {settings.fps:g} fps was assumed."]
        if shape[1:3] != (settings.size, settings.size):
            notes.append(f"Its {shape[2]}x{shape[1]} crops were resized to {settings.size} pixels.")
        times = np.arange(shape[0] * len(self.parts)) / settings.fps
        return ToolboxCrops(times, 0, mean, deviation, False, notes, self.parts, shape[0], settings)

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        labels = [part.with_name(CHUNK.sub(r"\1_label\2.npy", part.name)) for part in self.parts]
        if not any(label.exists() for label in labels):
            return None
        return Pulse(labels[0], np.concatenate([_load(one).ravel() for one in labels], dtype=float))


def _load(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(path, "is missing, cut or not a NumPy array", REMEDY) from error
    if array.dtype.kind not in "fiu":
        raise InputError(path, "does not hold numbers", REMEDY)
    return array


def _subject(name: str) -> str:
    """The toolbox's names: subject5 (UBFC-rPPG), s5_T1 or the like, and 501 (subject 5, take 1)."""
    if SUBJECT.fullmatch(name):
        return name
    if name.isdecimal() and len(name) > 2:
        return f"toolbox-{name[:-2]}"
    subject = re.match(r"(s|subject)\d+(?=_)", name)
    return f"toolbox-{subject[0] if subject else name}"


def find_toolbox(folder: Path, files: list[Path]) -> list[Source]:
    chunks = defaultdict(list)
    for file in files:  # They come in natural order.
        if match := CHUNK.fullmatch(file.name):
            chunks[match[1]].append(file)
    return [
        Toolbox(name, _subject(name), parts[0], parts=tuple(parts))
        for name, parts in chunks.items()
    ]
