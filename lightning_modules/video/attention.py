"""Bi-level routing attention (Eq. 1): regions choose their top-k regions, then tokens attend."""

import torch
from torch import Tensor, nn

from attriscope.lightning_modules.video.kernels.attention import RoutedAttention, suits_attention
from attriscope.lightning_modules.video.kernels.routing import top_places
from attriscope.lightning_modules.video.layers import (
    DepthwiseConv,
    HookPoint,
    TemporalDifferenceConv,
    TokenNorm,
)
from attriscope.lightning_modules.video.switching import switching_gates
from attriscope.settings.training import REGION_SIDE


class RoutingAttention(nn.Module):
    """Shapes below: R regions of n tokens each, of which a region keeps k."""

    def __init__(self, width: int, heads: int, top_k: int, region_frames: int) -> None:
        super().__init__()
        self.heads, self.top_k = heads, top_k
        self.region = (region_frames, REGION_SIDE, REGION_SIDE)
        # Published weights need the whole width here, not Eq. 1's width of one head.
        self.scale = width**-0.5
        self.query = nn.Sequential(TemporalDifferenceConv(width), TokenNorm(width))
        self.key = nn.Sequential(TemporalDifferenceConv(width), TokenNorm(width))
        self.value = nn.Linear(width, width, bias=False)
        self.local_context = DepthwiseConv(width)
        self.output = nn.Linear(width, width)
        self.switching = False  # Whether gradients also pass through the choice of regions.
        self.hook_input = HookPoint()  # [B, T, H, W, C]
        self.hook_scores = HookPoint()  # [B, R, R]
        self.hook_routing = HookPoint()  # [B, R, k]
        self.hook_weights = HookPoint()  # [B, heads, R, n, k * n]

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.hook_input(tokens)
        queries, keys = self.to_regions(self.query(tokens)), self.to_regions(self.key(tokens))
        values = self.value(tokens)
        routing = self.route(queries, keys)
        gates = switching_gates(_region_scores(queries, keys), routing) if self.switching else None
        attended = self.attend(queries, keys, self.to_regions(values), routing, gates)
        return self.output(self.to_tokens(attended, tokens.shape) + self.local_context(values))

    @torch.no_grad()
    def route(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Pre-attention: each region's top-k regions, shared by all heads."""
        scores = self.hook_scores(_region_scores(queries, keys))
        kept = min(self.top_k, scores.shape[-1])
        return self.hook_routing(top_places(scores, kept))

    def attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, routing: Tensor, gates: Tensor | None
    ) -> Tensor:
        """Refined attention over the tokens of the kept regions. Gates `[B, R, k]` are zeros."""
        queries = queries * self.scale
        if suits_attention(queries, routing) and not self.hook_weights.is_tapped:
            return RoutedAttention.apply(queries, keys, values, routing, gates)  # Only faster.
        logits = queries @ gather_regions(keys, routing).mT
        if gates is not None:
            logits = logits + gates.repeat_interleave(keys.shape[3], -1)[:, None, :, None]
        return self.hook_weights(logits.softmax(-1)) @ gather_regions(values, routing)

    def to_regions(self, tokens: Tensor) -> Tensor:
        """`[B, T, H, W, C]` to `[B, heads, R, n, C / heads]`."""
        batch, frames, rows, columns, width = tokens.shape
        t, h, w = self.region
        split = tokens.reshape(batch, frames // t, t, rows // h, h, columns // w, w, self.heads, -1)
        grouped = split.permute(0, 7, 1, 3, 5, 2, 4, 6, 8).contiguous()
        return grouped.view(batch, self.heads, -1, t * h * w, width // self.heads)

    def to_tokens(self, regions: Tensor, shape: torch.Size) -> Tensor:
        batch, frames, rows, columns, _ = shape
        t, h, w = self.region
        split = regions.reshape(
            batch, self.heads, frames // t, rows // h, columns // w, t, h, w, -1
        )
        return split.permute(0, 2, 5, 3, 6, 4, 7, 1, 8).reshape(shape)


def _region_scores(queries: Tensor, keys: Tensor) -> Tensor:
    query_means, key_means = (x.mean(3).transpose(1, 2).flatten(2) for x in (queries, keys))
    return query_means @ key_means.mT


def gather_regions(regions: Tensor, routing: Tensor) -> Tensor:
    """For each region, the tokens of those that it keeps: `[B, heads, R, k * n, C / heads]`."""
    batch, heads, count, _, width = regions.shape
    first_rows = count * torch.arange(batch * heads, device=routing.device).view(batch, heads, 1, 1)
    rows = (first_rows + routing[:, None]).flatten()
    return regions.flatten(0, 2).index_select(0, rows).view(batch, heads, count, -1, width)
