"""Rendered recordings as a set of clips, each made when it is asked for."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from attriscope.datamodules.render.faces import Face, Part, faces_of, load_portrait
from attriscope.datamodules.render.scene import KINDS, Scene, plant
from attriscope.datamodules.video.clips import (
    Clip,
    ClipSet,
    Recording,
    clip_id,
    picture_fields,
    relative_differences,
)
from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.settings.rendering import STRONGEST_PULSE, RenderSettings
from attriscope.settings.video_data import VideoSettings

CLIPS_TO_TEST = 2  # In a recording.


class RenderedClips(ClipSet):
    def __init__(
        self,
        recordings: list[Recording],
        faces: list[Face],
        settings: RenderSettings,
        video: VideoSettings,
        seed: int,
    ) -> None:
        super().__init__(recordings)
        self.faces = {face.name: face for face in faces}
        self.settings, self.video, self.seed = settings, video, seed

    def load(self, recording: Recording, position: int) -> Clip:
        return self._render(recording, position, self.settings, take=0)

    def in_epoch(self, index: int, epoch: int) -> Clip:
        boost = 1 + (self.settings.head_start - 1) * 0.5**epoch
        strength = [min(boost * one, STRONGEST_PULSE) for one in self.settings.pulse_strength]
        settings = replace(self.settings, pulse_strength=strength)
        return self._render(*self.entries[index], settings, take=epoch)

    def _render(
        self, recording: Recording, position: int, settings: RenderSettings, take: int
    ) -> Clip:
        rng = np.random.default_rng([self.seed, take, *recording.name.encode()])
        kind = recording.conditions.get("planted")
        planting = plant(kind, self.video.frames, rng) if kind else None
        portrait = load_portrait(self.faces[recording.group])
        scene = Scene(portrait, recording.clips, settings, self.video, rng, planting)
        frames, label, face = scene.film(position)
        name = clip_id(recording.name, position)
        made_of = asdict(settings), self.seed, self.video.fps, self.video.frames, recording.group
        return Clip(
            id=name,
            identity=f"{digest(*made_of)}:{name}",
            recording=recording.name,
            group=recording.group,
            position=position,
            **self._pictures(frames),
            label=torch.from_numpy((label - label.mean()) / label.std()).float(),
            face=torch.from_numpy(face),
            planted_area=torch.from_numpy(scene.pulsing_area()) if planting else torch.empty(0),
            planted_time=torch.from_numpy(planting.time) if planting else torch.empty(0),
        )

    def _pictures(self, frames: np.ndarray) -> dict[str, Any]:
        """A scene barely changes, so one clip's figures stand for its recording's."""
        kind = self.video.normalise
        fields = picture_fields(frames, kind, float(frames.mean()), float(frames.std()))
        if kind == "none":
            fields["difference_deviation"] = float(relative_differences(frames).std())
        return fields


def rendered_clips(
    settings: RenderSettings, video: VideoSettings, part: Part, seed: int, faces: Path | None
) -> ClipSet:
    """One part of the rendered data, from a folder of photographs or else the built-in faces."""
    if part == "test":
        part = settings.test_faces
    if part == "train" and settings.train_frames:
        video = replace(video, frames=settings.train_frames)
    count = settings.train_clips if part == "train" else settings.recordings
    usable, skipped = _usable_faces(faces_of(part, faces), count)
    recordings = []
    for number in range(count):
        rounds, turn = divmod(number, len(usable))
        # Each face meets every kind in turn, and so does each run of recordings.
        conditions = {"planted": KINDS[(rounds + turn) % len(KINDS)]} if settings.planted else {}
        recordings.append(
            Recording(
                name=f"{'planted' if settings.planted else 'rendered'}-{part}-{number:04d}",
                group=usable[turn].name,
                status="done",
                clips=1 if part == "train" or settings.planted else CLIPS_TO_TEST,
                fps=video.fps,
                labelled=True,
                conditions=conditions,
            )
        )
    return RenderedClips(recordings + skipped, usable, settings, video, seed)


def _usable_faces(faces: list[Face], wanted: int) -> tuple[list[Face], list[Recording]]:
    """Up to `wanted` faces, and a skipped recording for each photograph that failed on the way."""
    usable: list[Face] = []
    skipped, errors = [], []
    for face in faces:
        if len(usable) == wanted:
            break
        try:
            if isinstance(face.source, Path):
                load_portrait(face)
            usable.append(face)
        except InputError as error:
            errors.append(error)
            skipped.append(Recording(face.name, face.name, "skipped", note=error.reason))
    if not usable:
        raise errors[0]
    return usable, skipped
