"""A small drawn face with a pulse, and models of it whose workings are known."""

from functools import cache

import numpy as np
import torch

from attriscope.datamodules.video.regions import face_regions
from attriscope.xai.plan import Plan
from attriscope.xai.samples import ClipSample
from attriscope.xai.video import interference
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.models import PulseNetwork

_blank = face_regions(np.zeros((96, 96, 3), np.uint8), (32, 32), 1.5)
REGIONS = {name: torch.from_numpy(mask) for name, mask in _blank.masks.items()}
SKIN = ~(REGIONS["hair"] | REGIONS["clothes"] | REGIONS["background"])


class Mixture(torch.nn.Module):
    """A weighted sum of the green pixels."""

    def __init__(self, weights):
        super().__init__()
        self.weights = weights

    def forward(self, video):
        return (video[:, :, 1] * self.weights).sum((2, 3))


@cache
def still_face():
    down, across = torch.arange(32.0)[:, None], torch.arange(32.0)
    texture = 1 + 0.15 * (0.9 * down).sin() + 0.15 * (0.8 * across).cos()
    colours = torch.tensor([[170.0, 125, 100], [90, 110, 130]])[..., None, None]
    return (torch.where(SKIN, *colours) * texture).expand(160, -1, -1, -1).contiguous()


def face(bpm=72, percent=0.3):
    wave = interference.rhythm(still_face(), bpm, 30)
    noise = torch.randn(still_face().shape, generator=torch.Generator().manual_seed(0))
    return (
        interference.coloured_light(still_face(), wave, percent, interference.BLOOD, SKIN)
        + 0.2 * noise
    )


def case_of(network, picture, gradients=True):
    model = PulseNetwork(network)
    if not gradients:
        model.capabilities = ()
    return ClipCase(model, picture, regions=REGIONS)


def inspected(case, name):
    sample = ClipSample("clip", "")
    Plan(VIDEO, inspections=[VIDEO.metrics[name]]).run(case, sample)
    return {(one.method, one.metric): one.value for one in sample.records}, sample.as_json()
