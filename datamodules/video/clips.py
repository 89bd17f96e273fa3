"""Clips and the sets that hold them, whatever their source, and how they are normalised."""

from abc import abstractmethod
from dataclasses import dataclass, field
from math import nan
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from attriscope.datamodules.video.steadying import steady


class Clip(NamedTuple):
    """One clip, or after collation a batch of them."""

    id: str
    recording: str
    group: str  # The subject.
    position: int  # Among the recording's clips.
    video: Tensor  # [T, 3, H, W] float32, normalised.
    label: Tensor  # [T] float32, standardised; all NaN without a usable label.
    face: Tensor  # [S, S, 3] uint8: the first frame, for the skin mask and the report.
    planted_area: Tensor = torch.empty(0)  # [H, W] in 0..1, where a rendered pulse is, if known.
    planted_time: Tensor = torch.empty(0)  # [T] in 0..1, when it is.
    still: bool = False  # As its recording.
    picture: Tensor = torch.empty(0)  # [T, 3, H, W] float32 in 0..255; rounding would cost pulse.
    # Of the whole recording's pictures, over every frame and channel:
    mean: float = nan
    deviation: float = nan
    difference_deviation: float = nan  # Of `relative_differences`; with `normalise: none` only.
    face_lost: bool = False  # Whatever a model reads from it is not of the face.
    true_rate: float = nan  # In bpm, where the label is a list of rates and no waveform.
    identity: str = ""  # The same in two runs only for the same footage, however it was cropped.
    next_picture: Tensor = torch.empty(0)  # [3, H, W], if any; with `normalise: none` only.
    head_turned: bool = False  # It is read and scored, with a doubt.


@dataclass(frozen=True)
class Recording:
    """What became of one input video. A skipped one has no clips, and its reason as the note."""

    name: str
    group: str
    status: str  # "done" or "skipped"; or "training" or "validation" where it served for that.
    clips: int = 0
    fps: float | None = None  # The source's own rate.
    labelled: bool = False
    note: str = ""
    conditions: dict[str, str] = field(default_factory=dict)  # Such as skin tone or light.
    still: bool = False  # A photograph: whatever rate a model reads from it is no pulse.
    lost_clips: int = 0  # Of its clips, those without the face.
    turned_clips: int = 0  # Those in which the head turns away.
    face_size: int | None = None  # Its width in the source's pixels.


def clip_id(recording: str, position: int) -> str:
    return f"{recording}_{position:03d}"


class ClipSet(Dataset[Clip]):
    """The clips of some recordings, in order."""

    def __init__(self, recordings: list[Recording]) -> None:
        self.recordings = recordings
        self.entries = [(one, position) for one in recordings for position in range(one.clips)]

    @abstractmethod
    def load(self, recording: Recording, position: int) -> Clip: ...

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Clip:
        return self.load(*self.entries[index])

    def recompressed(self, recording: Recording, position: int, crf: float) -> np.ndarray | None:
        """The clip's picture after its whole frames went through H.264, if there are such."""
        return None

    def shows_face(self, recording: Recording, position: int) -> bool:
        return True

    def in_epoch(self, index: int, epoch: int) -> Clip:
        """The clip to train on. A set that makes its clips can give a new one each epoch."""
        return self[index]


SMALLEST_DEVIATION = 1e-6  # A constant channel becomes zeros, not NaN.


def picture_fields(
    frames: np.ndarray, normalise: str, mean: float, deviation: float
) -> dict[str, Any]:
    """A clip's `picture`, `video`, `mean` and `deviation`, from [T, H, W, 3] in 0..255."""
    picture = torch.from_numpy(np.array(frames.transpose(0, 3, 1, 2), np.float32, order="C"))
    video = normalised(picture, normalise, mean, deviation)
    return {"picture": picture, "video": video, "mean": mean, "deviation": deviation}


def normalised(picture: Tensor, normalise: str, mean: float, deviation: float) -> Tensor:
    """What RhythmFormer is given for [T, 3, H, W] in 0..255. Differentiable."""
    if normalise == "none":
        return picture
    if normalise == "recording":  # As published weights expect.
        return (picture - mean) / max(deviation, SMALLEST_DEVIATION)
    video = steady(picture) if normalise == "steady" else picture
    video = video - video.mean(dim=(0, 2, 3), keepdim=True)
    variance = video.square().mean(dim=(0, 2, 3), keepdim=True)
    return video / variance.clamp(min=SMALLEST_DEVIATION**2).sqrt()


def relative_differences(frames: np.ndarray) -> np.ndarray:
    """Each frame's change to the next, over their sum (Chen and McDuff 2018)."""
    return (frames[1:] - frames[:-1]) / (frames[1:] + frames[:-1] + 1e-7)
