"""RhythmFormer as a LightningModule."""

import warnings
from collections.abc import Sequence
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torchmetrics import (
    MeanAbsoluteError,
    MeanAbsolutePercentageError,
    MeanSquaredError,
    MetricCollection,
    PearsonCorrCoef,
)

from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.video.clips import Clip
from attriscope.datamodules.video.module import LabelledBatch
from attriscope.lightning_modules.video.folded import fold
from attriscope.lightning_modules.video.loss import HybridLoss
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.lightning_modules.video.routed_network import RoutedNetwork
from attriscope.settings.training import ModelSettings
from attriscope.settings.video_data import BAND, RateEstimator
from attriscope.xai.video.models import Precision


class RhythmFormerModule(pl.LightningModule):
    def __init__(
        self,
        size: ModelSettings,
        fps: float = 30.0,
        band: Sequence[float] = BAND,
        learning_rate: float = 9e-3,
        time_weight: float = 0.2,
        estimator: RateEstimator = "fundamental",
    ) -> None:
        super().__init__()
        self.size, self.network = size, RhythmFormer(size)
        self.loss = HybridLoss(fps, band, time_weight)
        self.rate_metrics = heart_rate_metrics()
        self.fps, self.band, self.learning_rate = fps, (band[0], band[1]), learning_rate
        self.estimator = estimator
        self._folded: list[RhythmFormer] = []  # In a list, so that it is never saved or trained.

    @property
    def predictor(self) -> RhythmFormer:
        """The folded network while Lightning predicts or validates, else the network itself."""
        return self._folded[0] if self._folded else self.network

    def forward(self, video: Tensor) -> Tensor:
        return self.predictor(video)

    def pulse_network(self, precision: Precision) -> RoutedNetwork:
        return RoutedNetwork(self.network, self.size, precision, owner=self)

    def training_step(self, batch: LabelledBatch) -> Tensor:
        terms = self.loss(self.network(batch.video), batch.label, batch.bpm)
        loss, time, frequency = ((term * batch.weight).sum() for term in terms)
        values = {"train/loss": loss, "train/loss_time": time, "train/loss_freq": frequency}
        self.log_dict(values, on_step=False, on_epoch=True, sync_dist=True, batch_size=1)
        self.log("r", 1 - time.detach(), prog_bar=True, logger=False, batch_size=1)
        return loss

    def validation_step(self, batch: LabelledBatch) -> None:
        for waveform, label, bpm, weight in zip(self(batch.video).float(), *batch[1:], strict=True):
            if weight > 0:
                terms = self.loss(waveform[None], label[None], bpm[None])
                values = {"val/loss": terms.total, "val/waveform_pearson": 1 - terms.time}
                self.log_dict(values, batch_size=1, sync_dist=True)
                rate = heart_rate(waveform.cpu().numpy(), self.fps, self.band, self.estimator)
                self.rate_metrics.update(bpm.new_tensor([rate]), bpm[None])

    def on_validation_epoch_end(self) -> None:
        with warnings.catch_warnings(action="ignore"):  # Equal rates have no correlation.
            values = self.rate_metrics.compute()
        self.log_dict({f"val/{name}": value for name, value in values.items()}, sync_dist=True)
        self.rate_metrics.reset()

    def predict_step(self, batch: Clip) -> Tensor:
        return self(batch.video).float()

    def on_predict_start(self) -> None:
        self._folded = [fold(self.network)]

    def on_predict_end(self) -> None:
        self._folded = []

    on_validation_start = on_predict_start
    on_validation_end = on_predict_end

    def teardown(self, stage: str) -> None:
        self._folded = []

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimiser = torch.optim.AdamW(self.network.parameters(), self.learning_rate, weight_decay=0)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.learning_rate, steps)
        each_step: Any = {"scheduler": schedule, "interval": "step"}
        return {"optimizer": optimiser, "lr_scheduler": each_step}


def heart_rate_metrics() -> MetricCollection:
    """Not synchronised, since every device sees all of the held-out clips."""
    return MetricCollection(
        {
            "hr_mae": MeanAbsoluteError(sync_on_compute=False),
            "hr_rmse": MeanSquaredError(squared=False, sync_on_compute=False),
            "hr_mape": 100 * MeanAbsolutePercentageError(sync_on_compute=False),
            "hr_pearson": PearsonCorrCoef(sync_on_compute=False),
        },
        compute_groups=False,
    )
