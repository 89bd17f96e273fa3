"""A user's own videos and image folders, each with an optional label of the same name."""

import hashlib
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from attriscope.datamodules.video.crops import Crops
from attriscope.datamodules.video.frames import Frame
from attriscope.datamodules.video.images import (
    LAST_NUMBER,
    decode_images,
    frame_places,
    image_sequences,
)
from attriscope.datamodules.video.source import Source, videos_in
from attriscope.settings.video_data import VideoSettings

LABEL_SUFFIXES = (".csv", ".tsv", ".txt")


class OwnVideo(Source):
    """Its name and subject depend on its place in the tree: see `place`."""

    def known_as(self) -> str:
        """Its content: its subject's name may be another's, or change with the folder given."""
        return f"video-{_mark(self.parts[0] if self.parts else self.path)}"


class OwnImages(OwnVideo):
    def frames(self, settings: VideoSettings) -> Generator[Frame]:
        fps = settings.image_fps or settings.fps
        return decode_images(self.parts, frame_places(self.parts) / fps)

    def identity(self, settings: VideoSettings) -> str:
        return f"{super().identity(settings)}{settings.image_fps}"

    def crops(self, settings: VideoSettings) -> Crops:
        crops = super().crops(settings)
        if settings.image_fps is None:
            crops.notes.append(
                f"Images have no timestamps; {settings.fps:g} fps was assumed. "
                "If that is wrong, so is the heart rate: set --video.image_fps."
            )
        if missing := int(frame_places(self.parts)[-1]) + 1 - len(self.parts):
            crops.notes.append(f"By their numbers, {missing} images are missing and bridged.")
        return crops


def find(folder: Path, files: list[Path]) -> list[Source]:
    labels = _labels(files)
    videos = [own_video(video, labels.get(video.stem.lower())) for video in videos_in(files)]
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
    return OwnImages(path.name, f"{path.name}-{_mark(images[0])[:6]}", path, label, tuple(images))


def own_video(video: Path, label: Path | None = None) -> Source:
    return OwnVideo(video.stem, f"{video.stem}-{_mark(video)[:6]}", video, label)


def place(sources: list[Source], root: Path) -> list[Source]:
    """Where own recordings lie in several folders under `root`, each folder is one subject."""
    folders = {source.path.parent for source in sources if isinstance(source, OwnVideo)}

    def placed(source: Source) -> Source:
        if not isinstance(source, OwnVideo) or len(folders) < 2 or source.path.parent == root:
            return source
        subject = "-".join(source.path.parent.relative_to(root).parts)
        return replace(source, name=f"{subject}-{source.name}", group=f"own-{subject}")

    return [placed(source) for source in sources]


def _labels(files: list[Path]) -> dict[str, Path]:
    """By stem. A .csv wins over a .txt, which may be only notes."""
    return {
        file.stem.lower(): file
        for suffix in reversed(LABEL_SUFFIXES)
        for file in files
        if file.suffix.lower() == suffix
    }


def _mark(file: Path) -> str:
    """Of the content, since many videos are called video1.mp4."""
    digest = hashlib.sha256()
    with suppress(OSError), file.open("rb") as stream:  # Opening it for real gives the reason.
        digest.update(stream.read(1 << 18))
    return digest.hexdigest()[:16]
