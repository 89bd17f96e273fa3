"""The fusion stem and patch embedding: from frames to tokens."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attriscope.lightning_modules.video.kernels.stem import (
    NEIGHBOURS,
    Tile,
    as_blocks,
    pool_with_places,
    unpool_into,
)
from attriscope.lightning_modules.video.kernels.vectors import LANES
from attriscope.lightning_modules.video.kernels.winograd import Winograd, suits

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
            tiles = self.tiles(as_blocks(video))
            appearance = _shrink_in_tiles(self.frames, [tile.frames for tile in tiles])
            change = _shrink_in_tiles(self.differences, [tile.steps for tile in tiles])
        else:
            volume = video.movedim(2, -1)
            appearance = self.frames(as_images(volume))
            change = self.differences(as_images(stacked_steps(volume)))
        fused = self.fused_path(_mean(appearance, change))
        tokens = self.patches(_mean(fused, self.difference_path(change)))
        return tokens.movedim(1, -1).unflatten(0, video.shape[:2])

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


def _shrink_in_tiles(stage: Stage, inputs: list[Callable[[], Tensor]]) -> Tensor:
    """A first stage in training, without ever holding its convolution's whole output.

    With its signs moved into the convolution, the norm commutes with pooling, and can follow it.
    """
    sign = torch.where(stage[1].weight < 0, -1.0, 1.0)
    conv = on_blocks(stage[0].weight * sign[:, None, None, None])
    pooled, sums = zip(*(_Shrink.apply(conv.filters, conv, one) for one in inputs), strict=True)
    return _normalised(stage, sign, torch.cat(pooled, dim=1), torch.stack(sums))


class _Shrink(torch.autograd.Function):
    """A tile's pooled features, and the sums of the features and of their squares.

    The features themselves are not kept, but made again on the way back.
    """

    @staticmethod
    def forward(
        ctx: Any, _: Tensor, conv: Winograd, inputs: Callable[[], Tensor]
    ) -> tuple[Tensor, Tensor]:
        ctx.conv, ctx.inputs = conv, inputs
        features = conv(inputs())
        (pooled, ctx.places), rows = pool_with_places(features), features.flatten(0, -2)
        return pooled, torch.stack([rows.sum(0), rows.square_().sum(0)])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, by_pooled: Tensor, by_sums: Tensor) -> tuple[Tensor, None, None]:
        with torch.enable_grad():
            features = ctx.conv(ctx.inputs())
        gradient = unpool_into(by_sums[0].addcmul(features, 2 * by_sums[1]), by_pooled, ctx.places)
        return torch.autograd.grad(features, ctx.conv.filters, gradient)[0], None, None


def _normalised(stage: Stage, sign: Tensor, pooled: Tensor, sums: Tensor) -> Tensor:
    """What the stage's bias, batch norm and ReLU make of features that lack bias and sign."""
    conv, norm, count = stage[0], stage[1], 4 * pooled[..., 0].numel()
    mean, square = sums.double().sum(0) / count
    variance, mean = (square - mean**2).clamp(min=0).float(), sign * mean.float() + conv.bias
    with torch.no_grad():
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(variance * count / (count - 1), norm.momentum)
        norm.num_batches_tracked += 1
    scale = norm.weight * (variance + norm.eps).rsqrt()
    return as_images(
        torch.addcmul(norm.bias + scale * (conv.bias - mean), pooled, sign * scale)
    ).relu_()
