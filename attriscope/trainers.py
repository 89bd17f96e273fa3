"""Lightning Trainers, on one process or many."""

import errno
import io
import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.strategies import DDPStrategy

from attriscope.callbacks.training import ProgressBar, SaveInLongEpochs, TrainingRecord
from attriscope.errors import InputError
from attriscope.files import atomic_path
from attriscope.launchers import is_main_process, local_rank, srun_tasks
from attriscope.lightning_modules.checkpoints import read_checkpoint, stamp
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.report.tracking import Tracked, open_wandb
from attriscope.runs.folder import RunFolder
from attriscope.runs.identity import recipe_of
from attriscope.settings import Settings
from attriscope.settings.hardware import TrainerSettings

# Processes explain at their own pace, so one may wait long for another at the end.
LONGEST_WAIT = timedelta(days=2)
ADVICE_THAT_DOES_NOT_APPLY = (
    ".*does not have many workers",
    ".*Checkpoint directory .* exists and is not empty",
    ".*Total length of `.*` across ranks is zero",
    ".*within local rank has zero length",
    ".*The dirpath has changed",
    ".*GPU available but not used",
    ".*LeafSpec",
    ".*The `srun` command is available",
    "Grad strides do not match",  # They differ only along a dimension of size 1.
    ".*your dataloader is not resumable",  # `SharedBatches` goes on from the step.
)


class _SafeCheckpointIO(TorchCheckpointIO):
    """Writes atomically beside the target, and never unpickles objects."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        content = io.BytesIO()  # Torch's own writer would hide a full disk behind a RuntimeError.
        torch.save(checkpoint, content)
        try:
            with atomic_path(Path(path)) as scratch:
                scratch.write_bytes(content.getbuffer())
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            cause = "its disk is full" if full else f"it cannot be written ({error.strerror})"
            remedy = "Any earlier checkpoint is kept: make room, then repeat with the same --out"
            raise InputError(path, cause, remedy) from error

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(path, mapped=False)


class _Saver(ModelCheckpoint):
    """Names its files from their own folder, since a checkpoint is shared, and a folder moves."""

    @property
    def state_key(self) -> str:
        return super().state_key.replace(type(self).__qualname__, ModelCheckpoint.__qualname__)

    def state_dict(self) -> dict[str, Any]:
        return _with_paths(super().state_dict(), lambda path: os.path.relpath(path, self.dirpath))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        folder = Path(str(self.dirpath))
        super().load_state_dict(_with_paths(state_dict, lambda path: str(folder / path)))


def _with_paths(state: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    paths = {key: change(one) for key, one in state.items() if key.endswith("path") and one}
    best = {change(path): score for path, score in state["best_k_models"].items()}
    return state | paths | {"best_k_models": best}


class _WandbCurves(Logger):
    """Lightning's own WandbLogger would send every logged key, and the hyperparameters."""

    name, version = "wandb", None

    def __init__(self, tracked: Tracked) -> None:
        super().__init__()
        self.tracked = tracked

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.tracked.log_epoch({**metrics, "step": step})

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The run's config already holds the settings that may go."""


@contextmanager
def _quiet() -> Iterator[None]:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        for message in ADVICE_THAT_DOES_NOT_APPLY:
            warnings.filterwarnings("ignore", message)
        yield


@contextmanager
def _interruptible(trainer: pl.Trainer, out: str | None) -> Iterator[None]:
    """Lightning turns Ctrl-C into a silent exit with status 1, and SIGTERM into one with 0."""
    try:
        yield
    except SystemExit as stop:
        pressed = isinstance(stop.__context__, KeyboardInterrupt) and trainer.interrupted
        if pressed or trainer.received_sigterm:
            raise KeyboardInterrupt(f"Repeat the command with --out {out} to resume.") from None
        raise


def _accelerator(settings: Settings) -> str:
    chosen, devices = settings.trainer.accelerator, settings.trainer.devices
    if chosen == "auto":
        chosen = "cuda" if torch.cuda.is_available() else "cpu"
    if chosen == "cuda" and (present := torch.cuda.device_count()) < devices:
        raise InputError(
            "--trainer.devices",
            f"{devices} cuda devices are asked for, and {present} are here",
            "Ask for fewer, or give --trainer.accelerator cpu",
        )
    return chosen


