"""Timing: if only this part of the picture were late, how late would the waveform be?

A pulse model commutes with time, so the answers sum to 1 over the whole clip.
"""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.xai.case import NoExplanation
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.estimators import band_passed

TAPER = 0.4  # Seconds at each end, where a delay would bring in frames that the clip lacks.


class Timing(NamedTuple):
    gradient: Tensor  # g [T, 3, H, W]: the waveform's delay for a change of each value.
    share: Tensor  # g ⊙ ẋ, summed over the channels: [T, H, W].


def slope(signal: Tensor) -> Tensor:
    """The dot: central differences along the first axis, with the end frames repeated."""
    change = torch.empty_like(signal)
    torch.sub(signal[2:], signal[:-2], out=change[1:-1])
    change[0], change[-1] = signal[1] - signal[0], signal[-1] - signal[-2]
    return change.mul_(0.5)


def taper(frames: int, fps: float, device: torch.device) -> Tensor:
    time = torch.arange(frames, device=device)
    rise = torch.minimum(time, time.flip(0)) / min(TAPER * fps, frames / 4)
    return torch.sin(torch.pi / 2 * rise.clamp(max=1)).square()


def delay(case: ClipCase, change: Tensor) -> Tensor:
    """⟨c, Δỹ⟩ / ⟨c, ỹ̇⟩: by how many frames these changes `[..., T]` shift the waveform."""
    waveform = case.waveform
    rising = slope(band_passed(waveform, case.fps, case.band))
    c = taper(len(waveform), case.fps, waveform.device) * rising
    return (band_passed(change, case.fps, case.band) * c).sum(-1) / (rising * c).sum()


def timing(case: ClipCase) -> Timing:
    """One backward pass, through the model's own preprocessing."""

    def differentiate() -> Timing:
        case.require_rate()
        with torch.enable_grad():
            frames = case.picture.detach().requires_grad_()
            late = delay(case, case.model.from_pictures(frames[None])[0])
            if not late.requires_grad:
                raise NoExplanation("no gradient passes through the model")
            (gradient,) = torch.autograd.grad(late, frames, materialize_grads=True)
        share = slope(case.picture).mul_(gradient).sum(1)
        if not share.sum().isfinite():
            raise NoExplanation("the model's gradient is not finite")
        return Timing(gradient, share)

    return case.work.once("timing", differentiate)


def measured_delays(case: ClipCase, pairs: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    """Timing share's finite form, from pictures with some part a frame ahead, and one behind."""
    case.require_rate()
    waveforms = case.read(chain.from_iterable(pairs))
    return delay(case, (waveforms[::2] - waveforms[1::2]) / 2)


def region_delays(case: ClipCase, masks: Tensor) -> Tensor:
    frames = case.picture
    ahead, behind = torch.cat([frames[1:], frames[-1:]]), torch.cat([frames[:1], frames[:-1]])
    return measured_delays(case, ((ahead.where(m, frames), behind.where(m, frames)) for m in masks))


def summed(values: Tensor, bins: int, rows: int, columns: int) -> Tensor:
    """`[T, H, W]` as sums over a grid of this size."""
    means = F.adaptive_avg_pool3d(values[None], (bins, rows, columns))[0]
    return means * (values.numel() / means.numel())
