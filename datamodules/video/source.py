"""One recording on disk, and a user's own. A data set subclasses it where it differs."""

import hashlib
import re
from collections.abc import Container, Generator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

from attriscope.datamodules.pulse.labels import LABEL_SUFFIXES, Pulse, read_label
from attriscope.datamodules.video.crops import Crops, cached_crops
from attriscope.datamodules.video.decoding import decode_video
from attriscope.datamodules.video.frames import Frame
from attriscope.datamodules.video.images import (
    LAST_NUMBER,
    decode_images,
    frame_places,
    image_sequences,
)
from attriscope.datamodules.video.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from attriscope.errors import InputError
from attriscope.files import content_digest, file_digest
from attriscope.settings.video_data import VideoSettings

PICTURES = VIDEO_SUFFIXES | IMAGE_SUFFIXES
NUMBERED_PERSON = re.compile(r"(sub|subj|subject|participant|person|patient)[ _-]?\d+", re.I)


@dataclass(frozen=True)
class Source:
    name: str
    group: str  # The subject, named so that no other data set has the same.
    path: Path  # The video file, or the folder of images.
    label_path: Path | None = None
    parts: tuple[Path, ...] = ()  # Its files, if the frames are in several.
    notes: tuple[str, ...] = ()  # On what lies beside it.
    subject_is_guessed: bool = False  # From folders and names, which may mean something else.
    layout_group: str = ""  # The group that it had before --video.metadata gave it another.
    stated_conditions: dict[str, str] = field(default_factory=dict, hash=False)  # By that table.

    always_resampled: ClassVar[bool] = True

    def frames(self, settings: VideoSettings) -> Generator[Frame]:
        return decode_video(self.path, settings.image_fps)

    def pulse(self, settings: VideoSettings) -> Pulse | None:
        if self.label_path is None:
            return None
        return read_label(self.label_path, settings.label_column, settings.label_rate)

    def conditions(self) -> dict[str, str]:
        return {}

    def known_as(self) -> str:
        """What a checkpoint remembers of having been trained on it."""
        return self.layout_group or self.group

    def is_among(self, trained_on: Container[str]) -> bool:
        return self.known_as() in trained_on or all_of(self.data_set()) in trained_on

    def data_set(self) -> str:
        """The public data set that it belongs to, as rPPG-Toolbox spells it."""
        return ""

    def of_subject(self, subject: str) -> Self:
        return replace(self, group=subject, layout_group=self.group, subject_is_guessed=False)

    def format_1_group(self) -> str:
        """The subject's name in runs and checkpoints of format 1."""
        return self.group

    def files(self) -> list[Path]:
        """All that its frames and its label are read from."""
        return [*(self.parts or [self.path]), *filter(None, [self.label_path])]

    def content(self) -> str:
        """Changes whenever the frames do."""
        return content_digest(self.parts) if self.parts else file_digest(self.path)

    def crops(self, settings: VideoSettings) -> Crops:
        if not self.parts and not self.path.is_file():
            raise InputError(self.path, "the video is missing", "Copy the recording again")
        return cached_crops(self.path, self.content(), lambda: self.frames(settings), settings)

    def own_settings(self, settings: VideoSettings) -> VideoSettings:
        """A model trained without resampling must still read a 50 fps video at its true rate."""
        return replace(settings, resample=settings.resample or self.always_resampled)


def all_of(data_set: str) -> str:
    """Among what a model was trained on, this stands for every recording of a data set."""
    return f"all of {data_set}"


