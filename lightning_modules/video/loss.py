"""The hybrid loss (Eq. 10): Pearson in time, cross-entropy over the spectrum."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class LossTerms(NamedTuple):
    """One value a clip."""

    total: Tensor
    time: Tensor
    frequency: Tensor


class HybridLoss(nn.Module):
    def __init__(self, fps: float, band: Sequence[float], time_weight: float = 0.2) -> None:
        super().__init__()
        self.fps, self.time_weight = fps, time_weight
        self.lowest, self.highest = math.ceil(band[0]), math.ceil(band[1])

    def forward(self, waveform: Tensor, label: Tensor, bpm: Tensor) -> LossTerms:
        """Waveforms and labels are `[B, T]`; `bpm` holds the labels' rates."""
        with torch.autocast(waveform.device.type, enabled=False):
            waveform = waveform.float()
            # Both terms ignore scale, so centring is all that standardising adds.
            centred = F.normalize(waveform - waveform.mean(-1, keepdim=True), dim=-1)
            pearson = (centred * F.normalize(label - label.mean(-1, keepdim=True), dim=-1)).sum(-1)
            classes = (bpm.long() - self.lowest).clamp(0, self.highest - self.lowest - 1)
            # Shares of power serve as logits, so this term stays near the log of their number.
            frequency = F.cross_entropy(self.power_shares(centred), classes, reduction="none")
        return LossTerms(self.time_weight * (1 - pearson) + frequency, 1 - pearson, frequency)

    def of_clip(self, waveform: Tensor, label: Tensor, bpm: float | None) -> dict[str, np.ndarray]:
        """One clip's terms, as they are saved."""
        rate = torch.tensor([bpm])
        terms = self(waveform[None].cpu(), label.cpu(), rate.nan_to_num())
        names = ("hr_label", "loss", "loss_time", "loss_freq")
        return {name: one[0].numpy() for name, one in zip(names, (rate, *terms), strict=True)}

    def power_shares(self, waveform: Tensor) -> Tensor:
        """Each whole rate's share of the band's power."""
        frames, device = waveform.shape[-1], waveform.device
        hertz = torch.arange(self.lowest, self.highest, device=device) / 60
        phase = 2 * torch.pi / self.fps * torch.arange(frames, device=device)[:, None] * hertz
        windowed = waveform * torch.hann_window(frames, periodic=False, device=device)
        power = (windowed @ phase.sin()) ** 2 + (windowed @ phase.cos()) ** 2
        return F.normalize(power, p=1, dim=-1)
