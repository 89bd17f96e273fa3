"""The public data sets. Each `find_...` gives the recordings among one folder's files."""

import json
import re
import zlib
from collections.abc import Generator
from dataclasses import replace
from math import prod
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from attriscope.datamodules.encoding import read_text
from attriscope.datamodules.pulse.clock import rising_times
from attriscope.datamodules.pulse.labels import Pulse, read_label
from attriscope.datamodules.video.frames import Frame, rgb_frame
from attriscope.datamodules.video.images import decode_images
from attriscope.datamodules.video.limits import (
    LARGEST_ARRAY,
    LARGEST_LABEL,
    check_unpacked,
    check_video,
)
from attriscope.datamodules.video.source import NUMBERED_PERSON, Source, file_named, videos_in
from attriscope.errors import InputError
from attriscope.files import natural_order
from attriscope.settings.video_data import VideoSettings

SUBJECT = re.compile(r"subject\d+")
NUMBERS = (1, 3, 4, 5, *range(8, 19), 20, *range(22, 28), *range(30, 50))
SUBJECTS = sorted(f"subject{number}" for number in NUMBERS)  # As text, as the protocol sorts them.
TEST_SUBJECTS = frozenset(SUBJECTS[30:])


class UbfcRppg2(Source):
    """UBFC-rPPG 2 (Bobbia et al. 2019): subjectN/vid.avi, with ground_truth.txt."""

    always_resampled = False

    def data_set(self) -> str:
        return "UBFC-rPPG"

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        if self.label_path is None:
            return None
        # The rows are pulse, rate and time. The rate is wrong for some subjects.
        pulse = read_label(self.label_path, settings.label_column, settings.label_rate, usual=1)
        return replace(pulse, per_frame=True)


def find_ubfc_rppg_2(folder: Path, files: list[Path]) -> list[Source]:
    label, videos = file_named("ground_truth.txt", files), videos_in(files)
    videos = [video for video in videos if video.stem == "vid"][:1] or videos
    if not SUBJECT.fullmatch(folder.name):
        if label is None or len(videos) != 1:
            return []
        name, is_guessed = folder.name, not NUMBERED_PERSON.fullmatch(folder.name)
        return [Source(name, f"own-{name}", videos[0], label, subject_is_guessed=is_guessed)]
    lost_label = [file.stem for file in files] == ["vid"] and videos
    if len(videos) > 1 or not (label or lost_label):
        return []
    return [UbfcRppg2(folder.name, folder.name, (*videos, folder / "vid.avi")[0], label)]


class UbfcRppg1(Source):
    """UBFC-rPPG 1 (Bobbia et al. 2019): a folder with one video and gtdump.xmp."""

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        assert self.label_path is not None
        return read_label(self.label_path, usual=4)  # After milliseconds, rate and SpO2.


def find_ubfc_rppg_1(folder: Path, files: list[Path]) -> list[Source]:
    label, videos = file_named("gtdump.xmp", files), videos_in(files)
    if label is None or len(videos) > 1:
        return []
    return [UbfcRppg1(folder.name, f"ubfc1-{folder.name}", (*videos, folder / "vid.avi")[0], label)]


PHYS_LABEL_RATE = 64
PHYS_TASKS = {"T1": "rest", "T2": "speech", "T3": "arithmetic"}


class UbfcPhys(Source):
    """UBFC-Phys (Meziati Sabour et al. 2021): sN/vid_sN_TK.avi, with bvp_sN_TK.csv."""

    def data_set(self) -> str:
        return "UBFC-PHYS"

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        return read_label(self.label_path, rate=PHYS_LABEL_RATE) if self.label_path else None

    def conditions(self) -> dict[str, str]:
        return {"task": PHYS_TASKS[self.path.stem[-2:]]}


