"""What beats in a picture, whatever a model makes of it: colour, light and motion over time."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.xai.video.cues import least_squares
from attriscope.xai.video.estimators import band_passed

GRID, CELLS = 32, 8  # Sides of the picture that is measured, and of the background's cells.
NOMINAL_SIDE = 64  # Pixels are those of a crop of this size, so that models compare.
OFF_THE_FACE = ("neck", "hair", "clothes", "background")
RHYTHM_WIDTH = 20.0  # bpm: how much of a waveform's spectrum counts as its rhythm.
MARGINS = (0.9, 1.35)  # Of the band, within which a trace's other rhythms count against it.


class Traces(NamedTuple):
    """On the CPU, with time last. Colours are changes in percent, and shifts are in pixels."""

    face: Tensor  # [3, T], with the face's motion taken out.
    shifts: Tensor  # [2, 2, T]: of the face and of what is round it; down and across.
    background: Tensor  # [cells, 3, T]


class Beat(NamedTuple):
    """A rhythm in some traces."""

    swing: Tensor  # Complex: its amplitude either way, and its phase.
    coherence: Tensor  # Its share of each trace's power.


def traces(picture: Tensor, regions: dict[str, Tensor]) -> Traces:
    small = F.adaptive_avg_pool2d(picture, GRID).cpu()
    around = torch.stack([regions[name] for name in OFF_THE_FACE]).any(0).float()
    around = F.adaptive_avg_pool2d(around[None], GRID)[0]
    # From frame to frame: a gain for each channel, and a shift (Lucas and Kanade 1981).
    between = small[:-1].lerp(small[1:], 0.5)
    gains = between[:, None] * torch.eye(3)[..., None, None]
    causes = torch.cat([gains, torch.stack(torch.gradient(between, dim=(2, 3)), 1)], 1)
    face, rest = (
        least_squares((causes * weights).flatten(2), (small.diff(dim=0) * weights).flatten(1))
        for weights in (1 - around, around)
    )
    shifts = NOMINAL_SIDE / GRID * torch.cat([face[:, 3:], rest[:, 3:]], 1)
    courses = F.pad(torch.cat([100 * face[:, :3], shifts], 1).T, (1, 0)).cumsum(1)
    cells = F.adaptive_avg_pool2d(small, CELLS).flatten(2).permute(2, 1, 0)
    behind = (regions["background"] | regions["clothes"]).float()
    behind = F.adaptive_avg_pool2d(behind[None], CELLS).flatten() > 0.7
    background = 100 * (cells / cells.mean(-1, keepdim=True).clamp_min(1))[behind]
    return Traces(courses[:3], courses[3:].unflatten(0, (2, 2)), background)


def movement(picture: Tensor, regions: dict[str, Tensor], fps: float) -> float:
    """The head's mean speed within the crop, in percent of the crop's side a second."""
    steps = traces(picture, regions).shifts[0].diff(dim=-1).norm(dim=0)
    return float(100 * fps * steps.mean() / NOMINAL_SIDE)


def brightness(picture: Tensor) -> float:
    """The mean luma (BT.601) of the crop's middle ninth, which the face fills."""
    rows, columns = (slice(side // 3, side - side // 3) for side in picture.shape[-2:])
    colour = picture[..., rows, columns].mean((0, 2, 3)).cpu()
    return float(colour @ torch.tensor([0.299, 0.587, 0.114]))


class Rhythm:
    """A waveform near its own rate, to be looked for in other traces at any phase."""

    def __init__(self, waveform: Tensor, rate: float, fps: float, band: tuple[float, float]):
        frames, self.fps = len(waveform), fps
        self.band = (MARGINS[0] * band[0], MARGINS[1] * band[1])
        self.window = torch.hann_window(frames + 2, periodic=False)[1:-1] * (2 / (frames + 1))
        bpm = 60 * torch.fft.rfftfreq(2 * frames, 1 / fps)
        spectrum = torch.fft.rfft((waveform - waveform.mean()).cpu(), 2 * frames)
        near = spectrum * torch.exp(-(((bpm - rate) / RHYTHM_WIDTH) ** 2))
        analytic = torch.fft.ifft(near / near.abs().max(), 2 * frames)[:frames]
        self.analytic = analytic / self._mean(analytic.abs().square()).sqrt()

    def in_band(self, traces: Tensor) -> Tensor:
        drift = torch.lerp(
            traces[..., :1], traces[..., -1:], torch.linspace(0, 1, len(self.window))
        )
        return band_passed(traces - drift, self.fps, self.band)

    def find(self, traces: Tensor) -> Beat:
        passed = self.in_band(traces)
        swing = 2 * self._mean(passed * self.analytic.conj())
        return Beat(swing, swing.abs().square() / 2 / self._mean(passed.square()).clamp_min(1e-12))

    def _mean(self, values: Tensor) -> Tensor:
        return (values * self.window).sum(-1)
