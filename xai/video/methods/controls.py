"""Maps that never look at the model. A method has to beat these to have explained anything."""

import torch

from attriscope.xai.video.case import Case
from attriscope.xai.video.maps import Explanation


def _steady(case: Case, salience: torch.Tensor) -> Explanation:
    return Explanation.of(salience.expand(case.bins, -1, -1))


def random(case: Case) -> Explanation:
    generator = torch.Generator().manual_seed(case.seed)
    return _steady(case, torch.rand(case.side, case.side, generator=generator))


def centre(case: Case) -> Explanation:
    """A Gaussian on the middle of the grid, with σ a quarter of its side."""
    offsets = (torch.arange(case.side) - (case.side - 1) / 2) / (case.side / 4)
    return _steady(case, torch.exp(-(offsets[:, None] ** 2 + offsets**2) / 2))
