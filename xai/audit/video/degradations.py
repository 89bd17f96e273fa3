"""What a poor camera or a poor line does to a raw clip `[T, 3, H, W]`."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.xai.audit.video.clips import unit_noise

NOISE = 1 / 64  # Grey levels for each pixel of the crop's side: a finer crop averages less.
KEY_FRAMES = 250  # x264's own default.


def colourless(clip: Tensor, percent: float) -> Tensor:
    """Each pixel loses this much of its changes of hue, and keeps those of brightness."""
    usual = clip.mean(0)
    hueless = usual * (clip.sum(1, keepdim=True) / usual.sum(0).clamp_min(1e-3))
    return clip.lerp(hueless.clamp(0, 255), percent / 100)


def dark(clip: Tensor, stops: float, seed: int) -> Tensor:
    """Each stop halves the light. The sensor's noise stays."""
    noise = unit_noise(clip.shape).roll(seed % clip.numel()).to(clip)  # Drawing it is slow.
    return (clip / 2**stops + NOISE * clip.shape[-1] * noise).clamp(0, 255)


def compressed(clip: Tensor, crf: float, fps: float) -> Tensor:
    """At one CRF, a small crop loses far more than it would within its whole frame."""
    from attriscope.datamodules.render.camera import compress

    rows, columns = clip.shape[-2:]
    side = max(rows, columns) + max(rows, columns) % 2
    square = F.pad(clip, (0, side - columns, 0, side - rows), "replicate")
    frames = square.round().clamp(0, 255).byte().movedim(1, -1).contiguous().cpu().numpy()
    decoded = torch.from_numpy(np.stack(list(compress(frames, side, fps, crf, KEY_FRAMES))))
    return decoded.movedim(-1, 1)[..., :rows, :columns].clamp(0, 255).contiguous().to(clip)


def dropped(clip: Tensor, percent: float, seed: int) -> Tensor:
    """The frame before stands in for each that is dropped."""
    chance = torch.rand(len(clip), generator=torch.Generator().manual_seed(seed))
    shown = (torch.arange(len(chance)) * (chance >= percent / 100)).cummax(0).values
    return clip[shown.to(clip.device)]
