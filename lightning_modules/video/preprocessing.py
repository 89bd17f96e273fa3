"""Before and after a network, for one clip `[T, 3, H, W]` in 0..255. All is differentiable.

Where a model expects a whole recording's scaling, a clip is scaled by its own statistics and then
by how these stand to the recording's. That gives the same values, and lets a changed clip stand for
a recording that is changed throughout.
"""

from collections.abc import Callable
from functools import lru_cache
from math import isfinite, nan
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from attriscope.datamodules.video.clips import SMALLEST_DEVIATION, Clip, normalised

SMOOTHING, UP_TO_FPS = 100, 35  # rPPG-Toolbox's λ. At higher rates it would cut into the pulse.


class Standing(NamedTuple):
    """A clip against its recording. By default it is the whole recording."""

    offset: float = 0.0  # Of its mean, in the recording's deviations.
    contrast: float = 1.0  # Its deviation over the recording's.
    change: float = 1.0  # Likewise for its frames' relative differences.
    onward: Tensor | None = None  # [1, 3, H, W]: the scaled difference to the next clip.

    @classmethod
    def of(cls, clip: Clip) -> Self:
        picture = clip.picture
        found: dict[str, Any] = {}
        if not picture.numel():
            return cls()
        if isfinite(clip.deviation):
            deviation = max(float(clip.deviation), SMALLEST_DEVIATION)
            found["offset"] = (float(picture.mean()) - float(clip.mean)) / deviation
            found["contrast"] = float(_deviation(picture)) / deviation
        if isfinite(clip.difference_deviation):
            deviation = max(float(clip.difference_deviation), SMALLEST_DEVIATION)
            found["change"] = float(_deviation(_relative_differences(picture))) / deviation
            if clip.next_picture.numel():
                across = torch.stack([picture[-1], clip.next_picture.to(picture.device)])
                found["onward"] = _relative_differences(across) / deviation
        return cls(**found)


def standardized(picture: Tensor, standing: Standing) -> Tensor:
    """One mean and one deviation for every frame and channel."""
    return (picture - picture.mean()) * (standing.contrast / _deviation(picture)) + standing.offset


def diff_normalized(picture: Tensor, standing: Standing) -> Tensor:
    """Each frame's change to the next over their sum, of deviation 1; 0 at a recording's end."""
    differences = _relative_differences(picture)
    scaled = differences * (standing.change / _deviation(differences))
    last = torch.zeros_like(picture[:1]) if standing.onward is None else standing.onward
    return torch.cat([scaled, last.to(picture)])


STEPS: dict[str, Callable[[Tensor, Standing], Tensor]] = {
    "raw": lambda picture, _: picture,
    "unit": lambda picture, _: picture / 255,
    "clip": lambda picture, _: normalised(picture, "clip", nan, nan),
    "standardized": standardized,
    "diff_normalized": diff_normalized,
}


def integrated(derivative: Tensor, fps: float) -> Tensor:
    """The running sum `[T]`, less its trend (Tarvainen, Ranta-aho and Karjalainen 2002)."""
    smoothing = SMOOTHING * max(1, fps / UP_TO_FPS) ** 2
    return (_integration(len(derivative), smoothing).to(derivative.device) * derivative).sum(1)


@lru_cache(maxsize=4)
def _integration(frames: int, smoothing: float) -> Tensor:
    """(I - (I + λ² DᵀD)⁻¹) Σ, with D the second difference and Σ the running sum."""
    identity = torch.eye(frames, dtype=torch.float64)
    second, running = identity.diff(2, dim=0), identity.cumsum(0)
    trend = torch.linalg.solve(identity + smoothing**2 * second.T @ second, running)
    return (running - trend).float()


def _relative_differences(picture: Tensor) -> Tensor:
    return (picture[1:] - picture[:-1]) / (picture[1:] + picture[:-1] + 1e-7)


def _deviation(values: Tensor) -> Tensor:
    return (values - values.mean()).square().mean().clamp_min(SMALLEST_DEVIATION**2).sqrt()
