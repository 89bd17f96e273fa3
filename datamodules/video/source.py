"""One recording on disk. A data set subclasses this where its frames or labels differ."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from attriscope.datamodules.pulse.labels import Pulse, read_label
from attriscope.datamodules.video.cache import cached_crops, fingerprint
from attriscope.datamodules.video.crops import Crops
from attriscope.datamodules.video.decoding import decode_video
from attriscope.datamodules.video.frames import Frame
from attriscope.datamodules.video.suffixes import VIDEO_SUFFIXES
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings


@dataclass(frozen=True)
class Source:
    name: str
    group: str  # The subject, named so that no other data set has the same.
    path: Path  # The video file, or the folder of images.
    label_path: Path | None = None
    parts: tuple[Path, ...] = ()  # Its files, if the frames are in several.

    always_resampled: ClassVar[bool] = True

    def frames(self, settings: VideoSettings) -> Generator[Frame]:
        return decode_video(self.path)

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        if self.label_path is None:
            return None
        return read_label(self.label_path, settings.label_column, settings.label_rate)

    def conditions(self) -> dict[str, str]:
        return {}

    def known_as(self) -> str:
        """What a checkpoint remembers of having been trained on it."""
        return self.group

    def identity(self, settings: VideoSettings) -> str:
        """Changes whenever the frames do."""
        if not self.parts:
            return fingerprint(self.path)
        files = ((part.name, part.stat().st_size, part.stat().st_mtime_ns) for part in self.parts)
        return f"{fingerprint(self.parts[0])}{list(files)}"

    def crops(self, settings: VideoSettings) -> Crops:
        if not self.parts and not self.path.is_file():
            raise InputError(self.path, "the video is missing", "Copy the recording again")
        identity = self.identity(settings)
        return cached_crops(self.path, identity, lambda: self.frames(settings), settings)

    def own_settings(self, settings: VideoSettings) -> VideoSettings:
        """A model trained without resampling must still read a 50 fps video at its true rate."""
        return replace(settings, resample=settings.resample or self.always_resampled)


def videos_in(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]


def file_named(name: str, files: list[Path]) -> Path | None:
    return next((file for file in files if file.name.lower() == name.lower()), None)
