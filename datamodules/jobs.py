"""Serves named pieces of work to `Trainer.predict`, so that they resume and share processes."""

from collections.abc import Container, Mapping
from typing import Any

import pytorch_lightning as pl
from torch.utils.data import DataLoader

from attriscope.datamodules.sampling import shard


class Jobs(pl.LightningDataModule):
    """A batch is a list of one `(name, job)`."""

    def __init__(self, jobs: Mapping[str, Any], finished: Container[str]) -> None:
        super().__init__()
        self.jobs, self.finished = list(jobs.items()), finished

    def predict_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        own = shard(range(len(self.jobs)), self.trainer.global_rank, self.trainer.world_size)
        to_do = [index for index in own if self.jobs[index][0] not in self.finished]
        return DataLoader(self.jobs, sampler=to_do, collate_fn=list)  # type: ignore[arg-type]

    def transfer_batch_to_device(self, batch: Any, *_: object) -> Any:
        return batch
