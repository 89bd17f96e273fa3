"""Classical pulse estimators, from pictures `[..., T, 3, H, W]` in 0..255 to waveforms `[..., T]`.

All are differentiable, and rise with the blood's volume, as a finger's pulse does. Their windows
advance by one frame, so that a late video gives the same waveform, as late.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attriscope.settings.video_data import BAND

WINDOW_SECONDS = 1.6  # Both papers' 32 frames at 20 a second.
FILTER_ORDER = 3
DARKEST = 1e-3  # Black has no colour to divide by.


def green(
    pictures: Tensor, fps: float, band: Sequence[float] = BAND, weights: Tensor | None = None
) -> Tensor:
    """The band-passed green channel (Verkruysse, Svaasand and Nelson 2008)."""
    _, g, _ = _relative(_traces(pictures, weights))
    return -band_passed(g, fps, band)


def chrom(
    pictures: Tensor, fps: float, band: Sequence[float] = BAND, weights: Tensor | None = None
) -> Tensor:
    """S = X - αY, of two band-passed chrominance signals (de Haan and Jeanne 2013)."""
    r, g, b = _relative(_windows(_traces(pictures, weights), fps))
    x = band_passed(3 * r - 2 * g, fps, band)
    y = band_passed(1.5 * r + g - 1.5 * b, fps, band)
    hann = torch.hann_window(x.shape[-1] + 2, periodic=False, device=x.device)[1:-1]
    return _overlap_add(x - _alpha(x, y) * y, hann)


def pos(
    pictures: Tensor, fps: float, band: Sequence[float] = BAND, weights: Tensor | None = None
) -> Tensor:
    """h = S₁ + αS₂, in the plane orthogonal to the skin (Wang et al. 2017, Algorithm 1)."""
    r, g, b = _relative(_windows(_traces(pictures, weights), fps))
    s1, s2 = g - b, g + b - 2 * r
    h = s1 + _alpha(s1, s2) * s2
    return -band_passed(_overlap_add(h, h.new_ones(h.shape[-1])), fps, band)


ESTIMATORS = {"green": green, "chrom": chrom, "pos": pos}


class Estimator(nn.Module):
    """One of the estimators as a model without weights."""

    def __init__(self, name: str, fps: float, band: Sequence[float] = BAND) -> None:
        super().__init__()
        self.estimate, self.fps, self.band = ESTIMATORS[name], fps, band

    def forward(self, pictures: Tensor, weights: Tensor | None = None) -> Tensor:
        with torch.autocast(pictures.device.type, enabled=False):  # The pulse is 0.1% of a colour.
            return self.estimate(pictures.float(), self.fps, self.band, weights)


def quiet_skin(picture: Tensor, skin: Tensor, fps: float, band: Sequence[float] = BAND) -> Tensor:
    """Weights `[H, W]`: the skin's, over how much each pixel varies at the rates of a pulse.

    A pulse is small beside a blink or a moving edge, so this is inverse-variance weighting.
    """
    green = picture[:, 1].movedim(0, -1)
    unrest = band_passed(green / green.mean(-1, keepdim=True).clamp_min(1), fps, band).var(-1)
    skin = skin.to(picture)
    usual = unrest[skin >= skin.max() / 2].median().clamp_min(1e-12)
    return skin / (1 + unrest / usual)


def band_passed(signal: Tensor, fps: float, band: Sequence[float] = BAND) -> Tensor:
    """A Butterworth filter run forwards and backwards, as a gain on the spectrum."""
    frames, (low, high) = signal.shape[-1], band
    bpm = 60 * torch.fft.rfftfreq(2 * frames, 1 / fps, device=signal.device)
    detuning = (bpm**2 - low * high) / (bpm * (high - low))
    spectrum = torch.fft.rfft(signal - signal.mean(-1, keepdim=True), 2 * frames)
    gain = 1 / (1 + detuning ** (2 * FILTER_ORDER))  # Real first: complex over infinite may be NaN.
    return torch.fft.irfft(spectrum * gain)[..., :frames]


def _traces(pictures: Tensor, weights: Tensor | None) -> Tensor:
    """`[3, ..., T]`: each channel's mean over the picture, or by `weights` `[H, W]`."""
    if weights is not None:
        pictures = pictures * (weights / weights.float().mean()).to(pictures)
    return pictures.mean((-2, -1)).movedim(-1, 0)


def _windows(traces: Tensor, fps: float) -> Tensor:
    return traces.unfold(-1, min(round(WINDOW_SECONDS * fps), traces.shape[-1]), 1)


def _relative(colours: Tensor) -> Tensor:
    mean = colours.mean(-1, keepdim=True)
    return (colours - mean) / mean.clamp_min(DARKEST)


def _alpha(first: Tensor, second: Tensor) -> Tensor:
    """σ₁ / σ₂, with a gradient even where both are flat."""
    return ((first.var(-1, keepdim=True) + 1e-14) / (second.var(-1, keepdim=True) + 1e-14)).sqrt()


def _overlap_add(windows: Tensor, taper: Tensor) -> Tensor:
    """`[..., windows, length]` to `[..., T]`, as a weighted mean, so that the ends do not fade."""
    *batch, count, length = windows.shape

    def added(values: Tensor) -> Tensor:
        columns = values.reshape(-1, count, length).mT
        return F.fold(columns, (1, count + length - 1), (1, length)).flatten(1)

    return (added(windows * taper) / added(taper.expand(count, -1))).reshape(*batch, -1)
