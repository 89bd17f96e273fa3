"""GUTEK with regions of the face crop in place of sentences. It needs only the model's outputs."""

import torch

from attriscope.xai.gutek import fit_effects, neighbourhood
from attriscope.xai.video.case import Case
from attriscope.xai.video.maps import Explanation

REGIONS_A_SIDE = 4


def gutek(case: Case) -> Explanation:
    regions, shape = REGIONS_A_SIDE**2, (-1, REGIONS_A_SIDE, REGIONS_A_SIDE)
    kept = neighbourhood(regions, 1 + regions, case.seed)
    closeness = -case.impacts(torch.from_numpy(~kept).view(shape))
    effects = torch.from_numpy(fit_effects(kept, closeness.numpy())).view(shape).relu()
    # On the other methods' grid, so that the same groups and truths apply.
    return Explanation.of(torch.nn.functional.interpolate(effects[None], (case.side,) * 2)[0])
