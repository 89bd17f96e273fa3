"""What the methods need of a model."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Any, Self

import torch
from torch import Tensor, nn

from attriscope.settings.video_data import RateEstimator
from attriscope.xai.case import NoExplanation
from attriscope.xai.video.routed import RoutedLayer

Objective = Callable[[Tensor], Tensor]  # From waveforms `[B, T]` to one number each.
Loss = Callable[[Tensor, Tensor], Tensor]  # Likewise, against one target.
Precision = Callable[[], AbstractContextManager[Any]]
SIDE = 8


@dataclass
class Meter:
    """Counts the clips that a model is sent. Copies of the model share it."""

    sent: int = 0
    limit: float = inf

    def count(self, clips: int) -> None:
        if self.sent + clips > self.limit:
            raise NoExplanation("--budget ran out")
        self.sent += clips


class PulseNetwork:
    """Any module from video `[B, T, 3, H, W]` to waveforms `[B, T]`, in evaluation mode."""

    capabilities: Collection[str] = ("gradients", "weights")  # What methods and metrics may need.
    lacks: str = ""  # Why it offers no gradients.
    name: str = ""  # Of its architecture.
    normalise: str = "none"  # What `prepare` does, as the setting `video.normalise`.
    rng_seed: int = 0  # Of the random numbers that a network draws in a pass.

    def __init__(
        self,
        network: nn.Module,
        batch: int = 1,
        precision: Precision = nullcontext,
    ) -> None:
        self.network, self.batch, self.precision = network, batch, precision
        self.meter = Meter()
        self.layers: dict[str, int] = {}  # Those that give a picture, with its rows, once known.
        self._randomised: dict[tuple[str, int], nn.Module | None] = {}

    def __call__(self, video: Tensor) -> Tensor:
        self.meter.count(len(video))
        with self.precision():
            return self.network(video).float()

    def seeing(self, clip: Any) -> Self:
        """This model for one `Clip`, whose recording its preprocessing may depend on."""
        return self

    def prepare(self, pictures: Tensor) -> Tensor:
        """Pictures `[B, T, 3, H, W]` in 0..255, as the clips that this model is called with."""
        return pictures

    def from_pictures(self, pictures: Tensor) -> Tensor:
        return self(self.prepare(pictures))

    def masking(self, clip: Tensor, colour: Tensor) -> Callable[[Tensor], Tensor]:
        """From masks `[B, H, W]` to the waveforms of the clip with those pixels at `colour`."""
        return lambda masks: self(torch.where(masks[:, None, None], colour, clip))

    def check(self, clip: Tensor) -> None:
        """Refuse a clip that this model cannot take. `capabilities` is certain only after this."""

    def side(self, clip: Tensor) -> int:
        """Of the grid, for methods that have none of their own."""
        return SIDE

    def loss(self, fps: float, band: Sequence[float], estimator: RateEstimator) -> Loss | None:
        """What it was trained on, if that is known."""
        return None

    def dense_attention(self, clip: Tensor) -> list[Tensor]:
        """Each layer's mean over heads, as `[frames, cells, frames, cells]`, queries first."""
        return []

    def as_volume(self, output: Tensor, clip: Tensor) -> Tensor | None:
        """A layer's output as `[channels, time, rows, columns]`; None if it is no picture."""
        if output.ndim == 5 and len(output) == 1:
            time_first = output.shape[1] == len(clip) != output.shape[2]
            volume = output[0].transpose(0, 1) if time_first else output[0]
        elif output.ndim == 4 and len(output) > 1:  # The frames as a batch.
            volume = output.transpose(0, 1)
        else:
            return None
        (rows, columns), (height, width) = volume.shape[2:], clip.shape[2:]
        fits = 1 < rows <= height and abs(rows * width / height - columns) < 1
        return volume if fits else None

    def in_batches(self, tensors: Iterable[Tensor]) -> Iterator[Tensor]:
        remaining = iter(tensors)
        while batch := list(islice(remaining, self.batch)):
            yield torch.stack(batch) if len(batch) > 1 else batch[0][None]

    def parts_from(self, stage: str) -> list[nn.Module] | None:
        """The modules from a stage to the output; None where the model has no such stage."""
        return [self.network] if stage == "all" else None

    def randomised(self, stage: str, seed: int) -> Self | None:
        """A copy in which the weights from `stage` onward are shuffled within each tensor.

        Shuffling keeps their scale, so that the batch norms' statistics still roughly fit.
        """
        shuffled = copy.copy(self)
        shuffled._randomised = {}
        if (stage, seed) not in self._randomised:
            shuffled.network = copy_of(self.network)
            parts, generator = shuffled.parts_from(stage), torch.Generator().manual_seed(seed)
            for weight in nn.ModuleList(parts).parameters():
                if weight.ndim > 1:
                    order = torch.randperm(weight.numel(), generator=generator).to(weight.device)
                    weight.data.copy_(weight.data.flatten()[order].view(weight.shape))
            self._randomised[stage, seed] = shuffled.network if parts else None
        if (network := self._randomised[stage, seed]) is None:
            return None
        shuffled.network = network
        return shuffled


def copy_of(network: nn.Module) -> nn.Module:
    """A module may have kept a result of its last pass, which cannot be copied with its graph."""
    kept = [one for module in network.modules() for one in vars(module).values()]
    return copy.deepcopy(network, {id(one): one.detach() for one in kept if torch.is_tensor(one)})


class AttentionNetwork(PulseNetwork, ABC):
    """A pulse model whose routed attention can be read. Clips are `[T, 3, H, W]`."""

    capabilities: Collection[str] = ("gradients", "weights", "attention", "routing", "layers")

    @abstractmethod
    def attention(self, clip: Tensor, top_k: int | None = None) -> list[RoutedLayer]:
        """Every layer, first to last, with the model's own top-k unless one is given."""

    @abstractmethod
    def weighted_by_gradient(self, clip: Tensor, objective: Objective) -> list[RoutedLayer]:
        """Every layer, with the mean over heads of (∇A ⊙ A)⁺ as its weights."""

    @abstractmethod
    def gradients_on_path(
        self, clip: Tensor, baseline: Tensor, steps: int, objective: Objective, layer: int
    ) -> Iterator[RoutedLayer]:
        """At each step from the baseline to the clip, one layer with ∇A as its weights."""
