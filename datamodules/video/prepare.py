"""From a path to clips. Every recording found ends up done, or skipped with its reason."""

from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.progress import track

from attriscope.datamodules.video.cache import CacheError
from attriscope.datamodules.video.clips import Clip, ClipSet, Recording
from attriscope.datamodules.video.footage import Footage
from attriscope.datamodules.video.layouts import find_sources
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

MOST_REASONS = 10  # In one message.


class VideoClips(ClipSet):
    def __init__(self, recordings: list[Recording], footage: dict[str, Footage]) -> None:
        super().__init__(recordings)
        self.footage = footage

    def load(self, recording: Recording, position: int) -> Clip:
        return self.footage[recording.name].clip(position)

    def of(self, subjects: set[str]) -> "VideoClips":
        return VideoClips([one for one in self.recordings if one.group in subjects], self.footage)


def open_clips(
    path: str | Path, settings: VideoSettings, keep: Callable[[str], bool] | None = None
) -> VideoClips:
    """The clips of the subjects that `keep` accepts. Raises if it accepts only unusable ones."""
    sources = [source for source in find_sources(path) if keep is None or keep(source.group)]
    recordings, footage, errors = [], {}, []
    console = Console(stderr=True)
    quiet = not console.is_terminal
    for source in track(sources, "Reading videos", console=console, transient=True, disable=quiet):
        try:
            footage[source.name] = _open(source, settings)
            recordings.append(footage[source.name].recording)
        except CacheError:
            raise
        except InputError as error:
            errors.append(error)
            note = f"{Path(error.source).name}: {error.reason}"
            recordings.append(Recording(source.name, source.group, "skipped", note=note))
    if len(errors) == len(sources) == 1:
        raise errors[0]
    if errors and not footage:
        reasons = " ".join(str(error) for error in errors[:MOST_REASONS])
        raise InputError(path, f"none of its {len(errors)} recordings can be used", reasons)
    return VideoClips(recordings, footage)


def _open(source: Source, settings: VideoSettings) -> Footage:
    try:
        return Footage(source, settings)
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
        raise InputError(error.filename or source.path, cause, "Check its permissions") from error
