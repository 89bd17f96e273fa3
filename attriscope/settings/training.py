"""How a model is optimised, and RhythmFormer's size."""

from dataclasses import dataclass, field
from typing import Literal

from attriscope.errors import InputError, require_positive


@dataclass
class OptimiserSettings:
    """Training."""

    epochs: int = 8
    """Passes over the training data."""
    batch_size: int = 4
    """Samples a step, in total over all devices."""
    learning_rate: float = 9e-3
    """The schedule's peak."""
    max_steps: int | None = None
    """Stop after this many steps; the schedule ends there too."""
    augment: bool = True
    """Video: flip clips and resample them in time."""
    rivals: bool = False
    """Video: add rival rhythms to clips at random: flicker, coloured light, a nod, a lamp."""
    time_weight: float = 0.2
    """Video: the weight of the loss's Pearson term."""
    pick_on_test: bool = False
    """Video: keep the epoch that does best on the test subjects, as the paper does."""

    def __post_init__(self) -> None:
        require_positive(
            "optimiser",
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            max_steps=self.max_steps,
        )


@dataclass
class TwinSettings:
    """Video twins: copies of a pulse model that are taught a shortcut."""

    shortcuts: list[Literal["lamp", "nod", "cheek"]] = field(
        default_factory=lambda: ["lamp", "nod", "cheek"]
    )
    """One twin for each."""
    steps: int = 120
    """Steps of teaching, of one clip each."""
    learning_rate: float = 0.02
    """The peak, as a share of the size of each layer's weights."""
    lamp: float = 10.0
    """The lamp's swing, in percent."""
    nod: float = 0.5
    """The nod's swing, in pixels of 64."""
    cheek: float = 1.0
    """The pulse that is painted on the face, in percent of its green."""

    def __post_init__(self) -> None:
        numbers = {name: one for name, one in vars(self).items() if name != "shortcuts"}
        require_positive("twins", **numbers)
        if not self.shortcuts:
            raise InputError("--twins.shortcuts", "it is empty", "Give some of: lamp, nod, cheek")


STEM_STRIDE = 4
REGION_SIDE = 2
LEVELS = 3


@dataclass
class ModelSettings:
    """RhythmFormer. The defaults are the small size; the paper has 64, 4 and 4 at 128 px."""

    width: int = 32
    """Channels of a token."""
    heads: int = 2
    """Attention heads."""
    patch: int = 2
    """Side of a token, in stem features of 4 pixels each."""
    top_k: int = 40
    """Regions that each region attends to."""

    def __post_init__(self) -> None:
        require_positive("model", **vars(self))
        if self.width % self.heads:
            raise InputError(
                "--model.heads",
                f"{self.heads} heads do not divide a width of {self.width}",
                "Choose a width that is a multiple of the heads",
            )

    def check_clip(self, size: int, frames: int) -> None:
        """Refuse clips that do not divide into whole regions at every level."""
        for flag, value, unit in (
            ("--video.size", size, STEM_STRIDE * self.patch * REGION_SIDE),
            ("--video.frames", frames, 2**LEVELS),
        ):
            if value % unit:
                raise InputError(
                    flag, f"this model cannot divide {value} evenly", f"Give a multiple of {unit}"
                )


PAPER_MODEL = ModelSettings(width=64, heads=4, patch=4)
