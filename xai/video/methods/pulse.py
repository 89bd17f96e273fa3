"""Methods for any pulse model: from its waveform, its gradients, or its answers to masked clips."""

import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.xai.gutek import fit_effects, neighbourhood
from attriscope.xai.score import Score
from attriscope.xai.video.case import ClipCase, standardise
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.maps import Map
from attriscope.xai.video.timing import summed, timing

PROJECTIONS = 2
REGIONS_A_SIDE = 4
FAR_FROM_ONE = 0.3
INCOMPLETE = "its total is far from 1, so the gradient describes the model poorly on this clip"


@VIDEO.method(
    "How late the waveform would be, if only this part of the picture were late.",
    needs=("gradients",),
    signed=True,
)
def timing_share(case: ClipCase) -> Map:
    """Returns the positive part of each cell's signed share of the waveform's timing.

    The shares should total 1, which checks the explanation. It is this project's own method, with
    no paper: docs/video-audit.md defines it.
    """
    share = timing(case).share
    signed, total = summed(share, case.bins, case.side, case.side).cpu(), float(share.sum())
    note = INCOMPLETE if abs(total - 1) > FAR_FROM_ONE else ""
    # Shares cancel before they are cut at zero, or noise would count for as much as the pulse.
    in_bin = signed.relu() / signed.relu().sum((1, 2), keepdim=True).clamp_min(1e-30)
    found = Map.of(signed.sum(0, keepdim=True).relu(), note)
    found.in_time = Map.of(in_bin * signed.sum((1, 2), keepdim=True).relu()).in_time
    found.measures, found.arrays = {"total": Score(total, note)}, {"timing_share_signed": signed}
    return found


def beat_amplitude(case: ClipCase) -> Tensor:
    """`[3, H, W]`: each pixel's least-squares coefficient on the standardised waveform."""
    shape = standardise(case.waveform)
    return torch.tensordot(shape, case.clip - case.clip.mean(0), dims=1) / (len(shape) - 1)


@VIDEO.method("Where the video beats with the waveform, whether used or not.")
def pulse_correlation(case: ClipCase) -> Map:
    """Returns the power of that beat by cell: where the pulse is, whether or not it is read."""
    amplitude = torch.nn.functional.adaptive_avg_pool2d(beat_amplitude(case), case.side)
    return Map.of(amplitude.square().sum(0, keepdim=True))


def input_gradients(case: ClipCase, count: int) -> list[Tensor]:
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


@VIDEO.method("Where a change to the video would change the waveform most.", needs=("gradients",))
def pulse_gradient(case: ClipCase) -> Map:
    """Returns the size of the waveform's gradient by cell: a saliency map.

    Simonyan, Vedaldi and Zisserman 2014, https://arxiv.org/abs/1312.6034
    """
    (gradient,) = input_gradients(case, 1)
    return Map.of(case.pool(gradient.abs().mean(1)))


@VIDEO.method(
    "Where the video beats with the waveform and the model responds. It does not show when.",
    needs=("gradients",),
)
def pulse_evidence(case: ClipCase) -> Map:
    """Returns the power of each cell's first-order effect on the waveform, frame by frame.

    A gradient alone shows where a pulse would matter, which may be where there is none. This is
    gradient times input, for the part of the input that beats with the predicted waveform. It is
    this project's own, with no paper.
    """
    beat = standardise(case.waveform)[:, None, None, None] * beat_amplitude(case)
    effects = torch.stack([(one * beat).sum(1) for one in input_gradients(case, PROJECTIONS)])
    return Map.of(case.pool(F.adaptive_avg_pool2d(effects, case.side).square().sum(0)))


@VIDEO.method("How much hiding each of 16 regions changes the waveform.", unless="gradients")
def gutek(case: ClipCase) -> Map:
    """Returns each region's positive effect in a linear fit, with regions in place of sentences.

    Rychener et al. 2020, https://arxiv.org/abs/2012.13189
    """
    regions, shape = REGIONS_A_SIDE**2, (-1, REGIONS_A_SIDE, REGIONS_A_SIDE)
    kept = neighbourhood(regions, 1 + regions, case.seed)
    closeness = -case.impacts(~kept.reshape(shape))
    effects = torch.from_numpy(fit_effects(kept, closeness)).view(shape).relu()
    # On the other methods' grid, so that the same groups and truths apply.
    return Map.of(torch.nn.functional.interpolate(effects[None], (case.side,) * 2)[0])
