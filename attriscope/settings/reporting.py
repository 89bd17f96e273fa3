"""Settings for the report, and for its copy in Weights & Biases."""

import os
from dataclasses import dataclass, field
from typing import Literal

from attriscope.errors import require_positive


@dataclass
class ReportSettings:
    """The report."""

    private: bool = False
    """Keep faces, texts, names and paths out of the report and its figures, as out of W&B."""
    samples: list[str] = field(default_factory=list)
    """Show only the samples with these ids or groups; `*` matches anything."""
    most: int | None = None
    """Show at most this many samples, the worst. By default, as many as fit in 30 MB."""

    def __post_init__(self) -> None:
        require_positive("report", most=self.most)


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
    """The run's name in W&B. Default: the command, the task and the time."""
    personal: bool = False
    """Also send faces, texts, names, paths, the host and the command line."""
    log_checkpoint: bool = False
    """After training, upload the checkpoint as an artifact."""

    def project_name(self) -> str:
        return self.project or os.environ.get("WANDB_PROJECT") or "attriscope"
