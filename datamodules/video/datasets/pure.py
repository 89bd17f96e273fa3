"""PURE (Stricker, Müller and Gross 2014): SS-TT/SS-TT/Image<ns>.png, with SS-TT/SS-TT.json."""

import json
import re
from collections.abc import Generator
from pathlib import Path

import numpy as np

from attriscope.datamodules.encoding import read_text
from attriscope.datamodules.pulse.labels import Pulse, rising_times
from attriscope.datamodules.video.frames import Frame
from attriscope.datamodules.video.images import decode_images, natural_order
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

NAME = re.compile(r"(\d\d)-(\d\d)")
IMAGE = re.compile(r"Image(\d+)\.png")
MOTIONS = {
    "01": "steady",
    "02": "talking",
    "03": "slow translation",
    "04": "fast translation",
    "05": "small rotation",
    "06": "medium rotation",
}


class Pure(Source):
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
        return {"motion": MOTIONS.get(self.path.name[-2:], "unknown")}

    def _seconds(self, nanoseconds: list[int]) -> np.ndarray:
        start = _stamp(self.parts[0])
        return np.array([(stamp - start) / 1e9 for stamp in nanoseconds])


def _stamp(image: Path) -> int:
    return int(image.stem.removeprefix("Image"))


def find(folder: Path, files: list[Path]) -> list[Source]:
    """A recording is found at its images, or at its label if the images are missing."""
    if not (name := NAME.fullmatch(folder.name)):
        return []
    images = sorted((file for file in files if IMAGE.fullmatch(file.name)), key=natural_order)
    labels = [place / f"{folder.name}.json" for place in (folder, folder.parent)]
    label = next((label for label in labels if label.is_file()), None)
    if not images and (label is None or (folder / folder.name).is_dir()):
        return []
    return [Pure(folder.name, f"pure-{name[1]}", folder, label, tuple(images))]
