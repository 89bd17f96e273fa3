"""One clip being explained, with the work that its methods and metrics share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.video.models import AttentionModel, PulseModel
from attriscope.xai.video.routed import RoutedLayer
from attriscope.xai.video.shared_work import SharedWork

Stage = Literal["refined", "pre"]
FRAMES_A_BIN = 8


def standardise(waveform: Tensor) -> Tensor:
    centred = waveform - waveform.mean(-1, keepdim=True)
    return centred / centred.std(-1, keepdim=True).clamp_min(1e-12)


@dataclass
class Case:
    model: PulseModel
    clip: Tensor  # [T, 3, H, W]
    seed: int = 0  # This clip's own.
    settings: ExplainSettings = field(default_factory=ExplainSettings)
    side: int = 8  # Of the grid, for methods that have none of their own.
    label: Tensor | None = None  # [T]
    loss: Callable[[Tensor, Tensor], Tensor] | None = None  # Of waveforms against one target.
    skin: Tensor | None = None  # [H, W], bool
    planted_area: Tensor | None = None  # [H, W], in 0..1
    planted_time: Tensor | None = None  # [T], in 0..1

    def __post_init__(self) -> None:
        self.work = SharedWork()
        self._masked: dict[bytes, Tensor] = {}

    @cached_property
    def waveform(self) -> Tensor:
        with torch.no_grad():
            return self.model(self.clip[None])[0]

    @cached_property
    def mean_colour(self) -> Tensor:
        """`[3, 1, 1]`: what masks a cell, and where integration starts."""
        return self.clip.mean((0, 2, 3))[:, None, None]

    @property
    def bins(self) -> int:
        """Steps of a map in time: those of RhythmFormer's coarsest level."""
        return max(1, len(self.clip) // FRAMES_A_BIN)

    @property
    def attentive(self) -> AttentionModel:
        assert isinstance(self.model, AttentionModel)
        return self.model

    def layers(self) -> list[RoutedLayer]:
        return self.work.once("layers", lambda: self.attentive.attention(self.clip))

    def matrices(self, stage: Stage, bins: int) -> list[Tensor]:
        """The layers' attention: space-time with `self.bins`, spatial with one bin."""
        pool = RoutedLayer.refined if stage == "refined" else RoutedLayer.pre
        return self.work.once((stage, bins), lambda: [pool(one, bins) for one in self.layers()])

    def pool(self, pixels: Tensor) -> Tensor:
        """Values `[T, H, W]` as their means `[bins, side, side]`."""
        return F.adaptive_avg_pool3d(pixels[None], (self.bins, self.side, self.side))[0]

    def masked_waveforms(self, masks: Tensor) -> Tensor:
        """The standardised waveform with each mask's cells at the mean colour in every frame."""
        pixels = F.interpolate(masks[None].byte(), self.clip.shape[-2:])[0].bool()
        keys = [mask.numpy().tobytes() for mask in pixels]
        new = {key: mask for key, mask in zip(keys, pixels, strict=True) if key not in self._masked}
        clips = (
            torch.where(m.to(self.clip.device), self.mean_colour, self.clip) for m in new.values()
        )
        with torch.no_grad():
            waveforms = [one for batch in self.model.in_batches(clips) for one in self.model(batch)]
        self._masked.update(zip(new, waveforms, strict=True))
        return standardise(torch.stack([self._masked[key] for key in keys]))

    def impacts(self, masks: Tensor) -> Tensor:
        """Eq. 5: how far each mask moves the standardised waveform."""
        return (self.masked_waveforms(masks) - standardise(self.waveform)).abs().mean(-1).cpu()

    def varied(self, name: str, changes: Callable[[], dict[str, Any]]) -> "Case":
        """This case with another clip or model, made once for all the methods that are checked."""
        return self.work.once(("varied", name), lambda: replace(self, **changes()))
