"""Preprocessing that needs a whole recording, done for one clip `[T, 3, H, W]` in 0..255.

A clip is scaled by its own statistics and then by how these stand to the recording's. That gives
the recording's scaling exactly, and lets a changed clip stand for a recording changed throughout.
"""

from math import isfinite
from typing import NamedTuple, Self

import torch
from torch import Tensor

from attriscope.datamodules.video.clips import SMALLEST_DEVIATION, Clip


class Standing(NamedTuple):
    """A clip against its recording. By default it is the whole recording."""

    offset: float = 0.0  # Of its mean, in the recording's deviations.
    contrast: float = 1.0  # Its deviation over the recording's.
    change: float = 1.0  # Likewise for its frames' relative differences.

    @classmethod
    def of(cls, clip: Clip) -> Self:
        picture, found = clip.picture, {}
        if isfinite(clip.deviation):
            deviation = max(float(clip.deviation), SMALLEST_DEVIATION)
            found["offset"] = (float(picture.mean()) - float(clip.mean)) / deviation
            found["contrast"] = float(_deviation(picture)) / deviation
        if isfinite(clip.difference_deviation):
            deviation = max(float(clip.difference_deviation), SMALLEST_DEVIATION)
            found["change"] = float(_deviation(_relative_differences(picture))) / deviation
        return cls(**found)


def standardized(picture: Tensor, standing: Standing) -> Tensor:
    """One mean and one deviation for every frame and channel."""
    return (picture - picture.mean()) * (standing.contrast / _deviation(picture)) + standing.offset


def diff_normalized(picture: Tensor, standing: Standing) -> Tensor:
    """Each frame's change to the next over their sum, of deviation 1. The last frame has none."""
    differences = _relative_differences(picture)
    scaled = differences * (standing.change / _deviation(differences))
    return torch.cat([scaled, torch.zeros_like(picture[:1])])


def _relative_differences(picture: Tensor) -> Tensor:
    return (picture[1:] - picture[:-1]) / (picture[1:] + picture[:-1] + 1e-7)


def _deviation(values: Tensor) -> Tensor:
    return (values - values.mean()).square().mean().clamp_min(SMALLEST_DEVIATION**2).sqrt()