def find_ubfc_phys(folder: Path, files: list[Path]) -> list[Source]:
    videos = {video.stem: video for video in videos_in(files)}
    matches = (re.fullmatch(r"(?:vid|bvp)_((s\d+)_T[123])", file.stem) for file in files)
    return [
        UbfcPhys(
            name,
            f"ubfc-phys-{subject}",
            videos.get(f"vid_{name}", folder / f"vid_{name}.avi"),
            file_named(f"bvp_{name}.csv", files),
        )
        for name, subject in sorted({match.groups() for match in matches if match})
    ]


PURE_NAME = re.compile(r"(\d\d)-(\d\d)")
PURE_IMAGE = re.compile(r"Image(\d+)\.png")
PURE_MOTIONS = {
    "01": "steady",
    "02": "talking",
    "03": "slow translation",
    "04": "fast translation",
    "05": "small rotation",
    "06": "medium rotation",
}


class Pure(Source):
    """PURE (Stricker, Müller and Gross 2014): SS-TT/SS-TT/Image<ns>.png, with SS-TT/SS-TT.json."""

    def data_set(self) -> str:
        return "PURE"

    def frames(self, settings: VideoSettings) -> Generator[Frame]:
        return decode_images(self.parts, self._seconds([_stamp(part) for part in self.parts]))

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        if self.label_path is None or not self.parts:
            return None
        text = read_text(self.label_path)
        try:
            samples = json.loads(text)["/FullPackage"]
            values = np.array([sample["Value"]["waveform"] for sample in samples], float)
            times = self._seconds([sample["Timestamp"] for sample in samples])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            cause = "has no readable `/FullPackage` of timestamps and waveform values"
            raise InputError(self.label_path, cause, "Copy the file again") from error
        times = rising_times(times, self.label_path)
        return Pulse(self.label_path, values, times, on_video_clock=True)

    def conditions(self) -> dict[str, str]:
        return {"motion": PURE_MOTIONS.get(self.path.name[-2:], "unknown")}

    def _seconds(self, nanoseconds: list[int]) -> np.ndarray:
        start = _stamp(self.parts[0])
        return np.array([(stamp - start) / 1e9 for stamp in nanoseconds])


def _stamp(image: Path) -> int:
    return int(image.stem.removeprefix("Image"))


def find_pure(folder: Path, files: list[Path]) -> list[Source]:
    """A recording is found at its images, or at its label if the images are missing."""
    if not (name := PURE_NAME.fullmatch(folder.name)):
        return []
    images = sorted((file for file in files if PURE_IMAGE.fullmatch(file.name)), key=natural_order)
    labels = [place / f"{folder.name}.json" for place in (folder, folder.parent)]
    label = next((label for label in labels if label.is_file()), None)
    if not images and (label is None or (folder / folder.name).is_dir()):
        return []
    return [Pure(folder.name, f"pure-{name[1]}", folder, label, tuple(images))]


MMPD_FPS = 30
MMPD_CONDITIONS = {
    "light": "light",
    "motion": "motion",
    "exercise": "exercise",
    "skin_color": "skin_tone",
}
# As the Toolbox counts them. Exercise is a condition of its own; early copies misname walking.
MMPD_MOTIONS = {"Stationary (after exercise)": "Stationary", "Watching Videos": "Walking"}
MAT_DAMAGE = (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error)
MAT_REMEDY = "Copy the file again, in MATLAB's format 7 or earlier"