def videos_in(files: list[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]


def file_named(name: str, files: list[Path]) -> Path | None:
    return next((file for file in files if file.name.lower() == name.lower()), None)


class OwnVideo(Source):
    """Its name and subject depend on its place in the tree: see `place`."""

    def known_as(self) -> str:
        """Its content: its subject's name may be another's, or change with the folder given."""
        return f"video-{content_digest(self.parts or [self.path], named=False)}"

    def is_among(self, trained_on: Container[str]) -> bool:
        in_format_1 = f"video-{_mark(self.parts[0] if self.parts else self.path)}"
        return in_format_1 in trained_on or super().is_among(trained_on)


class OwnImages(OwnVideo):
    def frames(self, settings: VideoSettings) -> Generator[Frame]:
        assert settings.image_fps is not None
        return decode_images(self.parts, frame_places(self.parts) / settings.image_fps)

    def crops(self, settings: VideoSettings) -> Crops:
        if settings.image_fps is None:
            cause = "its images have no timestamps, and the heart rate depends on their rate"
            raise InputError(self.path, cause, "Give the camera's frame rate: --video.image_fps")
        crops = super().crops(settings)
        if missing := int(frame_places(self.parts)[-1]) + 1 - len(self.parts):
            crops.notes.append(f"By their numbers, {missing} images are missing and bridged.")
        return crops


def find_own(folder: Path, files: list[Path]) -> list[Source]:
    labels = _labels(files)
    others = {file.stem.lower(): file for file in files if file.suffix.lower() not in PICTURES}
    videos = [
        own_video(video, labels.get(video.stem.lower()), others.get(video.stem.lower()))
        for video in videos_in(files)
    ]
    sequences = image_sequences(files)
    if len(sequences) == 1 and not videos:  # The folder is the recording.
        beside = [folder.parent / f"{folder.name}{suffix}" for suffix in LABEL_SUFFIXES]
        label = labels.get(folder.name.lower()) or next(filter(Path.is_file, beside), None)
        return [_own_images(folder, sequences[0], label)]
    names = [LAST_NUMBER.sub("", images[0].stem).strip(" _-.") or "images" for images in sequences]
    return videos + [
        _own_images(folder / name, images, labels.get(name.lower()))
        for name, images in zip(names, sequences, strict=True)
    ]


def _own_images(path: Path, images: list[Path], label: Path | None) -> Source:
    group = f"{path.name}-{_mark(images[0])[:6]}"
    return OwnImages(path.name, group, path, label, tuple(images), subject_is_guessed=True)


def own_video(video: Path, label: Path | None = None, namesake: Path | None = None) -> Source:
    notes: tuple[str, ...] = ()
    if namesake and not label:
        notes = (f"{namesake.name} was not read: if it is the label, save it as .csv or .xlsx.",)
    group = f"{video.stem}-{_mark(video)[:6]}"
    return OwnVideo(video.stem, group, video, label, notes=notes, subject_is_guessed=True)


def place(sources: list[Source], root: Path) -> list[Source]:
    """Where own recordings lie in several folders under `root`, each folder is one subject.

    That is a guess, unless the name says so, as `subject3` does.
    """
    folders = {source.path.parent for source in sources if isinstance(source, OwnVideo)}

    def placed(source: Source) -> Source:
        if not isinstance(source, OwnVideo):
            return source
        subject = source.name
        if len(folders) > 1 and source.path.parent != root:
            subject = "-".join(source.path.parent.relative_to(root).parts)
            source = replace(source, name=f"{subject}-{source.name}", group=f"own-{subject}")
        return replace(source, subject_is_guessed=not NUMBERED_PERSON.fullmatch(subject))

    return [placed(source) for source in sources]


def _labels(files: list[Path]) -> dict[str, Path]:
    """By stem. A .csv wins over a .txt, which may be only notes."""
    return {
        file.name.lower().removesuffix(suffix): file
        for suffix in reversed(LABEL_SUFFIXES)
        for file in files
        if file.name.lower().endswith(suffix)
    }


def _mark(file: Path) -> str:
    """Of the beginning, since many videos are called video1.mp4. Splits are drawn by it."""
    digest = hashlib.sha256()
    with suppress(OSError), file.open("rb") as stream:  # Opening it for real gives the reason.
        digest.update(stream.read(1 << 18))
    return digest.hexdigest()[:16]
