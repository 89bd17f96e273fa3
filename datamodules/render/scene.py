"""One rendered recording: a face with a pulse, in a room, before a camera."""

from collections.abc import Iterator
from itertools import islice, repeat
from typing import NamedTuple

import cv2
import numpy as np

from attriscope.datamodules.render.actor import Actor, Framing, usual_framing
from attriscope.datamodules.render.camera import Camera, compress
from attriscope.datamodules.render.portrait import Portrait, X, background, dress, ellipse, step
from attriscope.datamodules.render.signals import Timeline, log_uniform
from attriscope.settings.rendering import RenderSettings
from attriscope.settings.video_data import VideoSettings

SMALLEST_SIDE = 128  # Of the camera's picture, which is then shrunk to the model's size.
LEAD_IN = 8  # At most this many frames precede a clip, so that the codec's rhythm starts anywhere.
RATES = (48.0, 147.0)  # Mean bpm, leaving room to vary within 45 to 150.
QUALITY = (14, 21)  # x264's rate factor. Small pictures need a low one to keep as much as webcams.
KINDS = ("forehead", "cheek", "off-centre face", "stretch of time")


class Planting(NamedTuple):
    """Ground truth for explanations: a pulse in only one known part of a clip."""

    framing: Framing
    area: np.ndarray  # A portrait's layer: the part of the skin that has the pulse.
    time: np.ndarray  # [T] in 0..1.
    twin: Framing | None = None  # A copy of the face that has no pulse.


def plant(kind: str, frames: int, rng: np.random.Generator) -> Planting:
    """Choose the part, and frame the face so that this part may fall anywhere in the picture."""
    area, time = np.ones_like(X), np.ones(frames, np.float32)
    if kind == "forehead":
        centre, zoom = (0.0, -0.34), 1.1
        area = ellipse(*centre, 0.36, 0.15, 0.03)
    elif kind == "cheek":
        centre, zoom = (0.24, 0.14), 1.1
        area = ellipse(*centre, 0.17, 0.21, 0.03)
    elif kind == "off-centre face":
        centre, zoom = (0.0, 0.1), 0.55
    else:
        centre, zoom = (0.0, 0.1), 0.7
        length = rng.uniform(0.45, 0.6)
        middle = rng.uniform(length / 2, 1 - length / 2)
        time = step(length / 2 - np.abs(np.linspace(0, 1, frames) - middle), 0.03)

    # The edges are favoured, since a part that stays in view covers the middle more often.
    target = 0.5 + 0.41 * np.sin(rng.uniform(-np.pi / 2, np.pi / 2, 2))
    framing = Framing(zoom=zoom, tilt=rng.normal(0, 0.07), mirrored=rng.random() < 0.5)
    x, y = target - framing.turn() @ centre
    framing = framing._replace(x=x, y=y)
    twin = framing._replace(x=(x + 0.5) % 1) if kind == "off-centre face" else None
    return Planting(framing, area, time, twin)


class Scene:
    def __init__(
        self,
        portrait: Portrait,
        clips: int,
        settings: RenderSettings,
        video: VideoSettings,
        rng: np.random.Generator,
        planting: Planting | None = None,
    ) -> None:
        self.video, self.rng = video, rng
        self.side = side = max(SMALLEST_SIDE, video.size + video.size % 2)
        time = Timeline(LEAD_IN + clips * video.frames, video.fps, rng)
        self.pulse = time.pulse(rng.uniform(*RATES))
        blood = self.pulse.skin * log_uniform(rng, *settings.pulse_strength) / 100
        self.compressed = rng.random() < settings.compressed_share
        self.background = background(side, rng)
        self.camera = Camera(time)

        portrait, framing = dress(portrait, rng), usual_framing(rng)
        self.actors = []
        if planting:
            portrait, framing = (
                portrait._replace(skin=portrait.skin * planting.area),
                planting.framing,
            )
            blood[LEAD_IN:] *= planting.time
            if planting.twin:
                self.actors.append(Actor(portrait, planting.twin, 0 * blood, side, time))
        self.actors.append(Actor(portrait, framing, blood, side, time))

    def pulsing_area(self) -> np.ndarray:
        """[H, W] in 0..1, averaged over the head's motion."""
        return self._shrink(self.actors[-1].mean_skin())

    def film(self, position: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One clip: its frames [T, H, W, 3], contact pulse [T] and first full-size picture."""
        rng = self.rng.spawn(position + 1)[position]
        start = LEAD_IN + position * self.video.frames
        lead_in = int(rng.integers(LEAD_IN))
        frames = range(start - lead_in, start + self.video.frames)
        pictures: Iterator[np.ndarray] = repeat(self.background, len(frames))
        for actor in self.actors:
            pictures = actor.draw(frames, pictures)
        pictures = self.camera.expose(pictures, frames, self.side, rng)
        if self.compressed:
            key_frames, crf = int(rng.integers(80, 400)), rng.uniform(*QUALITY)
            pictures = compress(pictures, self.side, self.video.fps, crf, key_frames)
        kept = list(islice(pictures, lead_in, None))
        crops = np.stack([self._shrink(picture) for picture in kept])
        face = kept[0].clip(0, 255).round().astype(np.uint8)
        return crops, self.pulse.contact[start : frames.stop], face

    def _shrink(self, picture: np.ndarray) -> np.ndarray:
        size = (self.video.size, self.video.size)
        return cv2.resize(np.asarray(picture, np.float32), size, interpolation=cv2.INTER_AREA)
