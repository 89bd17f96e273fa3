"""The fusion stem and patch embedding: from frames to tokens."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attriscope.lightning_modules.video.kernels.stem import (
    NEIGHBOURS,
    Tile,
    as_blocks,
    moments,
    pool_with_places,
    unpool_into,
)
from attriscope.lightning_modules.video.kernels.vectors import LANES
from attriscope.lightning_modules.video.kernels.winograd import Winograd, filter_gradient, suits

TILE_VALUES = 2**21  # Of the first convolution's output, for each thread.

Stage = Any  # An `nn.Sequential`, whose layers a type checker cannot tell apart.


def stacked_steps(volume: Tensor) -> Tensor:
    """Each frame's four differences, side by side in the last axis of `[B, T, H, W, C]`."""
    steps = F.pad(volume.diff(dim=1), (0, 0, 0, 0, 0, 0, 2, 2))  # The end frames are repeated.
    return torch.cat([steps[:, one : one + volume.shape[1]] for one in range(NEIGHBOURS)], dim=-1)


def as_images(volume: Tensor) -> Tensor:
    """`[B, T, H, W, C]` to `[B * T, C, H, W]`, channels last."""
    return volume.flatten(0, 1).contiguous().movedim(-1, 1)


def on_blocks(weight: Tensor, bias: Tensor | None = None) -> Winograd:
    """A 5x5 convolution of stride 2 is a 3x3 one on blocks of 2x2 pixels."""
    blocks = F.pixel_unshuffle(F.pad(weight, (0, 1, 0, 1)), 2)
    return Winograd(F.pad(blocks, (0, 0, 0, 0, 0, -blocks.shape[1] % LANES))[:, :, None], bias)


class FrameConv(nn.Conv2d):
    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1)

    def winograd(self) -> Winograd:
        return Winograd(self.weight[:, :, None], self.bias)

    def forward(self, images: Tensor) -> Tensor:
        if not suits(images, images.shape[2:], self.weight.shape[:2]):
            return super().forward(images)
        return as_images(self.winograd()(images.movedim(1, -1)[None]))


def _shrink(channels: int, width: int) -> Stage:
    # Pooling commutes with ReLU, and leaves it a quarter of the work.
    return nn.Sequential(
        nn.Conv2d(channels, width, 5, stride=2, padding=2),
        nn.BatchNorm2d(width),
        nn.MaxPool2d(3, stride=2, padding=1),
        nn.ReLU(inplace=True),
    )


def _refine(width: int) -> Stage:
    return nn.Sequential(FrameConv(width), nn.BatchNorm2d(width), nn.ReLU(inplace=True))


