"""Settings for video data. Only the standard library is imported, so that --help is quick."""

from dataclasses import dataclass, field
from typing import Any, Literal

from attriscope.errors import InputError

# These describe one set of files, not a model, so a checkpoint must not pass them on.
FILE_SETTINGS = (
    *("box", "image_fps", "label_column", "label_rate"),
    *("metadata", "cache_frames", "cache_labels"),
)
CACHE_TYPES = ("Raw", "Standardized", "DiffNormalized")
BAND = (36.0, 200.0)  # bpm
RateEstimator = Literal["fundamental", "published"]


def stored_reading(video: dict[str, Any]) -> dict[str, Any]:
    """How a stored run or checkpoint read rates. Formats 1 and 2 knew only the papers' way."""
    return {
        "band": video.get("band", [45.0, 150.0]),
        "estimator": video.get("estimator", "published"),
    }


def _require(holds: bool, setting: str, value: object, wanted: str) -> None:
    if not holds:
        raise InputError(f"--{setting}", f"{value} cannot be used", f"Give {wanted}")


@dataclass
class VideoSettings:
    """How videos become clips."""

    size: int = 64
    """Side of the face crop, in pixels."""
    frames: int = 160
    """Frames in a clip."""
    fps: float = 30.0
    """The model's frame rate."""
    resample: bool = True
    """False takes UBFC-rPPG 2's frames as they are, as the paper does. Other data is always
    resampled to the model's rate."""
    steady: bool = False
    """Even the light and hold the face still, in front of the model's own preprocessing."""
    normalise: Literal["clip", "recording", "steady", "none"] = "clip"
    """Z-score each clip and channel, or a whole recording at once. `steady` holds the face still
    and the light even, then does as `clip`. `none` leaves the values 0..255."""
    band: list[float] = field(default_factory=lambda: list(BAND))
    """Lowest and highest heart rate, in bpm."""
    estimator: RateEstimator = "fundamental"
    """How a rate is read from a pulse. `published` is the papers' highest peak after a band-pass,
    which may be a harmonic."""
    box: list[int] | None = None
    """Crop [left, top, width, height] of the upright picture instead of looking for a face."""
    crop: bool = True
    """False gives the model the whole picture, and looks for no face."""
    box_scale: float = 1.5
    """The crop's side, in sides of the detected face."""
    track: bool = True
    """Follow a face that moves. False keeps the crop where the face was first seen, as the paper
    does."""
    image_fps: float | None = None
    """Frame rate of what has no timestamps: images, a bare .h264 stream, a Toolbox cache."""
    label_column: str | None = None
    """Name or number (from 1) of the pulse's column, where a label file leaves it unclear."""
    label_rate: float | None = None
    """Samples a second of label files that have no times."""
    metadata: str | None = None
    """A table with a row a recording: `recording`, `subject`, and any conditions such as light."""
    cache_frames: list[str] | None = None
    """DATA_TYPE of a Toolbox cache whose folder's name lacks it, such as Raw."""
    cache_labels: Literal["Raw", "Standardized", "DiffNormalized"] | None = None
    """LABEL_TYPE of such a cache."""

    def __post_init__(self) -> None:
        if self.steady and self.normalise == "clip":
            self.normalise = "steady"
        _require(8 <= self.size <= 512, "video.size", self.size, "8 to 512 pixels")
        _require(16 <= self.frames <= 4096, "video.frames", self.frames, "16 to 4096 frames")
        _require(5 <= self.fps <= 240, "video.fps", self.fps, "5 to 240 frames a second")
        if self.band == list(BAND):  # Under 7 fps, the fastest rates cannot be seen.
            self.band = [BAND[0], min(BAND[1], 29 * self.fps)]
        _require(
            len(self.band) == 2 and 0 < self.band[0] < self.band[1] - 5 < 30 * self.fps - 5,
            "video.band",
            self.band,
            f"[lowest, highest] in bpm, over 5 apart and between 0 and {30 * self.fps:g}",
        )
        _require(
            self.box is None or (len(self.box) == 4 and min(self.box) >= 0 < min(self.box[2:])),
            "video.box",
            self.box,
            "[left, top, width, height] in pixels",
        )
        _require(0.5 <= self.box_scale <= 4, "video.box_scale", self.box_scale, "0.5 to 4")
        _require(
            set(self.cache_frames or ()) <= set(CACHE_TYPES),
            "video.cache_frames",
            self.cache_frames,
            f"one or more of {', '.join(CACHE_TYPES)}",
        )
        for name, rate in (("image_fps", self.image_fps), ("label_rate", self.label_rate)):
            _require(rate is None or 1 <= rate <= 1e5, f"video.{name}", rate, "a rate in Hz")


@dataclass
class SplitSettings:
    """Which subjects train, validate and test."""

    test_share: float = 0.3
    """Share of the subjects to test on. UBFC-rPPG 2 has the paper's list instead, unless 0."""
    validation_share: float = 0.0
    """Share of the training subjects to hold out for validation."""
    test_data: str | None = None
    """Test on all of this path, and train on all of --data."""
    by_folder: bool = False
    """Say that each folder of your own videos, or without folders each video, is another person.
    Otherwise --video.metadata must say who is who."""

    def __post_init__(self) -> None:
        for name in ("test_share", "validation_share"):
            share = getattr(self, name)
            _require(0 <= share < 1, f"split.{name}", share, "a share from 0 to below 1")


@dataclass
class SkinSettings:
    """Where skin masks come from: BiSeNet if its weights are present, else a built-in mask."""

    weights: str | None = None
    """Path of parsing_bisenet.pth, if it is not in the cache folder."""
    download: bool = False
    """Download BiSeNet's weights from facexlib's release page, if they are missing."""
