"""Presence: the gradient of the log-odds in a gate on each token, which attention obeys."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from attriscope.xai.case import NoExplanation
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.models import Window


@TEXT.method(
    "What each token's presence adds to the log-odds",
    needs=("gates",),
    samples=3,
    fewest=1,
    pooling="sum",
    signed=True,
)
def presence(case: TextCase, samples: int) -> Attribution:
    points, weights = np.polynomial.legendre.leggauss(samples)

    def score(window: Window) -> Tensor:
        if window.log_odds is None:
            raise NoExplanation("the network takes no gates on its tokens")
        levels = torch.tensor((points + 1) / 2).to(window.embeddings)
        gates = levels[:, None].repeat(1, len(window.spans)).requires_grad_()
        (gradient,) = torch.autograd.grad(window.log_odds(gates=gates).sum(), gates)
        return window.share * torch.tensor(weights / 2).to(gradient) @ gradient

    found = replace(case.score_tokens(samples, score), scale=case.additive_scale, worth_words=True)
    return found
