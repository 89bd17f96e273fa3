"""From a path to clips. Every recording found ends up done, or skipped with its reason."""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from itertools import islice
from math import nan
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from attriscope.datamodules.cache import CacheError
from attriscope.datamodules.pulse.alignment import Aligned, align, true_frame_times
from attriscope.datamodules.pulse.heart_rate import has_signal
from attriscope.datamodules.pulse.resampling import mean_rate, resampling_weights
from attriscope.datamodules.video.clips import (
    Clip,
    ClipSet,
    Recording,
    clip_id,
    picture_fields,
    relative_differences,
)
from attriscope.datamodules.video.crops import CachedCrops
from attriscope.datamodules.video.frames import Box
from attriscope.datamodules.video.layouts import find_sources
from attriscope.datamodules.video.pixels import with_white
from attriscope.datamodules.video.recompressing import recompressed_crops
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError
from attriscope.settings.video_data import VideoSettings

LONGEST_PAUSE = 0.5  # Seconds between two frames that are bridged. More could hide a beat.
LATEST_RECOMPRESSED = 4000  # Frames into a video, all of which must be decoded to get there.
LOST_SECONDS = 0.5  # A hand that passes the face takes less.
LOST_SHARE = 0.25  # Of a short clip's frames.


class Footage:
    def __init__(self, source: Source, settings: VideoSettings) -> None:
        self.settings = settings = source.own_settings(settings)
        self.source = source
        pulse = source.pulse(settings)  # First, since a bad label is found sooner than a bad video.
        self.crops = source.crops(settings)
        self.content = source.content()
        frame_times, notes = self.crops.times, [*source.notes, *self.crops.notes]
        if pulse is not None and settings.resample:
            frame_times, corrections = true_frame_times(pulse, frame_times)
            notes += corrections
        self.crop_times = frame_times[self.crops.first :]
        self.times = times = self._model_times()
        clips, tail = divmod(len(times), settings.frames)
        self._check(source, times)
        clip_times = times[: len(times) - tail].reshape(clips, settings.frames)

        # Each of the model's frames lies at or just after this crop.
        indices = np.searchsorted(self.crop_times, clip_times + 1e-6).clip(min=1) - 1
        self.first_crops = indices[:, 0]
        bearable = min(LOST_SECONDS * settings.fps, LOST_SHARE * settings.frames)
        self.lost = self.crops.lost[indices].sum(axis=1) > bearable
        notes += self._lost_notes(source, clip_times)
        if settings.resample:
            paused = (np.diff(self.crop_times, append=0) > LONGEST_PAUSE)[indices]
            notes += self._leave_out_pauses(source, paused.sum(axis=1) > bearable)
        self.turned = (self.crops.turned[indices].sum(axis=1) > bearable) & ~self.lost
        if self.turned.any():
            notes.append(f"The head turns away in {self.turned.sum()} of {clips} clips.")
        notes += self._timing_notes(tail)
        self.labels = np.full(clip_times.shape, np.nan, np.float32)
        self.true_rates = np.full(clips, np.nan)
        if pulse is not None:
            notes += self._take_label(align(pulse, frame_times, clip_times.ravel()))
        labelled = int(np.isfinite(self.labels[:, 0]).sum())
        if 0 < labelled < clips:
            notes.append(f"Only {labelled} of {clips} clips have a usable label.")
        if self.crops.still:
            notes.insert(0, "The picture never changes: a still photograph has no pulse.")
        self.recording = Recording(
            source.name,
            source.group,
            "done",
            clips,
            fps=round(frame_rate(frame_times), 3),
            labelled=labelled > 0,
            note=" ".join(notes),
            conditions=source.conditions() | source.stated_conditions,
            still=self.crops.still,
            lost_clips=int(self.lost.sum()),
            face_size=self.crops.face_size,
            turned_clips=int(self.turned.sum()),
        )

    def clip(self, position: int) -> Clip:
        frames = self._frames(position * self.settings.frames, self.settings.frames)
        start, end = self.times[position * self.settings.frames :][[0, len(frames) - 1]]
        figures = (self.settings.normalise, self.crops.mean, self.crops.deviation)
        return Clip(
            id=clip_id(self.recording.name, position),
            recording=self.recording.name,
            group=self.recording.group,
            position=position,
            label=torch.tensor(self.labels[position]),
            face=torch.from_numpy(self.crops.face(self.first_crops[position])),
            still=self.crops.still,
            next_picture=self._next_picture(position),
            true_rate=float(self.true_rates[position]),
            identity=f"{self.content}:{start:.2f}-{end:.2f}",
            face_lost=bool(self.lost[position]),
            head_turned=bool(self.turned[position]),
            difference_deviation=self.difference_deviation,
            **picture_fields(frames.transpose(0, 2, 3, 1), *figures),
        )

    @cached_property
    def difference_deviation(self) -> float:
        """It costs a pass over the recording, so only models that prepare their input get it."""
        if self.settings.normalise != "none":
            return nan
        length, sums = self.settings.frames, np.zeros(3)
        for start in range(0, len(self.times) - 1, length):
            changes = relative_differences(self._frames(start, length + 1))
            sums += changes.size, changes.sum(dtype=float), np.square(changes).sum(dtype=float)
        return float(max(sums[2] / sums[0] - (sums[1] / sums[0]) ** 2, 0) ** 0.5)

    def _next_picture(self, position: int) -> torch.Tensor:
        after = (position + 1) * self.settings.frames
        if self.settings.normalise != "none" or after >= len(self.times):
            return torch.empty(0)
        # With the frame before it, so that a faster video is averaged as it is within a clip.
        return torch.tensor(self._frames(after - 1, 2)[1])

    def recompressed(self, position: int, crf: float) -> np.ndarray | None:
        """The clip, cropped from whole frames that went through H.264. None without such frames."""
        crops, length = self.crops, self.settings.frames
        if not isinstance(crops, CachedCrops) or not crops.box:
            return None
        if crops.first + self.first_crops[position] > LATEST_RECOMPRESSED:
            return None
        box, fps = Box(*crops.box), frame_rate(self.crop_times)

        def read(start: int, stop: int) -> np.ndarray:
            with closing(with_white(lambda: self.source.frames(self.settings))) as frames:
                stretch = islice(frames, crops.first + start, crops.first + stop)
                return recompressed_crops(
                    stretch, box, crops.windows(start, stop), crops.size, fps, crf
                )

        return self._frames(position * length, length, read)

    def _frames(
        self, first: int, length: int, read: Callable[[int, int], np.ndarray] | None = None
    ) -> np.ndarray:
        """Up to `length` of the model's frames, as [T, 3, H, W]."""
        times, read = self.times[first : first + length], read or self.crops.read
        if not self.settings.resample:
            return read(first, first + len(times))
        weights = resampling_weights(self.crop_times, times).astype(np.float32)
        start, stop = int(weights.indices.min()), int(weights.indices.max()) + 1
        crops = read(start, stop)
        frames = weights[:, start:stop] @ crops.reshape(len(crops), -1)
        return frames.reshape(len(times), *crops.shape[1:])

    def _model_times(self) -> np.ndarray:
        """When each of the model's frames falls, on the source's clock."""
        times = self.crop_times
        if times[-1] == times[0]:
            return times[:1]
        if not self.settings.resample:
            return times
        seconds = times[-1] - times[0] + 1 / frame_rate(times)
        # Containers round their timestamps, which must not cost a whole clip.
        return times[0] + np.arange(int(seconds * self.settings.fps + 0.1)) / self.settings.fps

    def _check(self, source: Source, times: np.ndarray) -> None:
        frames, fps = self.settings.frames, self.settings.fps
        if len(times) < frames:
            raise InputError(
                source.path,
                f"is too short: it shows a face for {len(times) / fps:.1f} s",
                f"Give at least one clip of {frames / fps:.1f} s ({frames} frames at {fps:g} fps)",
            )
        rate, needed = frame_rate(self.crop_times), 2 * self.settings.band[1] / 60
        if rate < needed:
            cause = f"{rate:.1f} frames a second are too few to show a pulse"
            raise InputError(source.path, cause, f"Record at {needed:g} fps or more")

    def _take_label(self, aligned: Aligned) -> list[str]:
        for position, label in enumerate(aligned.values.reshape(self.labels.shape)):
            if has_signal(label):
                self.labels[position] = (label - label.mean()) / label.std()
        if aligned.rates is not None:
            self.true_rates = aligned.rates.reshape(self.labels.shape).mean(axis=1)
        return aligned.notes

    def _lost_notes(self, source: Source, clip_times: np.ndarray) -> list[str]:
        remedy = "Keep the face in view" if self.settings.track else "Add --video.track true"
        if self.lost.all():
            remedy += ", or fix the crop with --video.box [left,top,width,height]"
            raise InputError(source.path, "the face is lost in every clip", remedy)
        if not self.lost.any():
            return []
        return [
            f"The face is lost in {self.lost.sum()} of {len(self.lost)} clips, which get no rate "
            f"and no scores; the first starts at {clip_times[self.lost][0, 0]:.1f} s. {remedy}."
        ]

    def _leave_out_pauses(self, source: Source, paused: np.ndarray) -> list[str]:
        """Frames that are made up hold no pulse, so a clip with many of them counts as lost."""
        if not paused.any():
            return []
        self.lost |= paused
        pause = f"no frame for as long as {np.diff(self.crop_times).max():.1f} s"
        if self.lost.all():
            cause = f"it has {pause}, which leaves no whole clip"
            raise InputError(source.path, cause, "Give a recording without such pauses")
        return [f"The video has {pause}, so {paused.sum()} of {len(paused)} clips get no rate."]

    def _timing_notes(self, tail: int) -> list[str]:
        notes, rate, fps = [], frame_rate(self.crop_times), self.settings.fps
        if abs(rate / fps - 1) > 1e-3:
            notes.append(
                f"Resampled from {rate:.2f} to {fps:g} fps."
                if self.settings.resample
                else f"Its {rate:.2f} fps were taken as {fps:g}, as in the paper's protocol."
            )
        if tail:
            notes.append(f"The last {tail} frames fill no clip and were left out.")
        return notes


