"""Training batches that are the same however many devices share them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pytorch_lightning as pl
from torch.utils.data import DistributedSampler


class Share(NamedTuple):
    """One device's part of a batch."""

    indices: list[int]
    weight: float  # Of each sample's loss, so that DDP's mean over devices is the batch's mean.
    epoch: int


class SharedBatches(DistributedSampler[Share]):
    """A sampler for `DataLoader(batch_size=None)`. Each epoch trains on every sample once.

    Lightning's own sampler repeats samples to even out the devices. Here a device with no part
    in a batch still steps with the others, on a sample of weight 0.
    """

    def __init__(self, samples: int, batch_size: int, seed: int, rank: int, devices: int) -> None:
        self.samples, self.batch_size, self.seed = samples, batch_size, seed
        self.rank, self.num_replicas, self.epoch = rank, devices, 0
        self.done = 0  # Batches of this epoch that came before a resumed training's checkpoint.

    @classmethod
    def of(cls, trainer: pl.Trainer, samples: int, batch_size: int, seed: int) -> "SharedBatches":
        """Workers fetch batches before Lightning restores the step, so it must always ask anew."""
        trainer.reload_dataloaders_every_n_epochs = -1  # type: ignore[attr-defined]
        batches = cls(samples, batch_size, seed, trainer.global_rank, trainer.world_size)
        batches.set_epoch(trainer.current_epoch)
        batches.done = trainer.global_step % len(batches)
        return batches

    def __len__(self) -> int:
        return math.ceil(self.samples / self.batch_size)

    def __iter__(self) -> Iterator[Share]:
        order = np.random.default_rng([self.seed, self.epoch]).permutation(self.samples).tolist()
        for start in range(self.done * self.batch_size, self.samples, self.batch_size):
            batch = order[start : start + self.batch_size]
            if mine := batch[self.rank :: self.num_replicas]:
                yield Share(mine, self.num_replicas / len(batch), self.epoch)
            else:
                yield Share(batch[:1], 0.0, self.epoch)
