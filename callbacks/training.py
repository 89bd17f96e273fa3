"""What a Trainer shows and leaves: progress, a history, and our stamp on checkpoints."""

import json
import math
import sys
from datetime import timedelta
from time import monotonic
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import TQDMProgressBar

from attriscope.files import write_text
from attriscope.lightning_modules.checkpoints import KEY
from attriscope.runs.folder import RunFolder

SHOWN = {"train/loss", "train/loss_time", "val/waveform_pearson", "val/hr_mae", "val/accuracy"}
MOST_SECONDS_UNSAVED = 600


class TrainingRecord(pl.Callback):
    """Adds a row of history after each epoch, and our stamp to each checkpoint."""

    def __init__(self, run: RunFolder, stamp: dict[str, Any]) -> None:
        self.run, self.stamp = run, stamp
        self.rows: list[dict[str, float]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]

    def on_save_checkpoint(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint[KEY] = self.stamp

    def on_load_checkpoint(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Close an epoch that was saved at its end. With `max_steps`, it would count twice."""
        loop = checkpoint["loops"]["fit_loop"]
        epochs, batches = loop["epoch_progress"], loop["epoch_loop.batch_progress"]
        if epochs["total"]["processed"] > epochs["total"]["completed"]:
            for counts in epochs.values():
                counts["completed"] = counts["processed"]
            batches.update(current=dict.fromkeys(batches["current"], 0), is_last_batch=False)

    def on_train_batch_start(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, *_: Any, **__: Any
    ) -> None:
        rate = trainer.optimizers[0].param_groups[0]["lr"]
        options: dict[str, Any] = {"on_step": False, "on_epoch": True, "sync_dist": True}
        pl_module.log("train/learning_rate", rate, batch_size=1, **options)

    def on_train_batch_end(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, *_: Any, **__: Any
    ) -> None:
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # Lightning then validates the cut epoch too.
        if trainer.world_size > 1 and (trainer.is_last_batch or trainer.should_stop):
            # Each device's batch norms have just seen different samples.
            for buffer in pl_module.buffers():
                torch.distributed.broadcast(buffer, src=0)

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        logged = {name: float(value) for name, value in trainer.callback_metrics.items()}
        row = {
            name: value for name, value in logged.items() if "/" in name and math.isfinite(value)
        }
        self.rows.append({"epoch": trainer.current_epoch + 1, "step": trainer.global_step, **row})
        if trainer.is_global_zero:
            write_text(self.run.history_path, "".join(f"{json.dumps(one)}\n" for one in self.rows))
            shown = (f"{name} {row[name]:.4g}" for name in row if name in SHOWN)
            pl_module.print(f"Epoch {trainer.current_epoch + 1}: {', '.join(shown)}")


class SaveInLongEpochs(pl.Callback):
    """An epoch can take hours, and a kill should not cost them."""

    def __init__(self, run: RunFolder) -> None:
        self.run, self.saved = run, monotonic()

    def on_train_epoch_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        self.saved = monotonic()

    def on_train_batch_end(self, trainer: pl.Trainer, *_: Any, **__: Any) -> None:
        due = trainer.strategy.broadcast(monotonic() - self.saved >= MOST_SECONDS_UNSAVED)
        if due and not (trainer.is_last_batch or trainer.should_stop):
            trainer.save_checkpoint(self.run.checkpoint_path)
            self.saved = monotonic()


class ProgressBar(TQDMProgressBar):
    """Counts epochs from 1, as the history does, and tells the time left for all of them."""

    def __init__(self) -> None:
        # A log file gets a line now and then, not one a batch.
        super().__init__(refresh_rate=1 if sys.stdout.isatty() else 25)
        self.began = 0, monotonic()

    def on_train_start(self, trainer: pl.Trainer, *arguments: Any) -> None:
        super().on_train_start(trainer, *arguments)
        self.began = trainer.global_step, monotonic()
        if done := trainer.global_step % trainer.num_training_batches:  # Resumed within an epoch.
            self.on_train_epoch_start(trainer)
            self.train_progress_bar.initial = done

    def init_predict_tqdm(self) -> Any:
        bar = super().init_predict_tqdm()
        bar.leave = False  # The results take its place.
        return bar

    def on_train_epoch_start(self, trainer: pl.Trainer, *arguments: Any) -> None:
        super().on_train_epoch_start(trainer, *arguments)
        self.train_progress_bar.set_description(
            f"Epoch {trainer.current_epoch + 1} of {trainer.max_epochs}"
        )

    def get_metrics(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> dict[str, Any]:
        metrics: dict[str, Any] = super().get_metrics(trainer, pl_module)
        step, time = self.began
        if done := trainer.global_step - step:
            left = (trainer.estimated_stepping_batches - trainer.global_step) / done
            metrics["time left"] = str(timedelta(seconds=round(left * (monotonic() - time))))
        return {name: value for name, value in metrics.items() if name != "v_num"}
