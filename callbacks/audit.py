"""The callback that lets the audit's runner loop in `Trainer.predict`, and saves each step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pytorch_lightning as pl
import torch.distributed
from tqdm import tqdm

from attriscope.runs.folder import RunFolder
from attriscope.xai.audit.runner import Processes, Runner
from attriscope.xai.audit.test import Audit

# It is given `Runner` with the folder's audit, the processes, the seed and the budget filled in.
Conduct = Callable[[Callable[..., Runner]], None]


class RunAudit(pl.Callback):
    """Every process has one batch, in which it conducts the whole audit with the others."""

    def __init__(self, run: RunFolder, conduct: Conduct, **settings: Any) -> None:
        self.run, self.conduct, self.settings = run, conduct, settings

    def on_predict_batch_end(self, trainer: pl.Trainer, *_: Any, **__: Any) -> None:
        audit = trainer.strategy.broadcast(self.run.audit() or Audit())
        processes = processes_of(trainer)
        is_quiet = None if trainer.is_global_zero else True
        with tqdm(desc="Testing", unit=" tests", leave=False, disable=is_quiet) as bar:

            def save(audit: Audit) -> None:
                if trainer.is_global_zero:
                    self.run.write_audit(audit)
                bar.total = len(audit.outcomes)
                bar.set_postfix(inputs=audit.inputs, refresh=False)
                bar.update(sum(one.done for one in audit.outcomes.values()) - bar.n)
                if any(_gather(trainer, trainer.received_sigterm)):
                    raise SystemExit

            made = partial(Runner, audit=audit, processes=processes, after_step=save)
            self.conduct(partial(made, **self.settings))
            audit.finished = True
            save(audit)


def processes_of(trainer: pl.Trainer) -> Processes:
    return Processes(trainer.global_rank, trainer.world_size, partial(_gather, trainer))


def _gather(trainer: pl.Trainer, own: Any) -> list[Any]:
    everyone = [own] * trainer.world_size
    if trainer.world_size > 1:
        torch.distributed.all_gather_object(everyone, own)
    return everyone
