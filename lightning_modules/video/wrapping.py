"""Handing a torch module and a clip to `xai`."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from math import nan
from typing import Any, Self

import torch
from torch import Tensor, nn

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.video.clips import Clip, normalised
from attriscope.lightning_modules.video.folded import fold
from attriscope.lightning_modules.video.loss import HybridLoss
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.lightning_modules.video.preprocessing import Standing, standardized
from attriscope.lightning_modules.video.probe import RhythmFormerProbe
from attriscope.settings.training import STEM_STRIDE
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.models import PulseNetwork

# An untiled pass at the paper's size holds about 600 MB: this much for each pixel of each frame.
BYTES_A_PIXEL = 240


class RhythmFormerNetwork(RhythmFormerProbe):
    """Its clips are normalised already, since the paper's methods mask and integrate there."""

    normalise = "none"
    standing: Standing | None = None  # None where the clip's picture is unknown.

    def seeing(self, clip: Clip) -> Self:
        seen = copy.copy(self)
        seen.standing = Standing.of(clip) if clip.picture.numel() else None
        return seen

    def prepare(self, pictures: Tensor) -> Tensor:
        if self.standing is None:
            return pictures
        if self.normalise == "recording":
            return torch.stack([standardized(one, self.standing) for one in pictures])
        return torch.stack([normalised(one, self.normalise, nan, nan) for one in pictures])


def wrap(
    module: nn.Module, precision: Callable[[], AbstractContextManager[Any]] = nullcontext
) -> PulseNetwork:
    if isinstance(module, RhythmFormerModule):
        return RhythmFormerNetwork(fold(module.network), precision=precision)
    return PulseNetwork(module, precision=precision)


def case_for(
    model: PulseNetwork, clip: Tensor, video: VideoSettings, settings: ExplainSettings
) -> ClipCase:
    if not clip.is_cpu:  # A CPU gains nothing from batches, and loses its cache.
        model.batch = max(1, settings.memory_mb * 2**20 // (BYTES_A_PIXEL * clip[:, 0].numel()))
    case = ClipCase(model, clip, settings=settings)
    if isinstance(model, RhythmFormerNetwork):
        model.normalise = video.normalise
        case.side = clip.shape[-1] // STEM_STRIDE // model.network.stem.patches.stride[0]
        case.loss = _papers_loss(video)
    return case


def _papers_loss(video: VideoSettings) -> Callable[[Tensor, Tensor], Tensor]:
    hybrid, (low, high) = HybridLoss(video.fps, video.band), video.band

    def loss(waveforms: Tensor, target: Tensor) -> Tensor:
        bpm = heart_rate(target.cpu().numpy(), video.fps, (low, high))
        return hybrid(waveforms, target, target.new_full((len(waveforms),), bpm).nan_to_num()).total

    return loss
