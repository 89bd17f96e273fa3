"""Reading RhythmFormer's attention and its gradients through hooks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from attriscope.lightning_modules.video.attention import RoutingAttention
from attriscope.lightning_modules.video.folded_stem import FoldedStem
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.xai.attention import value_scale
from attriscope.xai.hooks import tapped
from attriscope.xai.video.models import AttentionNetwork, Objective
from attriscope.xai.video.routed import RoutedLayer


class RhythmFormerProbe(AttentionNetwork):
    """Takes a folded copy, so nothing here can change the model that predicts."""

    network: RhythmFormer

    def parts_from(self, stage: str) -> list[nn.Module] | None:
        if stage == "all":
            return [self.network]
        first = int(stage.removeprefix("level")) - 1
        return [self.network.levels[first:], self.network.head]

    def from_pictures(self, pictures: Tensor) -> Tensor:
        """Its gradient also passes through the routing, which carries a part of any delay."""
        layers = self.network.attention_layers()
        with _set(layers, "switching", torch.is_grad_enabled()):
            return super().from_pictures(pictures)

    def masking(self, clip: Tensor, colour: Tensor) -> Callable[[Tensor], Tensor]:
        stem = self.network.stem
        with self.precision():
            if not (isinstance(stem, FoldedStem) and stem.can_reuse(clip)):
                return super().masking(clip, colour)
        tokens = stem.masking(clip, colour)

        def masked(masks: Tensor) -> Tensor:
            self.meter.count(len(masks))
            return self.network.from_tokens(torch.stack([tokens(one) for one in masks]))

        return masked

    @torch.no_grad()
    def attention(self, clip: Tensor, top_k: int | None = None) -> list[RoutedLayer]:
        layers = self.network.attention_layers()
        with (
            _set(layers, "top_k", top_k or layers[0].top_k),
            tapped([layer.hook_input for layer in layers]) as inputs,
            tapped([layer.hook_scores for layer in layers]) as scores,
            tapped([layer.hook_routing for layer in layers]) as routings,
            tapped([layer.hook_weights for layer in layers]) as weights,
        ):
            self(clip[None])
        return [
            _routed(layer, tokens[0], weight[0], routing[0])._replace(
                logits=score[0].float() * layer.scale,
                value_scale=value_scale(
                    tokens[0].float(), layer.output.weight @ layer.value.weight
                ),
            )
            for layer, tokens, score, routing, weight in zip(
                layers, inputs, scores, routings, weights, strict=True
            )
        ]

    def weighted_by_gradient(self, clip: Tensor, objective: Objective) -> list[RoutedLayer]:
        with self.precision():
            tokens = self.network.stem(clip[None])
        layers = self.network.attention_layers()
        return [
            _routed(layer, inputs[0], (weights[0] * gradient[0]).relu(), routing[0])
            for layer, (inputs, weights, gradient, routing) in zip(
                layers, self._differentiate(tokens, objective, layers), strict=True
            )
        ]

    def gradients_on_path(
        self, clip: Tensor, baseline: Tensor, steps: int, objective: Objective, layer: int
    ) -> Iterator[RoutedLayer]:
        attention = self.network.attention_layers()[layer]
        for tokens in self.in_batches(self._tokens_on_path(clip, baseline, steps)):
            ((inputs, _, gradients, routings),) = self._differentiate(
                tokens, objective, [attention]
            )
            for parts in zip(inputs, gradients, routings, strict=True):
                yield _routed(attention, *parts)

    def _tokens_on_path(self, clip: Tensor, baseline: Tensor, steps: int) -> Iterator[Tensor]:
        stem, shares = self.network.stem, [step / steps for step in range(1, steps + 1)]
        assert isinstance(stem, FoldedStem)
        if baseline.ndim < clip.ndim:  # One colour throughout.
            path = stem.along_path(clip, baseline, shares)
        else:
            path = (stem(baseline.lerp(clip, share)[None])[0] for share in shares)
        for _ in shares:
            with self.precision():
                tokens = next(path)
            yield tokens

    def _differentiate(
        self, tokens: Tensor, objective: Objective, layers: list[RoutingAttention]
    ) -> list[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Each layer's input, weights, gradient and routing.

        The graph starts at the first tapped weights, so nothing before them is differentiated.
        """
        self.meter.count(len(tokens))
        with (
            torch.enable_grad(),
            tapped([layer.hook_input for layer in layers]) as inputs,
            tapped([layer.hook_routing for layer in layers]) as routings,
            tapped([layer.hook_weights for layer in layers], Tensor.requires_grad_) as weights,
        ):
            with self.precision():
                waveforms = self.network.from_tokens(tokens)
            gradients = torch.autograd.grad(objective(waveforms.float()).sum(), weights)
        return list(
            zip(inputs, (one.detach() for one in weights), gradients, routings, strict=True)
        )


def _routed(
    layer: RoutingAttention, tokens: Tensor, by_head: Tensor, routing: Tensor
) -> RoutedLayer:
    return RoutedLayer(by_head.float().mean(0), routing, tuple(tokens.shape[:3]), layer.region)


@contextmanager
def _set(layers: list[RoutingAttention], name: str, value: object) -> Iterator[None]:
    own = getattr(layers[0], name)
    try:
        for layer in layers:
            setattr(layer, name, value)
        yield
    finally:
        for layer in layers:
            setattr(layer, name, own)
