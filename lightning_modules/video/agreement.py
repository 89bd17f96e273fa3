"""Holding the waveform that we explain against the model's own call."""

from collections.abc import Callable

import torch
from torch import Tensor

from attriscope.errors import InputError

# Of the waveform's deviation. Rounding can swap two regions that tie in RhythmFormer's routing.
TOLERANCE = 0.005
ROUNDING = 1e-5  # Of its size, which matters where it is nearly flat.


def require_agreement(name: str, ours: Callable[[], Tensor], own: Callable[[], Tensor]) -> None:
    """A model that does not agree with itself passes: an audit reports that as its fault."""
    our_answer, own_answer = ours(), own()
    if _agree(our_answer, own_answer) or not _agree(own(), own_answer):
        return
    if not _agree(ours(), own_answer):
        raise InputError(
            name,
            "run as it is explained, it gives another waveform than its own call does, so the "
            "explanations would be of another model",
            "Give attriscope.PulseModel(lambda clips: model(clips), ...), which only calls it",
        )


def _agree(one: Tensor, other: Tensor) -> bool:
    one, other = one.detach().cpu().float().flatten(), other.detach().cpu().float().flatten()
    if one.shape != other.shape or not torch.equal(one.isfinite(), other.isfinite()):
        return False
    one, other = one.nan_to_num(0, 0, 0), other.nan_to_num(0, 0, 0)
    allowed = TOLERANCE * (other - other.mean()).norm() + ROUNDING * other.norm()
    return bool((one - other).norm() <= allowed)
