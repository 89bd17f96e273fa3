"""Running an audit's tests during a user's own training."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import isnan, nan
from os import PathLike
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.utilities.seed import isolate_rng

from attriscope.callbacks.audit import processes_of
from attriscope.callbacks.monitored import Monitored, MonitoredClips, MonitoredTexts, holds_clips
from attriscope.errors import InputError, require_positive
from attriscope.lightning_modules.video.freezing import frozen
from attriscope.runs.baseline import finished_audit
from attriscope.runs.folder import RunFolder
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.audit.augmentation import failed_tests
from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Outcome, Test

# Inputs for each training sample. A training step costs about three forward passes, so this is 4%.
SHARE = 0.12


class Monitor(pl.Callback):
    """Runs tests at each validation of `Trainer.fit`, and logs how often they fail.

    It logs `test/<id>/rate` for each test, and their highest as `tests/worst_rate`, which is NaN
    while the model gives one answer to all. Without a validation loader it runs after each epoch.
    It leaves the weights, the mode and the random state as they were.

    Args:
        data: Held-out texts, as `evaluate` takes them. Or a path of videos, or raw clips
            `[T, 3, H, W]` in 0..255, each alone or in a pair with its pulse wave.
        tests: Names and functions, as `evaluate` takes them, such as `phrase:reuters`.
            Without these or `run`: `digits`, `case`, `start` and `end`, or `flicker`.
        run: An audit, or its folder, whose failed tests are run too.
        model: What `evaluate` would be given, sharing the weights that are trained: such as
            `(network, tokenizer)`, a function or a `PulseModel`. By default the LightningModule,
            whose `forward` then takes a list of texts, or raw clips `[B, T, 3, H, W]`.
        classifier: For texts, as `evaluate` takes it, such as `{"outputs": "logits"}`. A model
            that has other names for its classes than `run`'s must have them in the same order.
        trials: Samples for each test. By default as many as take about 4% of the training's
            time, but at least 8 texts or 2 clips.
        fps: The clips' frame rate, without a `PulseModel`.
        seed: The seed of the tests' changes, which are the same at every validation.
    """

    def __init__(
        self,
        data: Any,
        tests: Sequence[str | Callable[..., Any]] | str | Callable[..., Any] | None = None,
        *,
        run: str | PathLike[str] | None = None,
        model: Any = None,
        classifier: Mapping[str, Any] | None = None,
        trials: int | None = None,
        fps: float = 30.0,
        seed: int = 0,
    ) -> None:
        require_positive("", trials=trials)
        saved = [] if run is None else failed_tests(finished_audit(run, "Monitor"))
        named = tests.split(",") if isinstance(tests, str) else tests
        named = [named] if callable(named) else named
        if not saved and named is not None and all(one == "phrase" for one in named):
            remedy = "Name some, such as `digits` or `phrase:reuters`, or give an audit as `run=`"
            raise InputError("Monitor", "it has no test to run", remedy)
        self._monitored: Monitored
        if holds_clips(data, model):
            self._monitored = MonitoredClips(data, named, saved, model, fps)
        else:
            facts = {} if run is None else RunFolder(run).manifest().facts
            settings = ClassifierSettings(**classifier or {})
            labels = facts.get("model/labels", [])
            self._monitored = MonitoredTexts(data, named, saved, model, settings, labels)
        self._trials, self._seed = trials, seed

    def on_validation_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if not trainer.sanity_checking:
            self._run(trainer, pl_module)

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if not trainer.enable_validation:
            self._run(trainer, pl_module)

    def _run(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        monitored = self._monitored
        with isolate_rng(), frozen(module), frozen(monitored.network(module)):
            make = partial(Runner, seed=self._seed, processes=processes_of(trainer))
            runner, tests = monitored.prepare(module, make, partial(self._trials_for, trainer))
            runner.first = runner.most = self._trials_for(trainer, tests)
            outcomes = runner.run(tests)
        rates = {
            one.id: _rate([each for each in outcomes if each.test.id == one.id]) for one in tests
        }
        worst = max((one for one in rates.values() if not isnan(one)), default=nan)
        logged = {f"test/{name}/rate": one for name, one in rates.items()}
        logged["tests/worst_rate"] = nan if monitored.is_constant(runner) else worst
        module.log_dict(logged, batch_size=1, sync_dist=True)

    def _trials_for(self, trainer: pl.Trainer, tests: list[Test]) -> int:
        """Decided once, so that the rates of all validations can be compared."""
        if self._trials is None:
            affordable = SHARE * _trained_between(trainer) / sum(one.cost for one in tests)
            self._trials = trainer.strategy.broadcast(max(self._monitored.fewest, int(affordable)))
        return self._trials


def _trained_between(trainer: pl.Trainer) -> float:
    """Samples, from one validation to the next."""
    if trainer.train_dataloader is None:
        return 0
    size = getattr(trainer.train_dataloader, "batch_size", None) or 1
    batches = trainer.val_check_batch if trainer.enable_validation else trainer.num_training_batches
    batches = min(batches or 0, trainer.fit_loop.epoch_loop.total_batch_idx + 1)
    return batches * (trainer.check_val_every_n_epoch or 1) * size * trainer.world_size


def _rate(variants: list[Outcome]) -> float:
    """The highest, among the variants that met enough samples to be compared with the others."""
    enough = max(1, max(len(one.trials) for one in variants) / 4)
    failed = [[trial.failed for trial in one.trials] for one in variants]
    return max((sum(one) / len(one) for one in failed if len(one) >= enough), default=nan)