def frame_rate(times: np.ndarray) -> float:
    """Pauses are left out, unless there is little else."""
    steps = np.diff(times)
    filming = steps[steps <= LONGEST_PAUSE]
    if 2 * len(filming) <= len(steps) or not filming.any():
        return mean_rate(times)
    return float(1 / filming.mean())


MOST_REASONS = 10  # In one message.


class VideoClips(ClipSet):
    def __init__(self, recordings: list[Recording], footage: dict[str, Footage]) -> None:
        super().__init__(recordings)
        self.footage = footage

    def load(self, recording: Recording, position: int) -> Clip:
        return self.footage[recording.name].clip(position)

    def recompressed(self, recording: Recording, position: int, crf: float) -> np.ndarray | None:
        return self.footage[recording.name].recompressed(position, crf)

    def shows_face(self, recording: Recording, position: int) -> bool:
        return not self.footage[recording.name].lost[position]

    def of(self, subjects: set[str]) -> "VideoClips":
        return VideoClips([one for one in self.recordings if one.group in subjects], self.footage)


def open_clips(path: str | Path, settings: VideoSettings) -> VideoClips:
    return open_sources(find_sources(path, settings.metadata), path, settings)


def open_sources(sources: list[Source], path: str | Path, settings: VideoSettings) -> VideoClips:
    """The clips of these recordings at `path`. Raises if none of them can be used."""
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
