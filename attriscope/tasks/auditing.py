"""What the audits of both domains share."""

import pytorch_lightning as pl

from attriscope.callbacks.audit import Conduct, RunAudit
from attriscope.datamodules.jobs import Jobs
from attriscope.launchers import is_main_process
from attriscope.runs.baseline import finished_audit
from attriscope.runs.folder import RunFolder
from attriscope.settings import Settings
from attriscope.trainers import predict
from attriscope.xai.audit.test import Audit


def begin_audit(run: RunFolder) -> None:
    """Call it before the first sample, so that a run which is killed reads as unfinished.

    A run that has grown tries its tests afresh, since they draw from all of its samples.
    """
    if is_main_process():
        planned, audit = run.manifest().planned, run.audit() or Audit()
        if audit.samples != planned:
            run.write_audit(Audit(samples=planned, inputs=audit.inputs))


def run_audit(
    module: pl.LightningModule, run: RunFolder, settings: Settings, conduct: Conduct
) -> None:
    """Call `conduct` in every process, with the module on its device."""
    processes = range(settings.trainer.devices * settings.trainer.nodes)
    baseline = finished_audit(settings.baseline, "--baseline") if settings.baseline else Audit()
    callback = RunAudit(run, conduct, seed=settings.seed, budget=settings.budget, baseline=baseline)
    predict(module, Jobs({str(one): None for one in processes}, ()), [callback], settings)
