"""What RhythmFormer declares to the methods: its preprocessing, grid, loss and clips."""

import copy
from collections.abc import Sequence
from functools import partial
from math import nan
from typing import Self

import torch
from torch import Tensor, nn

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.video.clips import Clip, normalised
from attriscope.errors import InputError
from attriscope.lightning_modules.video.agreement import require_agreement
from attriscope.lightning_modules.video.folded import fold
from attriscope.lightning_modules.video.freezing import device_of, frozen
from attriscope.lightning_modules.video.loss import HybridLoss
from attriscope.lightning_modules.video.preprocessing import Standing, standardized
from attriscope.lightning_modules.video.probe import RhythmFormerProbe
from attriscope.lightning_modules.video.published import check_published_size
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.settings.training import STEM_STRIDE, ModelSettings
from attriscope.settings.video_data import RateEstimator
from attriscope.xai.video.models import Loss, Precision

CPU_BATCH = 2  # Clips. The later layers of one are too small to keep two threads busy.


class RoutedNetwork(RhythmFormerProbe):
    """Its clips are normalised already, since the paper's methods mask and integrate there."""

    name = "RhythmFormer"
    standing: Standing | None = None  # None where the clip's picture is unknown.

    def __init__(
        self,
        network: RhythmFormer,
        size: ModelSettings,
        precision: Precision,
        published: bool = False,
        owner: nn.Module | None = None,
    ) -> None:
        """`owner` is the module that the user calls, if that is not the network itself."""
        super().__init__(fold(network), CPU_BATCH, precision)
        self.size, self.published, self.original = size, published, owner or network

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

    def check(self, clip: Tensor) -> None:
        frames, _, height, width = clip.shape
        if height != width:
            raise InputError("clip", f"its frames are {(height, width)}", "Give square frames")
        self.size.check_clip(height, frames)
        if self.published:
            check_published_size(self.size, height)
        video = normalised(clip.detach().float(), "clip", nan, nan)[None]
        # Both in full precision: halves round differently in the folded form.
        with frozen(self.original), torch.autocast(video.device.type, enabled=False):
            own = partial(self.original, video.to(device_of(self.original)))
            require_agreement(self.name, partial(self.network, video), own)

    def side(self, clip: Tensor) -> int:
        return clip.shape[-1] // STEM_STRIDE // self.size.patch

    def as_volume(self, output: Tensor, clip: Tensor) -> Tensor | None:
        is_tokens = output.ndim == 5 and output.shape[2:4] == (self.side(clip),) * 2
        return output[0].movedim(-1, 0) if is_tokens else None

    def loss(self, fps: float, band: Sequence[float], estimator: RateEstimator) -> Loss:
        hybrid = HybridLoss(fps, band)

        def papers_loss(waveforms: Tensor, target: Tensor) -> Tensor:
            bpm = heart_rate(target.cpu().numpy(), fps, band, estimator)
            rates = target.new_full((len(waveforms),), bpm).nan_to_num()
            return hybrid(waveforms, target, rates).total

        return papers_loss
