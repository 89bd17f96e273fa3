"""The loop that every explanation callback shares."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import pytorch_lightning as pl

from attriscope.runs.samples import Sample, SampleStore

Explained = tuple[Sample, dict[str, Any]]  # With its arrays, if it has any.


class SampleWriter(pl.Callback, ABC):
    """Explains each batch of `Trainer.predict`, and saves every sample as soon as it is done."""

    def __init__(self, store: SampleStore) -> None:
        self.store = store

    @abstractmethod
    def explain(self, module: pl.LightningModule, batch: Any, outputs: Any) -> Iterator[Explained]:
        """Yield the batch's samples one at a time."""

    def on_predict_batch_end(
        self,
        trainer: pl.Trainer,
        pl_module: pl.LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        for sample, arrays in self.explain(pl_module, batch, outputs):
            self.store.write(sample, arrays)
