"""Raw attention: what each cell receives, level by level."""

import torch

from attriscope.xai.video.case import Case, Stage
from attriscope.xai.video.maps import Explanation


def raw(case: Case, stage: Stage) -> Explanation:
    layers = torch.stack(case.matrices(stage, case.bins))
    levels = layers.unflatten(0, (-1, 2)).mean(1)  # Each has two blocks.
    explanation = Explanation.of_columns(levels.mean(0), case.bins)
    explanation.levels = torch.stack([Explanation.of_columns(one, case.bins).map for one in levels])
    explanation.arrays[f"{stage}_spatial"] = torch.stack(case.matrices(stage, 1))
    return explanation