class Mmpd(Source):
    """MMPD (Tang et al. 2023): subjectN/pN_K.mat, with the video, its pulse and conditions."""

    def data_set(self) -> str:
        return "MMPD"

    def frames(self, settings: VideoSettings) -> Generator[Frame]:
        video = self._load("video")["video"]  # The format cannot be read in parts.
        if video.ndim != 4 or video.shape[-1] != 3 or not np.isfinite(video.sum()):
            raise InputError(self.path, "its `video` is not [T, H, W, 3] numbers", MAT_REMEDY)
        check_video(self.path, len(video) / MMPD_FPS, max(video.shape[1:]))
        white = 255 if video.max(initial=0) > 2 else 1
        for index, picture in enumerate(video):
            yield rgb_frame(index / MMPD_FPS, picture, white)

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        return Pulse(self.path, self._load("GT_ppg")["GT_ppg"].ravel().astype(float))

    def conditions(self) -> dict[str, str]:
        found = self._load(*MMPD_CONDITIONS, required=False)
        values = {
            MMPD_CONDITIONS[key]: str(value).strip().removesuffix(".0")
            for key in found
            for value in found[key].ravel()[:1]
        }
        return {key: MMPD_MOTIONS.get(value, value) for key, value in values.items()}

    def _load(self, *names: str, required: bool = True) -> dict[str, np.ndarray]:
        try:
            for name, shape, kind in whosmat(self.path, chars_as_strings=False):
                if name in names:
                    self._check(name, shape, kind)
            found = loadmat(self.path, variable_names=names)
            return {name: found[name] for name in names if required or name in found}
        except InputError:
            raise
        except MemoryError as error:
            remedy = "Free some memory, or split the recording"
            raise InputError(self.path, "it does not fit in memory", remedy) from error
        except KeyError as error:
            raise InputError(self.path, f"has no variable {error}", MAT_REMEDY) from error
        except (*MAT_DAMAGE, NotImplementedError) as error:
            raise InputError(self.path, f"cannot be read ({error})", MAT_REMEDY) from error

    def _check(self, name: str, shape: tuple[int, ...], kind: str) -> None:
        """By its header. That of a cell or a struct would not tell what it unpacks to."""
        if kind in ("cell", "struct", "object", "sparse", "function", "opaque", "unknown"):
            raise InputError(self.path, f"its `{name}` is a {kind}", "Save it as a plain array")
        item = np.dtype({"char": "U1", "logical": "bool"}.get(kind, kind)).itemsize
        limit = LARGEST_ARRAY if name == "video" else LARGEST_LABEL
        check_unpacked(self.path, f"`{name}`", prod(shape) * item, limit)


def find_mmpd(folder: Path, files: list[Path]) -> list[Source]:
    matches = ((file, re.fullmatch(r"p(\d+)_\d+\.mat", file.name)) for file in files)
    return [Mmpd(file.stem, f"mmpd-{match[1]}", file) for file, match in matches if match]


class Cohface(Source):
    """COHFACE (Heusch, Anjos and Marcel 2017): <subject>/<0-3>/data.avi, with data.hdf5."""

    def data_set(self) -> str:
        return "COHFACE"

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        assert self.label_path is not None
        try:
            with h5py.File(self.label_path) as file:
                values, times = np.array([self._column(file, n) for n in ("pulse", "time")], float)
        except InputError:
            raise
        except (OSError, KeyError, ValueError) as error:
            cause = "has no readable `pulse` and `time` of one length"
            raise InputError(self.label_path, cause, "Copy the file again") from error
        return Pulse(self.label_path, values, rising_times(times, self.label_path))

    def _column(self, file: h5py.File, name: str) -> np.ndarray:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):
            raise KeyError(name)  # A file must not make us open others.
        column = file[name]
        is_plain = isinstance(column, h5py.Dataset) and column.dtype.kind in "fiu"
        if not is_plain or column.external or column.is_virtual:
            raise KeyError(name)
        size = max(column.size or 0, prod(column.chunks or ()))
        check_unpacked(Path(file.filename), f"`{name}`", 8 * size, LARGEST_LABEL)
        return np.ravel(column)

    def conditions(self) -> dict[str, str]:
        with h5py.File(self.label_path) as file:
            lights = np.ravel(file.attrs.get("illumination", []))
        if not lights.size:
            return {}
        return {"light": lights[0].decode() if isinstance(lights[0], bytes) else str(lights[0])}


def find_cohface(folder: Path, files: list[Path]) -> list[Source]:
    if (label := file_named("data.hdf5", files)) is None:
        return []
    videos = [video for video in videos_in(files) if video.stem == "data"]
    subject, video = folder.parent.name, (*videos, folder / "data.avi")[0]
    return [Cohface(f"{subject}-{folder.name}", f"cohface-{subject}", video, label)]
