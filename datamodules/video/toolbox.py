"""An rPPG-Toolbox cache (Liu et al. 2023): NAME_inputK.npy, with NAME_labelK.npy.

Only the name that the Toolbox gives the folder tells what the arrays hold, and at what rate.
"""

import errno
import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attriscope.datamodules.pulse.labels import Pulse
from attriscope.datamodules.video.crops import FACE_SIZE, Crops
from attriscope.datamodules.video.datasets import PHYS_TASKS, PURE_MOTIONS, SUBJECT
from attriscope.datamodules.video.frames import area_resize
from attriscope.datamodules.video.limits import (
    LARGEST_ARRAY,
    LARGEST_LABEL,
    check_unpacked,
    check_video,
)
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

CHUNK = re.compile(r"(.+)_input(\d+)\.npy")
DIFFERENCES = "DiffNormalized"
TYPE = rf"(?:Raw|Standardized|{DIFFERENCES})"
REMEDY = "Make the cache again, with Raw or Standardized among its DATA_TYPE"
MMPD_NAME = re.compile(r"subject\d+_L([1-4])_MO([1-4])_E([12])_S(\d)_")
MMPD_CODES = {
    "light": ("LED-low", "LED-high", "Incandescent", "Nature"),
    "motion": ("Stationary", "Rotation", "Talking", "Walking"),
    "exercise": ("True", "False"),
}


class Origin(NamedTuple):
    """A data set, as the Toolbox names its recordings. Subjects are named as in the raw files."""

    recording: str  # A pattern whose group is the subject.
    subject: str
    fps: float = 30
    is_distinct: bool = False  # No other data set has such names.


ORIGINS = {
    "UBFC-rPPG": Origin(r"(subject\d+)", "{}", is_distinct=True),
    "UBFC-PHYS": Origin(r"(s\d+)_T\d", "ubfc-phys-{}", 35, is_distinct=True),
    "PURE": Origin(r"(\d\d?)\d\d", "pure-{:0>2}"),
    "COHFACE": Origin(r"(\d+)0\d", "cohface-{}", 20),
    "MMPD": Origin(r"subject(\d+)_L\d_MO\d.*", "mmpd-{}", is_distinct=True),
    "BP4D": Origin(r"([FM]\d{3})T\d+", "bp4d-{}", 25, is_distinct=True),
    "iBVP": Origin(r"(p\d\d)\w*", "ibvp-{}"),
    "SCAMPS": Origin(r"(.+?)(?:\.mat)?", "scamps-{}"),
    "PhysDrive": Origin(r"(.+)_[^_]+", "physdrive-{}"),
}
UBFC_RATES = dict.fromkeys(("subject25", "subject26", "subject27"), 23.3)  # Not 30, as the rest.


class Contents(NamedTuple):
    frames: list[str]  # The Toolbox's DATA_TYPE: three channels each.
    labels: str | None  # Its LABEL_TYPE.
    fps: float


