"""Cues: a picture's change, split into motion, brightness and colour."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.xai.video.timing import slope

CUES = ("colour", "brightness", "motion")
PATCHES_A_SIDE = 6  # 12 pixels of 72.
FRAMES_AT_ONCE = 8  # So that the work stays in the cache.


def cue_changes(picture: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """A few frames at a time, ẋ as the sum of its cues: `[3 cues, frames, 3, H, W]`.

    In each frame and patch, ẋ is fitted on the picture itself (brightness) and its two spatial
    gradients (motion). The rest is colour.
    """
    changes = slope(picture)
    for start in range(0, len(picture), FRAMES_AT_ONCE):
        frames = slice(start, start + FRAMES_AT_ONCE)
        shown, change = picture[frames], changes[frames]
        causes = _patches(torch.stack([shown, *torch.gradient(shown, dim=(2, 3))], 1))
        amounts = least_squares(causes, _patches(change[:, None])[..., 0, :])
        brightness, down, across = (amounts[..., None] * causes).unbind(-2)
        brightness, motion = (_whole(one, shown) for one in (brightness, down + across))
        yield frames, torch.stack([change - brightness - motion, brightness, motion])


def cue_shifts(picture: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """For each cue, the picture with only that cue a frame ahead, and a frame behind."""
    for change in torch.cat([parts for _, parts in cue_changes(picture)], 1):
        yield (picture + change).clamp(0, 255), (picture - change).clamp(0, 255)


def least_squares(causes: Tensor, effect: Tensor) -> Tensor:
    """The amounts `[..., k]` of causes `[..., k, n]`. One that is blank gets 0."""
    normal = (causes @ causes.mT).double()
    ridge = torch.diag_embed(1e-5 * normal.diagonal(0, -2, -1) + 1e-6)
    return torch.linalg.solve(normal + ridge, (causes @ effect[..., None]).double())[..., 0].float()


def _patch_size(values: Tensor) -> tuple[int, int]:
    rows, columns = (-(-side // PATCHES_A_SIDE) for side in values.shape[-2:])
    return rows, columns


def _patches(values: Tensor) -> Tensor:
    """`[frames, k, 3, H, W]` as `[frames, 6, 6, k, n]`, padded with zeros."""
    (rows, columns), count = _patch_size(values), PATCHES_A_SIDE
    missing = (0, count * columns - values.shape[-1], 0, count * rows - values.shape[-2])
    split = F.pad(values, missing).view(*values.shape[:3], count, rows, count, columns)
    return split.permute(0, 3, 5, 1, 2, 4, 6).flatten(4)


def _whole(patches: Tensor, like: Tensor) -> Tensor:
    split = patches.unflatten(-1, (3, *_patch_size(like))).permute(0, 3, 1, 4, 2, 5)
    return split.flatten(4).flatten(2, 3)[..., : like.shape[-2], : like.shape[-1]]