def _cluster(hardware: TrainerSettings) -> list[ClusterEnvironment]:
    """Under SLURM, Lightning would assume srun, and save and requeue the job on a signal."""
    if not any(name.startswith("SLURM_") for name in os.environ):
        return []
    if TorchElasticEnvironment.detect():
        return [TorchElasticEnvironment()]
    if not srun_tasks():
        return [LightningEnvironment()]
    os.environ.setdefault("SLURM_NTASKS_PER_NODE", str(hardware.devices))  # Lightning insists.
    slurm = SLURMEnvironment(auto_requeue=False)
    try:
        slurm.validate_settings(hardware.devices, hardware.nodes)
    except ValueError as error:
        raise InputError("--trainer.devices", str(error), "Match them to the job") from error
    return [slurm]


def _trainer(settings: Settings, callbacks: Sequence[pl.Callback], **options: Any) -> pl.Trainer:
    hardware = settings.trainer
    processes = hardware.devices * hardware.nodes
    return pl.Trainer(
        accelerator=_accelerator(settings),
        devices=hardware.devices,
        num_nodes=hardware.nodes,
        strategy=DDPStrategy(timeout=LONGEST_WAIT) if processes > 1 else "auto",
        precision=hardware.precision,
        callbacks=[*callbacks, ProgressBar()],
        plugins=[_SafeCheckpointIO(), *_cluster(hardware)],
        # Under SLURM, Lightning loads any hpc_ckpt_N.ckpt of this folder over the model.
        default_root_dir=Path(str(settings.out), ".lightning"),
        use_distributed_sampler=False,
        enable_model_summary=False,
        **options,
    )


def fit(
    module: pl.LightningModule,
    datamodule: pl.LightningDataModule,
    settings: Settings,
    run: RunFolder,
    trained_on: TrainedOn,
    monitor: str | None = None,
) -> pl.Trainer:
    """Train, from `last.ckpt` if it exists. `best.ckpt` is the epoch with the lowest `monitor`.

    The datamodule shares its batches between devices itself, as `SharedBatches` does.
    """
    record = TrainingRecord(run, stamp(settings.task, recipe_of(settings), trained_on))
    savers = [
        _Saver(
            run.checkpoint_path.parent,
            name,
            monitor=key,
            save_on_train_epoch_end=True,
            enable_version_counter=False,
        )
        for name, key in [*([("best", monitor)] if monitor else []), ("last", None)]
    ]
    tracked = open_wandb(run, settings.wandb) if is_main_process() else None
    with _quiet():
        trainer = _trainer(
            settings,
            [record, SaveInLongEpochs(run), *savers],
            logger=_WandbCurves(tracked) if tracked else False,
            max_epochs=settings.optimiser.epochs,
            max_steps=settings.optimiser.max_steps or -1,
            num_sanity_val_steps=0,
            log_every_n_steps=1,
        )
        resumed = run.checkpoint_path if run.checkpoint_path.exists() else None
        with _interruptible(trainer, settings.out):
            trainer.fit(module, datamodule=datamodule, ckpt_path=resumed)
    return trainer


def fit_in_memory(
    module: pl.LightningModule, datamodule: pl.LightningDataModule, settings: Settings
) -> None:
    """Train a throwaway copy, with no checkpoint or history."""
    with _quiet():
        trainer = _trainer(
            settings,
            [],
            logger=False,
            enable_checkpointing=False,
            max_epochs=settings.optimiser.epochs,
            max_steps=settings.optimiser.max_steps or -1,
        )
        with _interruptible(trainer, settings.out):
            trainer.fit(module, datamodule=datamodule)


def predict(
    module: pl.LightningModule,
    datamodule: pl.LightningDataModule,
    callbacks: Sequence[pl.Callback],
    settings: Settings,
) -> None:
    """Run the callbacks over the samples, and return once every process has finished."""
    # A process has no samples where there are few, or where its own are finished.
    datamodule.allow_zero_length_dataloader_with_multiple_devices = True
    with _quiet():
        trainer = _trainer(
            settings, callbacks, logger=False, enable_checkpointing=False, inference_mode=False
        )
        with _interruptible(trainer, settings.out):
            trainer.predict(module, datamodule=datamodule, return_predictions=False)
        trainer.strategy.barrier()


def predict_alone(
    module: pl.LightningModule,
    datamodule: pl.LightningDataModule,
    callbacks: Sequence[pl.Callback],
    settings: Settings,
) -> None:
    """On this process's own device, whatever the other processes are doing."""
    with _quiet():
        accelerator = _accelerator(settings)
        trainer = pl.Trainer(
            accelerator=accelerator,
            devices=[local_rank()] if accelerator == "cuda" else 1,
            precision=settings.trainer.precision,
            callbacks=list(callbacks),
            plugins=[LightningEnvironment()],
            default_root_dir=Path(str(settings.out), ".lightning"),
            inference_mode=False,
            barebones=True,
        )
        with _interruptible(trainer, settings.out):
            trainer.predict(module, datamodule=datamodule, return_predictions=False)
