"""What the methods need of a model."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import Any, Self

import torch
from torch import Tensor, nn

from attriscope.xai.video.routed import RoutedLayer

Objective = Callable[[Tensor], Tensor]  # From waveforms `[B, T]` to one number each.


class PulseNetwork:
    """Any module from video `[B, T, 3, H, W]` to waveforms `[B, T]`, in evaluation mode."""

    offers: Collection[str] = ("gradients", "weights")

    def __init__(
        self,
        network: nn.Module,
        batch: int = 1,
        precision: Callable[[], AbstractContextManager[Any]] = nullcontext,
    ) -> None:
        self.network, self.batch, self.precision = network, batch, precision
        self._randomised: dict[tuple[str, int], nn.Module | None] = {}

    def __call__(self, video: Tensor) -> Tensor:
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
        twin = copy.copy(self)
        twin._randomised = {}
        if (stage, seed) not in self._randomised:
            twin.network = copy.deepcopy(self.network)
            parts, generator = twin.parts_from(stage), torch.Generator().manual_seed(seed)
            for weight in nn.ModuleList(parts).parameters():
                if weight.ndim > 1:
                    order = torch.randperm(weight.numel(), generator=generator).to(weight.device)
                    weight.data.copy_(weight.data.flatten()[order].view(weight.shape))
            self._randomised[stage, seed] = twin.network if parts else None
        if (network := self._randomised[stage, seed]) is None:
            return None
        twin.network = network
        return twin


class AttentionNetwork(PulseNetwork, ABC):
    """A pulse model whose routed attention can be read. Clips are `[T, 3, H, W]`."""

    offers: Collection[str] = ("gradients", "weights", "attention", "routing")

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
