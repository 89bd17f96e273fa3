"""Where the video beats with the model's waveform. It needs only that waveform."""

import torch
from torch import Tensor

from attriscope.xai.video.case import Case, standardise
from attriscope.xai.video.maps import Explanation


def beat_amplitude(case: Case) -> Tensor:
    """`[3, H, W]`: each pixel's least-squares coefficient on the standardised waveform."""
    shape = standardise(case.waveform)
    return torch.tensordot(shape, case.clip - case.clip.mean(0), dims=1) / (len(shape) - 1)


def pulse_correlation(case: Case) -> Explanation:
    """The power of that beat. It says where the pulse is, not whether the model reads it there."""
    amplitude = torch.nn.functional.adaptive_avg_pool2d(beat_amplitude(case), case.side)
    return Explanation.of(amplitude.square().sum(0, keepdim=True))
