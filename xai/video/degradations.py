"""What a poor camera or a poor line does to a clip. Each gives the case's picture, changed."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.xai.video.case import ClipCase

NOISE = 1 / 64  # Grey levels for each pixel of the crop's side: a finer crop averages less.
KEY_FRAMES = 250  # x264's own default.


def colourless(case: ClipCase, percent: float) -> Tensor:
    """Each pixel loses this much of its changes of hue, and keeps those of brightness."""
    picture, usual = case.picture, case.picture.mean(0)
    hueless = usual * (picture.sum(1, keepdim=True) / usual.sum(0).clamp_min(1e-3))
    return picture.lerp(hueless.clamp(0, 255), percent / 100)


def dark(case: ClipCase, stops: float) -> Tensor:
    """Each stop halves the light. The sensor's noise stays."""
    picture = case.picture
    noise = torch.randn(picture.shape, generator=torch.Generator().manual_seed(case.seed))
    return (picture / 2**stops + NOISE * picture.shape[-1] * noise.to(picture)).clamp(0, 255)


def compressed(case: ClipCase, crf: float) -> Tensor:
    """At one CRF, a small crop loses far more than it would within its whole frame."""
    from attriscope.datamodules.render.camera import compress

    rows, columns = case.picture.shape[-2:]
    side = max(rows, columns) + max(rows, columns) % 2
    square = F.pad(case.picture, (0, side - columns, 0, side - rows), "replicate")
    frames = square.round().clamp(0, 255).byte().movedim(1, -1).contiguous().cpu().numpy()
    decoded = torch.from_numpy(np.stack(list(compress(frames, side, case.fps, crf, KEY_FRAMES))))
    return decoded.movedim(-1, 1)[..., :rows, :columns].clamp(0, 255).contiguous().to(case.picture)


def dropped(case: ClipCase, percent: float) -> Tensor:
    """The frame before stands in for each that is lost."""
    chance = torch.rand(len(case.picture), generator=torch.Generator().manual_seed(case.seed))
    shown = (torch.arange(len(chance)) * (chance >= percent / 100)).cummax(0).values
    return case.picture[shown.to(case.picture.device)]
