"""Where a run is computed."""

from dataclasses import dataclass
from typing import Literal

from attriscope.errors import InputError, require_positive


@dataclass
class TrainerSettings:
    """Hardware."""

    accelerator: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a CUDA GPU where there is one, else the CPU."""
    devices: int = 1
    """Processes on each node: GPUs, or CPU processes."""
    nodes: int = 1
    """Machines, started by torchrun or SLURM."""
    precision: Literal["32-true", "bf16-mixed", "16-mixed"] = "32-true"
    """Mixed precision is an approximation."""
    workers: int = 0
    """Data-loading processes for each device, in training."""

    def __post_init__(self) -> None:
        require_positive("trainer", devices=self.devices, nodes=self.nodes)
        if self.workers < 0:
            raise InputError("--trainer.workers", "it is negative", "Give 0 or more")
