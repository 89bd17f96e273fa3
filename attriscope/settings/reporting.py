"""Settings for Weights & Biases."""

import os
from dataclasses import dataclass
from typing import Literal


@dataclass
class WandbSettings:
    """Weights & Biases, which gets a copy of the results."""

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    """`auto` follows WANDB_MODE; without it, online when logged in and offline otherwise."""
    project: str | None = None
    """The W&B project. Default: WANDB_PROJECT, or `attriscope`."""
    entity: str | None = None
    """The W&B user or team. Default: your own."""
    name: str | None = None
    """The run's name in W&B. Default: the run folder's."""
    log_checkpoint: bool = False
    """After training, upload the checkpoint as an artifact."""

    def project_name(self) -> str:
        return self.project or os.environ.get("WANDB_PROJECT") or "attriscope"
