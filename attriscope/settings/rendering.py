"""Settings of the pulse renderer."""

from dataclasses import dataclass, field
from typing import Literal

from attriscope.errors import InputError

MOST_RECORDINGS = 1_000_000
STRONGEST_PULSE = 10  # Percent.


@dataclass
class RenderSettings:
    """Video rendered from still faces, used when the data is a folder of photographs or absent."""

    train_clips: int = 64
    """Clips in one training epoch. Every epoch has new ones."""

    train_frames: int | None = None
    """Frames in a training clip, if not video.frames. Shorter clips give more steps a minute."""

    recordings: int = 3
    """Recordings to validate, test or explain. Each has two clips, or one if planted."""

    pulse_strength: list[float] = field(default_factory=lambda: [0.5, 2.0])
    """Weakest and strongest pulse, as percent of the skin's green. Real skin has about 0.2."""

    head_start: float = 1.0
    """Training's first epoch has a pulse this many times stronger; the excess halves each epoch."""

    compressed_share: float = 0.25
    """Share of the recordings that pass through H.264."""

    planted: bool = False
    """Put the pulse only in a known part of each clip, as ground truth for explanations."""

    test_faces: Literal["test", "validation"] = "test"
    """Faces to test or explain on. Develop a method on `validation`, then measure it on `test`."""

    def __post_init__(self) -> None:
        strength, frames = self.pulse_strength, self.train_frames
        ordered = len(strength) == 2 and 0 < strength[0] <= strength[1] <= STRONGEST_PULSE
        whole = frames is None or (16 <= frames <= 4096 and frames % 8 == 0)
        for name, holds, wanted in (
            ("train_clips", 1 <= self.train_clips <= MOST_RECORDINGS, f"1 to {MOST_RECORDINGS}"),
            ("recordings", 1 <= self.recordings <= MOST_RECORDINGS, f"1 to {MOST_RECORDINGS}"),
            ("train_frames", whole, "a multiple of 8 from 16 to 4096"),
            (
                "pulse_strength",
                ordered,
                f"[weakest, strongest], above 0 and up to {STRONGEST_PULSE}",
            ),
            ("head_start", 1 <= self.head_start <= 100, "1 to 100"),
            ("compressed_share", 0 <= self.compressed_share <= 1, "a share from 0 to 1"),
        ):
            if not holds:
                cause = f"{getattr(self, name)} cannot be used"
                raise InputError(f"--render.{name}", cause, f"Give {wanted}")
