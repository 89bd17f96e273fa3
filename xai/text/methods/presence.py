"""Presence: the gradient of the log-odds in a gate on each token, which attention obeys."""

from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from attriscope.xai.case import NoExplanation
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.models import Window
from attriscope.xai.text.segments import Span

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
    """Integrated gradients (https://arxiv.org/abs/1703.01365) over a gate on each token.

    The gates are this project's own: see docs/text-methods.md. Returns a signed score for each
    word, in log-odds, from `samples` passes. The scores add up to the whole text's log-odds less
    the empty text's.
    """
    found = case.score_tokens(samples, lambda window: _integral(window, samples), by_share=True)
    whole, empty = case.model.log_odds([case.text, *case.joined([np.zeros(len(case.spans))])])
    pieces = _apportioned(case, found, whole - empty)
    measures = found.gap_to(whole - empty)
    return replace(pieces, scale=case.additive_scale, measures=measures, worth_words=True)


def _apportioned(case: TextCase, tokens: Attribution, change: float) -> Attribution:
    """Completed scores for pieces that cross no word's or segment's edge, as a token may."""
    in_word = np.zeros(len(case.text), dtype=bool)
    for start, end in case.words:
        in_word[start:end] = True
    sizes = np.array([in_word[start:end].sum() for start, end in tokens.spans])
    if not (shown := sizes > 0).any():
        raise NoExplanation("the tokenizer finds no tokens in the text's words")
    densities = _completed(DAMPING * tokens.scores[shown], change) / sizes[shown]
    by_character = np.zeros(len(case.text))
    for (start, end), density in zip(compress(tokens.spans, shown), densities, strict=True):
        by_character[start:end] += density
    edges = np.unique([*case.words, *case.spans]).tolist()
    pieces = [Span(start, end) for start, end in pairwise(edges) if in_word[start]]
    return Attribution(np.array([by_character[start:end].sum() for start, end in pieces]), pieces)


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
