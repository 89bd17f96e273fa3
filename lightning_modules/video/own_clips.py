"""Clips that the user made, and not our readers."""

import torch
from torch import Tensor

from attriscope.datamodules.video.clips import Clip
from attriscope.errors import InputError
from attriscope.xai.video.case import standardise
from attriscope.xai.video.models import PulseNetwork

FEWEST_FRAMES, FEWEST_PIXELS = 16, 8
DIMMEST_PICTURE = 16  # No normalised clip reaches this without negative values.


def check_frames(frames: Tensor) -> None:
    shape = tuple(frames.shape)
    if (
        len(shape) != 4
        or shape[1] != 3
        or shape[0] < FEWEST_FRAMES
        or min(shape[2:]) < FEWEST_PIXELS
    ):
        raise InputError(
            "clip",
            f"it has the shape {shape}",
            f"Give [T, 3, H, W], with at least {FEWEST_FRAMES} frames of {FEWEST_PIXELS} pixels",
        )
    if not frames.isfinite().all():
        raise InputError("clip", "it has NaN or infinite values", "Check its normalisation")


def is_picture(frames: Tensor) -> bool:
    """Whether they hold colours in 0..255."""
    return bool(frames.min() >= 0 and DIMMEST_PICTURE < frames.max() <= 255)


def shows_a_scene(frames: Tensor) -> bool:
    """Most of a video stays from frame to frame. Of differences between frames, nothing does."""
    return bool(frames.mean(0).var() >= frames.var(0).mean())


def as_label(label: Tensor, frames: Tensor) -> Tensor:
    if label.shape != frames.shape[:1]:
        cause = f"it has the shape {tuple(label.shape)}"
        raise InputError("label", cause, f"Give ({len(frames)},)")
    return standardise(label.to(frames))


def own_clip(frames: Tensor, model: PulseNetwork, pictures: bool) -> Clip:
    """Without a name or a label. `pictures` go through the model's preprocessing."""
    face = frames[0].movedim(0, -1)
    if not pictures:  # One stretch for all channels keeps what colour is left.
        face = 255 * (face - face.min()) / (face.max() - face.min()).clamp_min(1e-12)
    unknown = frames.new_full((len(frames),), torch.nan)
    clip = Clip("clip", "clip", "", 0, frames, unknown, face.byte())
    if not pictures:
        return clip
    clip = clip._replace(picture=frames)
    return clip._replace(video=model.seeing(clip).prepare(frames[None])[0])
