"""The real command in processes of its own, forked from one that has imported the libraries."""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from subprocess import CompletedProcess

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["attriscope.trainers", "attriscope.tasks.text_evaluation"])
PATIENCE = 600


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return str(listener.getsockname()[1])


def as_torchrun(processes=2):
    """The environment that torchrun gives each process."""
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "TORCHELASTIC_RUN_ID": "test"}
    shared |= {"WORLD_SIZE": str(processes), "GROUP_RANK": "0"}
    return [{**shared, "RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(processes)]


def run_in(environments, *arguments, cwd=None, kill_after=None, rendered=False):
    """One process for each environment. `kill_after` counts written samples, or training steps."""
    with tempfile.TemporaryDirectory() as folder:
        errors = Path(folder, "stderr")
        shared = [str(one) for one in arguments], cwd or Path.cwd(), errors, kill_after, rendered
        ranks = [
            FORKS.Process(target=_run, args=({**os.environ, **one}, *shared))
            for one in environments
        ]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join(PATIENCE)
            if rank.exitcode != 0:
                for other in ranks:
                    other.kill()
        status = next((rank.exitcode for rank in ranks if rank.exitcode != 0), 0)
        return CompletedProcess(arguments, status, stderr=errors.read_text())


def _run(environment, arguments, cwd, errors, kill_after, rendered):
    import pytorch_lightning as pl
    import torch

    from attriscope.cli import main
    from attriscope.runs.samples import SampleStore
    from tests.support.rendering import rendering

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    os.dup2(os.open(errors, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    torch.set_num_threads(1)
    pl.utilities.rank_zero_only.rank = int(
        environment.get("RANK", environment.get("SLURM_PROCID", 0))
    )
    while "WAITS_FOR" in environment and not Path(environment["WAITS_FOR"]).exists():
        time.sleep(0.05)
    if kill_after is not None:
        SampleStore.write = _dying(SampleStore.write, kill_after)
        pl.LightningModule.on_before_backward = _dying(lambda *_: None, kill_after)
    with rendering(rendered):
        sys.exit(main(arguments))


def _dying(function, calls):
    made = count()

    def counted(*arguments):
        if next(made) == calls:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)

    return counted
