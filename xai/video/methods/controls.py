"""Maps that never look at the model. A method has to beat these to have explained anything."""

import torch

from attriscope.xai import faithfulness
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.maps import Map

VIDEO.method("A control: random values.", control=True)(faithfulness.random)


@VIDEO.method("A control: a fixed blob in the middle.", control=True)
def centre(case: ClipCase) -> Map:
    """Returns a Gaussian on the middle of the grid, with σ a quarter of its side."""
    offsets = (torch.arange(case.side) - (case.side - 1) / 2) / (case.side / 4)
    return Map.of(torch.exp(-(offsets[:, None] ** 2 + offsets**2) / 2).expand(case.bins, -1, -1))
