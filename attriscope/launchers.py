"""Who started this process, known from the environment before any Trainer exists."""

import os

from attriscope.errors import InputError
from attriscope.settings.hardware import TrainerSettings


def srun_tasks() -> int:
    """How many copies of this program srun started; 0 where it started one or none.

    SLURM_NTASKS says only what was allocated: `sbatch` sets it without srun. With `--pty`, srun
    starts shells.
    """
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS") or 0)
    return tasks if tasks > 1 and "SLURM_PTY_PORT" not in os.environ else 0


def launched_processes() -> int:
    """How many torchrun, srun or Lightning started; 0 if none of them did."""
    return int(os.environ.get("WORLD_SIZE") or srun_tasks())


def is_main_process() -> bool:
    for name in ("RANK", "SLURM_PROCID"):
        if name in os.environ:
            return os.environ[name] == "0" and os.environ.get("LOCAL_RANK", "0") == "0"
    return all(os.environ.get(name, "0") == "0" for name in ("LOCAL_RANK", "NODE_RANK"))


def local_rank() -> int:
    """This process's place on its own machine."""
    return int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)


def check_launch(hardware: TrainerSettings) -> None:
    """Refuse what would use fewer devices than asked for, or wait for processes for ever."""
    launched, processes = launched_processes(), hardware.devices * hardware.nodes
    if launched and launched != processes:
        raise InputError(
            "--trainer.devices",
            f"{launched} processes were started, but devices times nodes is {processes}",
            "Give --trainer.devices and --trainer.nodes to match the launcher",
        )
    if hardware.nodes > 1 and not launched and "NODE_RANK" not in os.environ:
        raise InputError(
            "--trainer.nodes",
            "nothing has started this command on the other nodes",
            "Start it with torchrun, or with srun and one task a device",
        )
