"""The `shift` section of the settings."""

from dataclasses import dataclass, field


@dataclass
class ShiftSettings:
    """The distribution-shift experiments."""

    encoders: list[str] = field(default_factory=list)
    """More encoders for the random-forest table, beside the one that --ckpt names."""