class FusionStem(nn.Module):
    def __init__(self, width: int, patch: int) -> None:
        super().__init__()
        self.frames = _shrink(3, width)
        self.differences = _shrink(3 * NEIGHBOURS, width)
        self.fused_path = _refine(width)
        self.difference_path = _refine(width)
        self.patches = nn.Conv2d(width, width, patch, stride=patch)

    def forward(self, video: Tensor) -> Tensor:
        """`[B, T, 3, H, W]` to tokens `[B, T, rows, columns, C]`."""
        if self.training and self.runs_in_tiles(video) and not video.requires_grad:
            return self._train_in_tiles(video).unflatten(0, video.shape[:2])
        volume = video.movedim(2, -1)
        appearance = self.frames(as_images(volume))
        change = self.differences(as_images(stacked_steps(volume)))
        fused = self.fused_path(_mean(appearance, change))
        tokens = self.patches(_mean(fused, self.difference_path(change)))
        return tokens.movedim(1, -1).unflatten(0, video.shape[:2])

    def _train_in_tiles(self, video: Tensor) -> Tensor:
        """A tile goes from one batch norm to the next in cache. Only the norms wait for all."""
        tiles = self.tiles(as_blocks(video))
        appearances = _shrunk(self.frames, [tile.frames for tile in tiles])
        changes = _shrunk(self.differences, [tile.steps for tile in tiles])
        paths = self.fused_path, self.difference_path
        first, second = (Winograd(path[0].weight[:, :, None]) for path in paths)
        convolved = [
            (_Moments.apply(first(_mean(appearance, change))), _Moments.apply(second(change)))
            for appearance, change in zip(appearances, changes, strict=True)
        ]
        refined = map(_normalised, paths, zip(*convolved, strict=True))
        tokens = [self.patches(as_images(_mean(*both))) for both in zip(*refined, strict=True)]
        return torch.cat([one.movedim(1, -1) for one in tokens])

    def runs_in_tiles(self, video: Tensor) -> bool:
        """Tiles pass by the layers' own calls, so not while a hook listens to one."""
        sides = (video.shape[-2] // 4, video.shape[-1] // 4)
        hooked = any(one._forward_hooks for one in self.modules() if one is not self)
        return suits(video, sides, (self.patches.in_channels,)) and not hooked

    def tiles(self, blocks: Tensor) -> list[Tile]:
        """Of a batch in blocks: few enough frames each that their features stay in cache."""
        _, frames, rows, columns, _ = blocks.shape
        values_a_frame = rows * columns * self.patches.in_channels
        step = max(1, TILE_VALUES // values_a_frame) * torch.get_num_threads()
        starts = range(0, frames, step)
        return [Tile(clip, one, min(one + step, frames)) for clip in blocks for one in starts]


def _mean(one: Tensor, other: Tensor) -> Tensor:
    """Both share one gradient this way, where `lerp` would make two."""
    return (one + other).mul_(0.5)


def _shrunk(stage: Stage, inputs: list[Callable[[], Tensor]]) -> Iterator[Tensor]:
    """A first stage. With its signs moved into the convolution, the norm can follow pooling."""
    sign = torch.where(stage[1].weight < 0, -1.0, 1.0)
    conv = on_blocks(stage[0].weight * sign[:, None, None, None])
    return _normalised(stage, [_Shrink.apply(conv.filters, conv, one) for one in inputs], sign)


def _through_moments(features: Tensor, by_moments: Tensor) -> Tensor:
    return by_moments[1].addcmul(features, 2 * by_moments[2])


class _Moments(torch.autograd.Function):
    """A tile's features as they are, and their moments."""

    @staticmethod
    def forward(ctx: Any, features: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(features)
        return features, moments(features)

    @staticmethod
    def backward(ctx: Any, by_features: Tensor, by_moments: Tensor) -> Tensor:
        return _through_moments(ctx.saved_tensors[0], by_moments).add_(by_features)


class _Shrink(torch.autograd.Function):
    """A tile's pooled features, and their moments before pooling.

    The features themselves are not kept, but made again on the way back.
    """

    @staticmethod
    def forward(
        ctx: Any, _: Tensor, conv: Winograd, inputs: Callable[[], Tensor]
    ) -> tuple[Tensor, Tensor]:
        ctx.conv, ctx.inputs = conv, inputs
        features = conv(inputs())
        pooled, places = pool_with_places(features)
        ctx.save_for_backward(places)
        return pooled, moments(features)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, by_pooled: Tensor, by_moments: Tensor) -> tuple[Tensor, None, None]:
        inputs = ctx.inputs()
        gradient = _through_moments(ctx.conv(inputs), by_moments)
        unpool_into(gradient, by_pooled, ctx.saved_tensors[0])
        return filter_gradient(inputs, gradient, ctx.conv.filters), None, None


def _normalised(
    stage: Stage, tiles: Sequence[tuple[Tensor, Tensor]], sign: Tensor | float = 1.0
) -> Iterator[Tensor]:
    """What the stage's bias, batch norm and ReLU make of features that lack bias and sign."""
    conv, norm = stage[0], stage[1]
    count, total, squares = torch.stack([sums for _, sums in tiles]).double().sum(0)
    variance = (squares / count - (total / count) ** 2).clamp(min=0).float()
    mean = sign * (total / count).float() + conv.bias
    with torch.no_grad():
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(variance * (count / (count - 1)).float(), norm.momentum)
        norm.num_batches_tracked += 1
    scale = norm.weight * (variance + norm.eps).rsqrt()
    shift, slope = norm.bias + scale * (conv.bias - mean), sign * scale
    return (shift.addcmul(features, slope).relu_() for features, _ in tiles)
