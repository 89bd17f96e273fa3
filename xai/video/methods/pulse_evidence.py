"""Where the model both listens and hears the pulse.

A gradient alone shows where a pulse would matter, which may be where there is none. This is
gradient times input, for the part of the input that beats with the predicted waveform.
"""

import torch
import torch.nn.functional as F

from attriscope.xai.video.case import Case, standardise
from attriscope.xai.video.maps import Explanation
from attriscope.xai.video.methods.pulse_correlation import beat_amplitude
from attriscope.xai.video.methods.pulse_gradient import input_gradients

PROJECTIONS = 2


def pulse_evidence(case: Case) -> Explanation:
    """The power of each cell's first-order effect on the waveform, frame by frame."""
    beat = standardise(case.waveform)[:, None, None, None] * beat_amplitude(case)
    effects = torch.stack([(one * beat).sum(1) for one in input_gradients(case, PROJECTIONS)])
    return Explanation.of(case.pool(F.adaptive_avg_pool2d(effects, case.side).square().sum(0)))
