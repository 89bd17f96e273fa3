"""Pulse models that are not one of our checkpoints."""

from dataclasses import dataclass

ESTIMATORS = ("green", "chrom", "pos")


@dataclass
class ToolboxSettings:
    """A model of rPPG-Toolbox, whose weights --ckpt names."""

    path: str | None = None
    """Your checkout of rPPG-Toolbox, from which the network is imported."""
    config: str | None = None
    """Their YAML file for that model."""
