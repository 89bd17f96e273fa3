"""COHFACE (Heusch, Anjos and Marcel 2017): <subject>/<0-3>/data.avi, with data.hdf5."""

from pathlib import Path

import h5py
import numpy as np

from attriscope.datamodules.pulse.labels import Pulse, rising_times
from attriscope.datamodules.video.source import Source, file_named, videos_in
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings


class Cohface(Source):
    def pulse(self, settings: VideoSettings) -> Pulse | None:
        assert self.label_path is not None
        try:
            with h5py.File(self.label_path) as file:
                values, times = np.array([np.ravel(file[key]) for key in ("pulse", "time")], float)
        except (OSError, KeyError, ValueError) as error:
            cause = "has no readable `pulse` and `time` of one length"
            raise InputError(self.label_path, cause, "Copy the file again") from error
        return Pulse(self.label_path, values, rising_times(times, self.label_path))

    def conditions(self) -> dict[str, str]:
        with h5py.File(self.label_path) as file:
            lights = np.ravel(file.attrs.get("illumination", []))
        if not lights.size:
            return {}
        return {"light": lights[0].decode() if isinstance(lights[0], bytes) else str(lights[0])}


def find(folder: Path, files: list[Path]) -> list[Source]:
    if (label := file_named("data.hdf5", files)) is None:
        return []
    videos = [video for video in videos_in(files) if video.stem == "data"]
    subject, video = folder.parent.name, (*videos, folder / "data.avi")[0]
    return [Cohface(f"{subject}-{folder.name}", f"cohface-{subject}", video, label)]
