"""What a poor camera or a poor line does to a raw clip `[T, 3, H, W]`."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.xai.audit.video.clips import unit_noise
from attriscope.xai.video.interference import nod, rhythm

NOISE = 1 / 64  # Grey levels for each pixel of the crop's side: a finer crop averages less.
SWAY_BPM, TREMBLE = 12, 0.235  # The second is in cycles a frame.
CAMERA_SIDE = 256  # About that of a face's crop in a webcam's picture.
KEY_FRAMES = 250  # x264's own default.


def colourless(clip: Tensor, percent: float) -> Tensor:
    """Each pixel loses this much of its changes of hue, and keeps those of brightness."""
    usual = clip.mean(0)
    hueless = usual * (clip.sum(1, keepdim=True) / usual.sum(0).clamp_min(1e-3))
    return clip.lerp(hueless.clamp(0, 255), percent / 100)


def sensor_noise(clip: Tensor, seed: int) -> Tensor:
    noise = unit_noise(clip.shape).roll(seed % clip.numel()).to(clip)  # Drawing it is slow.
    return NOISE * clip.shape[-1] * noise


def dark(clip: Tensor, stops: float, seed: int) -> Tensor:
    """Each stop halves the light. The sensor's noise stays."""
    return (clip / 2**stops + sensor_noise(clip, seed)).clamp(0, 255)


def compressed(clip: Tensor, crf: float, fps: float) -> Tensor:
    """Where the whole frames are not at hand. A crop that stayed small would lose far more."""
    from attriscope.datamodules.render.camera import compress

    rows, columns = clip.shape[-2:]
    large = (F.interpolate(one[None], (CAMERA_SIDE,) * 2, mode="bicubic")[0] for one in clip.cpu())
    frames = (one.round().clamp(0, 255).byte().movedim(0, -1).contiguous().numpy() for one in large)
    decoded = compress(frames, CAMERA_SIDE, fps, crf, KEY_FRAMES)
    small = [cv2.resize(one, (columns, rows), interpolation=cv2.INTER_AREA) for one in decoded]
    return torch.from_numpy(np.stack(small)).movedim(-1, 1).clamp(0, 255).contiguous().to(clip)


def shaken(clip: Tensor, pixels: float, fps: float) -> Tensor:
    """A sway that is slower than any pulse, with a tremble that is faster."""
    wave = rhythm(clip, SWAY_BPM, fps) + 0.2 * rhythm(clip, 60 * TREMBLE * fps, fps)
    return nod(clip, wave, pixels, direction=(0.6, 0.8))


def dropped(clip: Tensor, percent: float, seed: int) -> Tensor:
    """The frame before stands in for each that is dropped."""
    chance = torch.rand(len(clip), generator=torch.Generator().manual_seed(seed))
    shown = (torch.arange(len(chance)) * (chance >= percent / 100)).cummax(0).values
    return clip[shown.to(clip.device)]
