"""A gradient for top-k routing, which has none of its own.

When a clip is delayed, regions switch to other regions, and that can carry a third of the
waveform's delay. So each kept region near the cut gets a gate, whose slope is that of a ramp from
0 to 1 across the scores near the cut (a straight-through estimator; Bengio et al. 2013).
"""

import torch
from torch import Tensor

NEAR = 0.25  # The ranks on each side of the cut that count as near it, as a share of k.


def switching_gates(scores: Tensor, routing: Tensor) -> Tensor | None:
    """Zeros `[B, R, k]` to add to the kept regions' logits, from the scores `[B, R, R]`."""
    kept, count = routing.shape[-1], scores.shape[-1]
    reach = min(max(1, int(NEAR * kept)), kept - 1, count - kept - 1)
    if reach < 1 or not scores.requires_grad:
        return None
    ranked = scores.topk(kept + reach + 1).values[..., kept - reach - 1 :]
    cut = ranked[..., 1:-1].mean(-1, keepdim=True)
    # Regions just below the cut are not attended to, so those just above it stand for them too.
    upper, lower = (one.detach().mean(-1, True) for one in (ranked[..., :2], ranked[..., -2:]))
    ours = scores.gather(-1, routing)
    gates = torch.where(ours < upper, (ours - cut) / ((upper - lower) / 2 + 1e-6), 0)
    return gates - gates.detach()
