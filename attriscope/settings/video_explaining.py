"""Settings for explaining video."""

from dataclasses import dataclass, field
from typing import Literal

from attriscope.errors import InputError


@dataclass
class ExplainSettings:
    """Video explanations."""

    groups: int = 8
    """SaCo's K: how many groups of cells are masked. The curves take as many steps."""
    steps: int = 20
    """Beyond Intuition's integration steps."""
    top_k: list[int] = field(default_factory=list)
    """Measure leakage again with each of these numbers of kept regions."""
    flow_solver: Literal["dinic", "networkx"] = "dinic"
    """`networkx` is the reference for attention flow. It gives the same values, in minutes."""
    layer: str | None = None
    """Grad-CAM's layer, by its name in the network. By default the last that keeps a picture."""
    memory_mb: int = 2000
    """On a GPU, about how much memory one batch of masked clips or steps may take."""

    def __post_init__(self) -> None:
        if not 2 <= self.groups <= 64:
            raise InputError(
                "--explain", f"{self.groups} groups cannot be compared", "Give 2 to 64"
            )
        if min(self.steps, self.memory_mb, *self.top_k) < 1:
            raise InputError(
                "--explain", "steps, memory_mb and top_k are not all positive", "Give 1 or more"
            )


@dataclass
class AblateSettings:
    """Artefact ablation: replace some frames of a clip, and explain it again."""

    clips: list[str] = field(default_factory=list)
    """The clips to ablate, by the ids in records.csv."""
    worst: int = 0
    """Also ablate this many clips, those with the lowest SaCo."""
    frames: list[int] = field(default_factory=list)
    """The frames to replace, counted from 0. By default each clip's outlying frames."""

    def __post_init__(self) -> None:
        if min([self.worst, *self.frames]) < 0:
            raise InputError("--ablate", "worst or a frame is negative", "Count from 0")
        if self.frames and not (self.clips or self.worst):
            raise InputError(
                "--ablate", "frames are given, but no clip", "Add --ablate.clips or --ablate.worst"
            )
