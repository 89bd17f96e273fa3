"""Layers on tokens `[B, T, H, W, C]`, the layout in which convolutions run fastest."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attriscope.lightning_modules.onednn import linear
from attriscope.lightning_modules.video.kernels.winograd import Winograd, suits


class HookPoint(nn.Identity):
    """Names a local value, so that a forward hook can read or replace it."""

    @property
    def is_tapped(self) -> bool:
        return bool(self._forward_hooks or self._forward_pre_hooks or self._backward_hooks)


class TokenNorm(nn.BatchNorm1d):
    def forward(self, tokens: Tensor) -> Tensor:
        return super().forward(tokens.flatten(0, -2)).view(tokens.shape)


class TokenLinear(nn.Linear):
    def forward(self, tokens: Tensor) -> Tensor:
        return linear(tokens, self.weight, self.bias)


def stacked_convolution(
    tokens: Tensor, weight: Tensor, bias: Tensor | None, stride: int = 1
) -> Tensor:
    """A 3-D convolution that keeps the grid's size, and steps `stride` frames at a time.

    It runs as a 2-D convolution over stacked frames: PyTorch sends small 3-D ones down a path that
    is three times slower on a CPU.
    """
    taps, side = weight.shape[2], weight.shape[3]
    margin = (taps - stride) // 2
    padded = F.pad(tokens, (0, 0, 0, 0, 0, 0, margin, margin))
    starts = padded.shape[1] - taps + 1
    stacked = torch.cat([padded[:, tap : tap + starts : stride] for tap in range(taps)], dim=-1)
    kernel = weight.transpose(1, 2).flatten(1, 2)
    if side == 1:
        return linear(stacked, kernel.flatten(1), bias)
    frames = F.conv2d(stacked.flatten(0, 1).movedim(-1, 1), kernel, bias, padding=side // 2)
    return frames.movedim(1, -1).unflatten(0, stacked.shape[:2])


class TokenConv(nn.Conv3d):
    _kept: tuple[Winograd, tuple[int, int]] | None = None

    def kernel(self) -> Tensor:
        return self.weight

    def forward(self, tokens: Tensor) -> Tensor:
        if self.kernel_size[1] == 3 and suits(tokens, tokens.shape[2:4], self.weight.shape[:2]):
            return self._winograd()(tokens)
        return stacked_convolution(tokens, self.kernel(), self.bias, self.stride[0])

    def _winograd(self) -> Winograd:
        """Frozen filters are transformed once, until they change or are copied."""
        if self.weight.requires_grad or self.weight.is_inference():
            return Winograd(self.kernel(), self.bias)
        state = self.weight.data_ptr(), self.weight._version
        if self._kept is None or self._kept[1] != state:
            self._kept = Winograd(self.kernel(), self.bias), state
        return self._kept[0]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_kept": None}


class TemporalDifferenceConv(TokenConv):
    """A 3x3x3 convolution, less a share of its outer frames' weights applied to the centre."""

    THETA = 0.2

    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, bias=False)

    def kernel(self) -> Tensor:
        outer_frames = self.weight[:, :, ::2].sum((2, 3, 4), keepdim=True)
        return self.weight - self.THETA * F.pad(outer_frames, (1,) * 6)


class DepthwiseConv(nn.Conv3d):
    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1, groups=width)

    def forward(self, tokens: Tensor) -> Tensor:
        return super().forward(tokens.movedim(-1, 1)).movedim(1, -1)


class DoublingConv(TokenConv):
    """Three taps in time over each frame repeated. Two frames give the two between them."""

    def forward(self, tokens: Tensor) -> Tensor:
        before, own, after = self.weight.flatten(2).unbind(2)
        weight = torch.cat(
            [torch.cat([before + own, after], 1), torch.cat([before, own + after], 1)]
        )
        padded = F.pad(tokens, (0, 0, 0, 0, 0, 0, 1, 1))
        bias = None if self.bias is None else self.bias.repeat(2)
        pairs = linear(torch.cat([padded[:, :-1], padded[:, 1:]], -1), weight, bias)
        return pairs.unflatten(-1, (2, -1)).movedim(-2, 2).flatten(1, 2)[:, 1:-1]
