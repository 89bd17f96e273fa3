"""MMPD (Tang et al. 2023): subjectN/pN_K.mat, holding the video, its pulse and its conditions."""

import re
import zlib
from collections.abc import Generator
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from attriscope.datamodules.pulse.labels import Pulse
from attriscope.datamodules.video.frames import Frame, rgb_frame
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

FPS = 30
CONDITIONS = {
    "light": "light",
    "motion": "motion",
    "exercise": "exercise",
    "skin_color": "skin_tone",
}
DAMAGE = (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error)
REMEDY = "Copy the file again, in MATLAB's format 7 or earlier"


class Mmpd(Source):
    def frames(self, settings: VideoSettings) -> Generator[Frame]:
        video = self._load("video")["video"]  # The format cannot be read in parts.
        if video.ndim != 4 or video.shape[-1] != 3 or not np.isfinite(video.sum()):
            raise InputError(self.path, "its `video` is not [T, H, W, 3] numbers", REMEDY)
        white = 255 if video.max(initial=0) > 2 else 1
        for index, picture in enumerate(video):
            yield rgb_frame(index / FPS, picture, white)

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        return Pulse(self.path, self._load("GT_ppg")["GT_ppg"].ravel().astype(float))

    def conditions(self) -> dict[str, str]:
        found = self._load(*CONDITIONS, required=False)
        return {
            CONDITIONS[key]: str(value).strip().removesuffix(".0")
            for key in found
            for value in found[key].ravel()[:1]
        }

    def _load(self, *names: str, required: bool = True) -> dict[str, np.ndarray]:
        try:
            found = loadmat(self.path, variable_names=names)
            return {name: found[name] for name in names if required or name in found}
        except KeyError as error:
            raise InputError(self.path, f"has no variable {error}", REMEDY) from error
        except (*DAMAGE, NotImplementedError) as error:
            raise InputError(self.path, f"cannot be read ({error})", REMEDY) from error


def find(folder: Path, files: list[Path]) -> list[Source]:
    matches = ((file, re.fullmatch(r"p(\d+)_\d+\.mat", file.name)) for file in files)
    return [Mmpd(file.stem, f"mmpd-{match[1]}", file) for file, match in matches if match]
