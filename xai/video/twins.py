"""Copies of a pulse model that are trained with a planted shortcut (`--config twins`).

A planted pulse rewards finding the pulse, which needs no model. Such a copy and the model see
the same clip and give the same rate, so only a method that follows the model tells them apart.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attriscope.xai.video import interference
from attriscope.xai.video.case import ClipCase, standardise
from attriscope.xai.video.estimators import band_passed
from attriscope.xai.video.models import PulseNetwork

CELLS = 8  # A shortcut fills whole cells of this grid, so that a coarse map can score 1.
EDGE_CELLS = 16
SMALLEST_WEIGHT = 0.01  # A layer of zeros can still learn.


@dataclass
class Shortcut(ABC):
    strength: float
    cue: ClassVar[str] = ""  # Where that gives it away better than its place.

    @abstractmethod
    def shown(self, picture: Tensor, own: Tensor, pulse: Tensor) -> Tensor:
        """The picture with the shortcut beating as `own`, where the face beats as `pulse`."""

    @abstractmethod
    def area(self, picture: Tensor) -> Tensor:
        """`[H, W]`: 1 where the shortcut is."""


class Lamp(Shortcut):
    def shown(self, picture: Tensor, own: Tensor, pulse: Tensor) -> Tensor:
        return interference.lamp(picture, own, self.strength, side=1 / CELLS)

    def area(self, picture: Tensor) -> Tensor:
        area = picture.new_zeros(picture.shape[2:])
        area[interference.square(picture, side=1 / CELLS)] = 1
        return area


class Nod(Shortcut):
    cue = "motion"

    def shown(self, picture: Tensor, own: Tensor, pulse: Tensor) -> Tensor:
        pixels = self.strength * picture.shape[2] / 64
        return interference.nod(picture, own, pixels, where=interference.head(picture))

    def area(self, picture: Tensor) -> Tensor:
        """A nod shows at edges: the quarter of the cells that it changes most."""
        change = picture.mean((0, 1)).diff(dim=0) * interference.head(picture)[1:]
        energy = F.adaptive_avg_pool2d(change.square()[None], CELLS)[0]
        return _pixels(energy >= energy.flatten().topk(EDGE_CELLS).values[-1], picture)


class Cheek(Shortcut):
    """A real pulse is too weak in one cheek, so a stronger one is painted over the whole head."""

    def shown(self, picture: Tensor, own: Tensor, pulse: Tensor) -> Tensor:
        cheek = self.area(picture)
        rest = interference.head(picture) * (1 - cheek)
        painted = interference.coloured_light(
            picture, pulse, self.strength, interference.BLOOD, rest
        )
        return interference.coloured_light(painted, own, self.strength, interference.BLOOD, cheek)

    def area(self, picture: Tensor) -> Tensor:
        cells = picture.new_zeros(CELLS, CELLS)
        cells[4:6, 2] = 1
        return _pixels(cells, picture)


SHORTCUTS: dict[str, type[Shortcut]] = {"lamp": Lamp, "nod": Nod, "cheek": Cheek}


def _pixels(cells: Tensor, picture: Tensor) -> Tensor:
    return F.interpolate(cells[None, None].to(picture.dtype), picture.shape[2:])[0, 0]


def with_network(model: PulseNetwork, network: nn.Module) -> PulseNetwork:
    other = copy.copy(model)
    other.network = network
    return other


def own_pulse(case: ClipCase) -> Tensor:
    """The model's own waveform, as large as a sine."""
    return standardise(band_passed(case.waveform, case.fps, case.band)) / 2**0.5


def teach(
    model: PulseNetwork, lessons: Iterable[tuple[Tensor, Tensor]], steps: int, learning_rate: float
) -> None:
    """Fit its waveform to each prepared clip's wave. Its norms stay as they are, as in evaluation.

    Each layer's rate follows the size of its weights, so that one setting suits any network.
    """
    network = model.network
    weights = [one.requires_grad_() for one in network.parameters() if one.is_floating_point()]
    sizes = [max(float(one.detach().square().mean().sqrt()), SMALLEST_WEIGHT) for one in weights]
    optimiser = torch.optim.Adam(
        {"params": [one], "lr": learning_rate * size}
        for one, size in zip(weights, sizes, strict=True)
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: math.sin(math.pi * ((step + 1) / (steps + 1)) ** 0.5)
    )
    with torch.enable_grad():
        for clip, wave in lessons:
            pearson = (standardise(model(clip[None])[0]) * standardise(wave)).mean()
            (-pearson).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    network.requires_grad_(False)
