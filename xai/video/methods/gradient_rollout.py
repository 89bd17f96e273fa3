"""Gradient-weighted rollout (Chefer, Gur and Wolf 2021)."""

import torch

from attriscope.xai.video.case import Case, standardise
from attriscope.xai.video.maps import Explanation


def gradient_rollout(case: Case) -> Explanation:
    """R ← R + Ā R from R = I. The pulse's amplitude takes the place of a class's logit."""
    shape = standardise(case.waveform)
    layers = case.attentive.weighted_by_gradient(case.clip, lambda y: (y * shape).mean(-1))
    matrices = [layer.refined(case.bins) for layer in layers]
    gained = torch.zeros_like(matrices[0])  # R - I, since I alone would swamp the small weights.
    for weighted in matrices:
        gained = gained + weighted + weighted @ gained
    return Explanation.of_columns(gained, case.bins)
