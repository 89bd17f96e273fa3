"""Rollout (Abnar and Zuidema 2020) and Beyond Intuition (Chen et al. 2023) for BERT's family."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from attriscope.xai import attention
from attriscope.xai.case import NoExplanation
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.models import Window

# Where an attention block keeps the module that attends, and its value and output projections.
LAYOUTS = [
    ("self", "self.value", "output.dense"),  # BERT, RoBERTa, ELECTRA, MiniLM
    ("", "v_lin", "out_lin"),  # DistilBERT
    ("", "value", "dense"),  # ALBERT
]


class Layer(NamedTuple):
    z: Tensor  # [B, L, D]: the attention's input.
    weights: Tensor  # [B, heads, L, L]
    value: nn.Linear
    output: nn.Linear


@TEXT.method("Attention multiplied through the layers", needs=("attention",), pooling="sum")
def rollout(case: TextCase) -> Attribution:
    """Attention rollout (Abnar and Zuidema 2020, https://arxiv.org/abs/2005.00928).

    Returns an unsigned score for each token: its share of what reaches the first token, which
    holds the class or the score of "no answer".
    """

    @torch.no_grad()
    def score(window: Window) -> Tensor:
        matrices = [
            layer.weights[0].float().mean(0) for layer in _layers(window, window.embeddings)[0]
        ]
        return attention.rollout(matrices)[0, window.own]

    return case.score_tokens(1, score)


@TEXT.method(
    "Rollout weighted by the attention's gradient",
    needs=("attention", "gradients"),
    samples=20,
    pooling="sum",
)
def beyond_intuition(case: TextCase, samples: int) -> Attribution:
    """Beyond Intuition (Chen et al. 2023, https://openreview.net/forum?id=rm0zIzlhcX).

    Returns an unsigned score for each token: the column sums of perception ⊙ feedback, with
    `samples` steps of integration. In a classifier only the first token's feedback is not zero.
    """

    def score(window: Window) -> Tensor:
        return (_perception(window) * _feedback(window, samples)).sum(0)[window.own]

    return case.score_tokens(samples + 1, score)


@torch.no_grad()
def _perception(window: Window) -> Tensor:
    """P [L, L]: rollout, with each key weighted by how much its value projection stretches it."""
    return attention.rollout(
        [
            weights[0].float().mean(0)
            * attention.value_scale(z[0].float(), _matrix(output) @ _matrix(value))
            for z, weights, value, output in _layers(window, window.embeddings)[0]
        ]
    )


def _matrix(layer: Any) -> Tensor:
    """A linear layer's weight, with that of any adapter on it."""
    if isinstance(layer, nn.Linear):
        return layer.weight
    units = torch.eye(layer.in_features, device=layer.weight.device)
    return (layer(units) - layer(0 * units)).T


def _feedback(window: Window, steps: int) -> Tensor:
    """F [L, L]: the last attention's positive gradient, averaged from zero embeddings on."""
    scales = torch.arange(1, steps + 1).to(window.embeddings) / steps
    gradients = []
    for chunk in scales.split(window.batch_size):
        layers, probability = _layers(
            window, (chunk[:, None, None] * window.embeddings).requires_grad_()
        )
        (gradient,) = torch.autograd.grad(probability.sum(), layers[-1].weights)
        gradients.append(gradient.float().mean(1).sum(0))
    return (torch.stack(gradients).sum(0) / steps).relu()


def _layers(window: Window, embeddings: Tensor) -> tuple[list[Layer], Tensor]:
    """One pass: what each attention layer saw and did, and the probability [B]."""
    layers: list[Layer] = []
    with _explicit_weights(window.network), ExitStack() as hooks:
        for module, value, output in _blocks(window.network):

            def keep(_: Any, args: Any, result: Any, own: Any = (value, output)) -> None:
                layers.append(Layer(args[0], result[1], *own))

            hooks.enter_context(module.register_forward_hook(keep))
        probability = window.forward(embeddings)
    if not layers:
        raise NoExplanation("its attention is not laid out as in BERT, DistilBERT or ALBERT")
    return layers, probability


def _blocks(network: nn.Module) -> Iterator[tuple[Any, ...]]:
    for block in network.modules():
        for layout in LAYOUTS:
            try:
                yield tuple(attrgetter(path)(block) if path else block for path in layout)
            except AttributeError:
                continue


@contextmanager
def _explicit_weights(network: Any) -> Iterator[None]:
    """The fused attention kernels never form the weights."""
    fused = network.config._attn_implementation
    network.set_attn_implementation("eager")
    try:
        yield
    finally:
        network.set_attn_implementation(fused)
