"""The callback that runs a plan, for video and for text."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pytorch_lightning as pl

from attriscope.runs.samples import Sample, SampleStore
from attriscope.xai.case import Case, SkipSample
from attriscope.xai.plan import Plan

Explained = tuple[Sample, dict[str, Any]]  # With its arrays, if it has any.


class Prepared(NamedTuple):
    sample: Any  # A `ClipSample` or a `TextSample`.
    case: Case | None  # None for a sample that is skipped.
    arrays: dict[str, Any]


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
            if trainer.received_sigterm:  # Lightning catches it, and then predicts to the end.
                raise SystemExit


class Explain(SampleWriter):
    """Runs a plan on each sample. A domain says only how its batches become cases."""

    def __init__(self, store: SampleStore, plan: Plan) -> None:
        super().__init__(store)
        self.plan = plan

    @abstractmethod
    def cases(self, module: Any, batch: Any, outputs: Any) -> Iterator[Prepared]:
        """Yield each sample with what the model alone says of it."""

    def explain(self, module: pl.LightningModule, batch: Any, outputs: Any) -> Iterator[Explained]:
        return map(self.run, self.cases(module, batch, outputs))

    def run(self, prepared: Prepared) -> Explained:
        sample, case, arrays = prepared
        try:
            return sample, {} if case is None else arrays | self.plan.run(case, sample)
        except SkipSample as reason:
            return replace(sample, records=[], seconds={}, skipped=str(reason)), {}
