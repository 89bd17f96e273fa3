"""Explaining clips again with some of their frames replaced."""

from collections import defaultdict
from collections.abc import Sequence

from torch import Tensor

from attriscope.callbacks.sample_writer import Explained
from attriscope.callbacks.video.explanation import VideoExplanation
from attriscope.datamodules.video.clips import Clip
from attriscope.runs.samples import Sample, SampleStore
from attriscope.xai.video.ablation import outlying_frames, replace_frames
from attriscope.xai.video.registry import CONTROLS


class ArtefactAblation(VideoExplanation):
    """The face, and so the skin mask, stays that of the original clip."""

    frames: Sequence[int] = ()  # By default each clip's outlying frames.

    def explain_clip(self, clip: Clip, waveform: Tensor | None = None) -> Explained:
        frames = sorted(set(self.frames)) or outlying_frames(clip.video)
        if frames:
            sample, arrays = super().explain_clip(
                clip._replace(video=replace_frames(clip.video, frames))
            )
        else:
            sample, arrays = Sample(clip.id, clip.group, skipped="no frame is an outlier"), {}
        sample.details |= {"replaced_frames": frames, "requested_frames": list(self.frames)}
        return sample, arrays

    def finished(self) -> set[str]:
        return {one.id for one in self.store if one.details["requested_frames"] == [*self.frames]}


def lowest_saco(samples: SampleStore, count: int) -> list[str]:
    """The clips with the lowest SaCo under any one method, which is how the paper picks."""
    scores: dict[str, list[float]] = defaultdict(list)
    for sample in samples:
        for method, metric, value, _ in sample.records:
            if metric == "saco" and method not in CONTROLS and value is not None:
                scores[sample.id].append(value)
    return sorted(scores, key=lambda name: min(scores[name]))[:count]
