"""Presence: the gradient of the log-odds in a gate on each token, which attention obeys."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from attriscope.xai.case import NoExplanation
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.models import Window

# Log-odds level off, so a real deletion moves them less than their slope foretells.
DAMPING = 0.6


@TEXT.method(
    "What each token's presence adds to the log-odds",
    needs=("gates",),
    samples=2,
    fewest=1,
    pooling="sum",
    signed=True,
)
def presence(case: TextCase, samples: int) -> Attribution:
    """The scores add up to the whole text's log-odds less the empty text's."""
    found = case.score_tokens(samples, lambda window: _integral(window, samples), by_share=True)
    whole, empty = case.model.log_odds([case.text, *case.joined([np.zeros(len(case.spans))])])
    return replace(
        found,
        scores=_completed(DAMPING * found.scores, whole - empty),
        scale=case.additive_scale,
        measures=found.gap_to(whole - empty),
        worth_words=True,
    )


def _integral(window: Window, passes: int) -> Tensor:
    """The gradient [T], integrated as all gates open together, by Gauss's rule in √gate.

    Attention sees only the gates' ratios, so most happens while they are small.
    """
    if window.log_odds is None:
        raise NoExplanation("the network takes no gates on its tokens")
    points, weights = np.polynomial.legendre.leggauss(passes)
    device = window.embeddings.device
    roots = torch.tensor((points + 1) / 2, dtype=torch.float32, device=device)
    shares = torch.tensor(weights / 2, dtype=torch.float32, device=device)
    by_chunk = []
    for chunk in roots.split(window.batch_size):
        gates = chunk.square()[:, None].repeat(1, len(window.spans)).requires_grad_()
        by_chunk += torch.autograd.grad(window.log_odds(gates=gates).sum(), gates)
    gradients = torch.cat(by_chunk)
    # Each pass has its say in the direction, or one near the decision's edge would drown the rest.
    size = (2 * roots * shares * gradients.norm(dim=1)).sum()
    return size * (shares[:, None] * normalize(gradients, dim=1)).sum(0)


def _completed(scores: np.ndarray, change: float) -> np.ndarray:
    """What the scores leave of the change goes to the tokens that point its way, in proportion.

    A few points miss the steep start of the path, where the evidence for the answer first arrives.
    """
    missing = change - scores.sum()
    claims = np.maximum(np.sign(missing) * scores, 0)
    if not claims.any():
        claims = np.ones_like(scores)
    return scores + missing * claims / claims.sum()
