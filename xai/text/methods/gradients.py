"""Captum's gradient methods over the text's word embeddings, summed over their dimension."""

from dataclasses import replace

import torch
from torch import Tensor

from attriscope.xai.text import doubts
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.models import Window


@TEXT.method(
    "The size of each token's gradient", needs=("gradients",), pooling="sum", package="captum"
)
def saliency(case: TextCase) -> Attribution:
    """Saliency (Simonyan et al. 2014, https://arxiv.org/abs/1312.6034).

    Returns an unsigned score for each token: the probability's absolute gradient, summed over the
    token's embedding.
    """
    from captum.attr import Saliency

    def score(window: Window) -> Tensor:
        return Saliency(window.probability).attribute(window.text_embeddings, abs=True)[0].sum(-1)

    return case.score_tokens(1, score)


@TEXT.method(
    "Each token's gradient, integrated from zero embeddings",
    needs=("gradients",),
    samples=50,
    pooling="sum",
    signed=True,
    package="captum",
)
def integrated_gradients(case: TextCase, samples: int) -> Attribution:
    """Integrated gradients (Sundararajan et al. 2017, https://arxiv.org/abs/1703.01365).

    Returns a signed score for each token, in probability, from `samples` steps. The scores should
    add up to the change from zero embeddings; `completeness_gap` says how far they miss it.
    """
    from captum.attr import IntegratedGradients

    changes = []

    def score(window: Window) -> Tensor:
        embeddings = window.text_embeddings
        from_zero = IntegratedGradients(window.probability).attribute(
            embeddings, n_steps=samples, internal_batch_size=window.batch_size
        )
        with torch.no_grad():
            changes.append(
                float(window.probability(embeddings) - window.probability(0 * embeddings))
            )
        return from_zero[0].sum(-1)

    found = case.score_tokens(samples, score)
    note = doubts.incomplete(found.scores, sum(changes))
    return replace(found, scale=case.box.scale, note=note, measures=found.gap_to(sum(changes)))


@TEXT.method(
    "Saliency averaged over noise", needs=("gradients",), samples=5, pooling="sum", package="captum"
)
def smoothgrad(case: TextCase, samples: int) -> Attribution:
    """SmoothGrad (Smilkov et al. 2017, https://arxiv.org/abs/1706.03825).

    Returns an unsigned score for each token: its saliency, averaged over `samples` noisy copies.
    """
    from captum.attr import NoiseTunnel, Saliency

    def score(window: Window) -> Tensor:
        embeddings = window.text_embeddings
        device = embeddings.device
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(case.seed)
            smoothed = NoiseTunnel(Saliency(window.probability)).attribute(
                embeddings,
                nt_samples=samples,
                nt_samples_batch_size=window.batch_size,
                # Captum's default of 1 suits normalised inputs, and would drown word embeddings.
                stdevs=float(embeddings.detach().std()),
                abs=True,
            )
        return smoothed[0].sum(-1)

    return case.score_tokens(samples, score)
