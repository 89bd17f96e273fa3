"""Where a change to the video would change the waveform most."""

import torch
from torch import Tensor

from attriscope.xai.video.case import Case, standardise
from attriscope.xai.video.maps import Explanation


def input_gradients(case: Case, count: int) -> list[Tensor]:
    """Gradients of seeded random projections of the standardised waveform.

    A fixed projection will not do: along the waveform itself, standardising makes it zero.
    """
    generator = torch.Generator().manual_seed(case.seed)
    directions = torch.randn(count, len(case.clip), generator=generator).to(case.clip)
    with torch.enable_grad():
        clip = case.clip.detach().requires_grad_()
        waveform = standardise(case.model(clip[None]))[0]
        if not waveform.requires_grad:  # A model that detaches its input gets a flat map.
            return [torch.zeros_like(clip)]
        return [
            torch.autograd.grad(waveform, clip, one, retain_graph=True, materialize_grads=True)[0]
            for one in directions
        ]


def pulse_gradient(case: Case) -> Explanation:
    (gradient,) = input_gradients(case, 1)
    return Explanation.of(case.pool(gradient.abs().mean(1)))