@dataclass
class ToolboxCrops(Crops):
    """Read in place. The chunks are consecutive, so they can be cut into clips of any length."""

    chunks: tuple[Path, ...]
    length: int  # Of a chunk.
    channels: slice
    black: float  # The stored value that becomes 0.
    gain: float
    size: int

    def read(self, start: int, stop: int) -> np.ndarray:
        frames = self._frames(start, stop)
        is_sized = frames.shape[-2:] == (self.size, self.size)
        return frames if is_sized else area_resize(frames, self.size)

    def face(self, index: int) -> np.ndarray:
        picture = area_resize(self._frames(index, index + 1)[0], FACE_SIZE).transpose(1, 2, 0)
        return picture.round().astype(np.uint8, order="C")

    def _frames(self, start: int, stop: int) -> np.ndarray:
        pieces = [
            _load(self.chunks[k])[max(0, start - k * self.length) : stop - k * self.length]
            for k in range(start // self.length, (stop - 1) // self.length + 1)
        ]
        stored = np.concatenate([piece[..., self.channels] for piece in pieces], dtype=float)
        return ((stored - self.black) * self.gain).astype(np.float32).transpose(0, 3, 1, 2)


@dataclass(frozen=True)
class ToolboxCache(Source):
    origin: str = ""  # A key of `ORIGINS`, if it is known.

    def crops(self, settings: VideoSettings) -> Crops:
        kinds, _, fps = self._described(settings)
        if set(kinds) == {DIFFERENCES}:
            cause = f"its frames are {DIFFERENCES}, and differences do not give back the picture"
            raise InputError(self.path.parent, cause, REMEDY)
        first = 3 * kinds.index("Raw" if "Raw" in kinds else "Standardized")
        channels, shape = slice(first, first + 3), _load(self.path).shape
        if len(shape) == 4:
            check_video(self.path, shape[0] * len(self.parts) / fps, max(shape[1:3]))
        mean, deviation, lowest, highest = self._figures(shape, 3 * len(kinds), channels)
        notes = []
        if not settings.image_fps:
            notes.append(f"The cache has no timestamps; {self.origin} was filmed at {fps:g} fps.")
        black, gain = 0.0, 1.0
        if lowest < 0:  # Standardised, over a recording that included the dropped tail.
            black, gain, mean, deviation = lowest, 255 / (highest - lowest or 1), 0.0, 1.0
            notes.append("Its frames are standardised, so their range was taken as 0 to 255.")
        if shape[1:3] != (settings.size, settings.size):
            notes.append(f"Its {shape[2]}x{shape[1]} crops were resized to {settings.size} pixels.")
        if self.origin == "PhysDrive":
            notes.append("The Toolbox drops PhysDrive's poor chunks, so time may jump between two.")
        count = shape[0] * len(self.parts)
        return ToolboxCrops(
            times=np.arange(count) / fps,
            first=0,
            lost=np.zeros(count, bool),
            turned=np.zeros(count, bool),
            mean=(mean - black) * gain,
            deviation=deviation * gain,
            still=False,
            face_size=None,
            notes=notes,
            chunks=self.parts,
            length=shape[0],
            channels=channels,
            black=black,
            gain=gain,
            size=settings.size,
        )

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        if not any(label.exists() for label in self._labels()):
            return None
        size = sum(_load(one).size for one in self._labels())
        check_unpacked(self._labels()[0], "label", 8 * size, LARGEST_LABEL)
        values = np.concatenate([_load(one).ravel() for one in self._labels()], dtype=float)
        if self._described(settings).labels == DIFFERENCES:  # Each is the step to the next.
            values = np.r_[0, np.nancumsum(values[:-1])]
        return Pulse(self._labels()[0], values)

    def conditions(self) -> dict[str, str]:
        name = self.path.name.rpartition("_input")[0]
        if codes := MMPD_NAME.match(name):
            numbered = zip(MMPD_CODES.items(), codes.groups(), strict=False)
            named = {key: names[int(number) - 1] for (key, names), number in numbered}
            return named | {"skin_tone": codes[4]}
        if self.origin == "PURE":
            return {"motion": PURE_MOTIONS.get(name[-2:], "unknown")}
        return {"task": PHYS_TASKS.get(name[-2:], "unknown")} if self.origin == "UBFC-PHYS" else {}

    def files(self) -> list[Path]:
        return [*self.parts, *self._labels()]

    def is_among(self, trained_on: Container[str]) -> bool:
        return super().is_among(trained_on) or self.format_1_group() in trained_on

    def data_set(self) -> str:
        return self.origin

    def own_settings(self, settings: VideoSettings) -> VideoSettings:
        follows_protocol = self.origin == "UBFC-rPPG" and not settings.image_fps
        return settings if follows_protocol else super().own_settings(settings)

    def format_1_group(self) -> str:
        return _any_subject(self.path.name.rpartition("_input")[0])

    def _labels(self) -> list[Path]:
        return [part.with_name(CHUNK.sub(r"\1_label\2.npy", part.name)) for part in self.parts]

    def _stated(self, field: str) -> list[str]:
        found = re.search(rf"{field}({TYPE}(?:_{TYPE})*)", _folder_names(self.path.parent))
        return found[1].split("_") if found else []

    def _described(self, settings: VideoSettings) -> Contents:
        """All that neither the folder's name nor a flag tells is asked for at once."""
        frames = self._stated("DataType") or settings.cache_frames
        labels = next(iter(self._stated("LabelType")), settings.cache_labels)
        fps = settings.image_fps
        if fps is None and self.origin in _named_origins(self.path.parent):
            fps = ORIGINS[self.origin].fps
            if self.origin == "UBFC-rPPG" and settings.resample:
                fps = UBFC_RATES.get(self.known_as(), fps)
        unknown = {}
        if not fps:
            unknown["its frame rate"] = "--video.image_fps RATE"
        if not frames:
            unknown["its DATA_TYPE"] = "--video.cache_frames (such as Raw)"
        if not labels and any(label.exists() for label in self._labels()):
            unknown["its LABEL_TYPE"] = f"--video.cache_labels (such as {DIFFERENCES})"
        if unknown:
            cause = f"the name of this Toolbox cache does not tell {' or '.join(unknown)}"
            raise InputError(self.path.parent, cause, f"Give {', '.join(unknown.values())}")
        assert frames and fps
        return Contents(list(frames), labels, fps)

    def _figures(self, shape: tuple[int, ...], depth: int, channels: slice) -> list[float]:
        """The mean, deviation, lowest and highest value, with every chunk checked on the way."""
        numbers = [int(part.stem.rpartition("_input")[2]) for part in self.parts]
        if missing := sorted(set(range(numbers[0], numbers[0] + len(numbers))) - set(numbers)):
            raise InputError(self.path, f"chunk {missing[0]} of this recording is missing", REMEDY)
        rows = []
        for part in self.parts:
            chunk = _load(part)
            if chunk.shape != shape or len(shape) != 4 or shape[-1] != depth or not chunk.size:
                cause = f"has shape {list(chunk.shape)}, where each must be one [T, H, W, {depth}]"
                raise InputError(part, cause, f"{REMEDY}, and keep its folder's name")
            for frame in chunk:  # One at a time, since a chunk may be a whole recording.
                frame = frame[..., channels].astype(float)
                rows.append((frame.mean(), np.square(frame).mean(), frame.min(), frame.max()))
            if not np.isfinite(rows[-len(chunk) :]).all():
                raise InputError(part, "holds values that are not finite", REMEDY)
        means, squares, lows, highs = np.transpose(rows)
        deviation = max(squares.mean() - means.mean() ** 2, 0) ** 0.5
        return [float(one) for one in (means.mean(), deviation, lows.min(), highs.max())]


def _load(path: Path) -> np.ndarray:
    if path.is_file():
        check_unpacked(path, "array", path.stat().st_size, LARGEST_ARRAY)
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise InputError(path, "it does not fit in memory", "Make shorter chunks") from error
        raise InputError(path, "is missing, cut or not a NumPy array", REMEDY) from error
    if array.dtype.kind not in "fiu":
        raise InputError(path, "does not hold numbers", REMEDY)
    return array


def _folder_names(folder: Path) -> str:
    """Its long name invites a short link, so the link's target counts too."""
    return f"{folder.name}/{folder.resolve().name}"


def _named_origins(folder: Path) -> list[str]:
    names = _folder_names(folder)
    return [key for key in ORIGINS if re.search(rf"(?i:(^|/){key}(Plus)?)(?![a-z])", names)]


def _origin(folder: Path, name: str) -> tuple[str, str]:
    """The data set that the folder or else the recording's name gives, and the subject."""
    for key in [*_named_origins(folder), *(key for key in ORIGINS if ORIGINS[key].is_distinct)]:
        if match := re.fullmatch(ORIGINS[key].recording, name):
            return key, ORIGINS[key].subject.format(match[1])
    return "", _any_subject(name)


def _any_subject(name: str) -> str:
    """Of an unknown data set: subject5, s5_T1 or the like, or 501 (subject 5, take 1)."""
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
    sources: list[Source] = []
    for name, parts in chunks.items():
        origin, subject = _origin(folder, name)
        cache = ToolboxCache(name, subject, parts[0], parts=tuple(parts), origin=origin)
        sources.append(replace(cache, subject_is_guessed=not origin))
    return sources
