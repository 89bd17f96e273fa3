"""The same network, rearranged for inference.

It differs only by rounding, which can also decide between regions that nearly tie for the top k.
Batch norms fold into the layers before them. On a CPU, the stem runs in tiles that stay in
cache. Gradients with respect to the input and the hook points still work.
"""

import copy
from collections.abc import Iterable, Iterator
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.utils.fusion import fuse_conv_bn_weights

from attriscope.lightning_modules.video.kernels.common import applies_to
from attriscope.lightning_modules.video.kernels.stem import max_pool, stem_inputs
from attriscope.lightning_modules.video.layers import TokenConv
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.lightning_modules.video.stem import (
    FusionStem,
    channels_last,
    frame_steps,
    stack_steps,
)

TILE_VALUES = 2**19  # Of the first convolution's output, for each thread.


def fold(network: RhythmFormer) -> RhythmFormer:
    """A frozen copy in evaluation mode; `network` is left as it is."""
    folded = copy.deepcopy(network).eval()
    with torch.no_grad(), torch.autocast(folded.head.weight.device.type, enabled=False):
        for module in list(folded.modules()):
            if isinstance(module, nn.Sequential):
                _fold_norms(module)
        folded.stem = FoldedStem(folded.stem)
    return folded.eval().requires_grad_(False)


def _fold_norms(layers: nn.Sequential) -> None:
    for index, (layer, norm) in enumerate(pairwise(list(layers))):
        if isinstance(layer, nn.Linear | nn.Conv2d | TokenConv) and isinstance(norm, _BatchNorm):
            assert norm.running_mean is not None and norm.running_var is not None
            kernel = layer.kernel() if isinstance(layer, TokenConv) else layer.weight
            weight, bias = fuse_conv_bn_weights(
                kernel,
                layer.bias,
                norm.running_mean,
                norm.running_var,
                norm.eps,
                norm.weight,
                norm.bias,
            )
            layer.weight, layer.bias = weight, bias
            if isinstance(layer, TokenConv):
                layers[index] = FoldedConv(weight, bias)
            layers[index + 1] = nn.Identity()


def _uses_onednn(tensor: Tensor) -> bool:
    return applies_to(tensor) and torch.backends.mkldnn.is_available()


class FoldedConv(nn.Module):
    """A `TokenConv` of stride 1 that calls oneDNN directly, where no frames need stacking."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.contiguous(memory_format=torch.channels_last_3d))
        self.bias = nn.Parameter(bias)
        self.padding = [side // 2 for side in weight.shape[2:]]

    def forward(self, tokens: Tensor) -> Tensor:
        volume, ones = tokens.movedim(-1, 1), (1, 1, 1)
        if _uses_onednn(volume):
            result = torch.mkldnn_convolution(
                volume, self.weight, self.bias, self.padding, ones, ones, 1
            )
        else:
            result = F.conv3d(volume, self.weight, self.bias, padding=self.padding)
        return result.movedim(1, -1)


class ConvRelu(nn.Module):
    """A padded convolution and its ReLU, which oneDNN applies while the result is in registers."""

    def __init__(self, conv: nn.Module) -> None:
        super().__init__()
        self.conv = conv

    def forward(self, features: Tensor) -> Tensor:
        if not _uses_onednn(features) or features.requires_grad:
            return self.conv(features).relu_()
        weight, bias, ones = self.conv.weight, self.conv.bias, (1, 1)
        fused = torch.ops.mkldnn._convolution_pointwise
        return fused(features, weight, bias, ones, ones, ones, 1, "relu", [], "")


class FoldedStem(FusionStem):
    def __init__(self, stem: FusionStem) -> None:
        self.__dict__.update(stem.__dict__)
        self.fused_path = nn.Sequential(ConvRelu(self.fused_path[0]))
        self.difference_path = nn.Sequential(ConvRelu(self.difference_path[0]))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, video: Tensor) -> Tensor:
        if not applies_to(video) or video.requires_grad:
            return super().forward(video)
        tokens = [
            self.fuse(_pool(self.frames[0](frames), 0), _pool(self.differences[0](differences), 0))
            for clip in video
            for frames, differences in self._tiles(clip)
        ]
        return torch.cat(tokens).unflatten(0, video.shape[:2])

    def along_path(self, clip: Tensor, colour: Tensor, shares: Iterable[float]) -> Iterator[Tensor]:
        """The tokens of `colour + share * (clip - colour)` for each positive share.

        The differences scale with the share, and max-pooling commutes with that, so their
        convolution, most of the stem's first layer, runs once for all shares.
        """
        conv = self.differences[0]
        assert isinstance(conv, nn.Conv2d) and conv.bias is not None
        bias, lowest = conv.bias[:, None, None], -torch.inf
        tiles = [
            (frames, _pool(F.conv2d(steps, conv.weight, None, conv.stride, conv.padding), lowest))
            for frames, steps in self._tiles(clip)
        ]
        for share in shares:
            yield torch.cat(
                [
                    self.fuse(
                        _pool(self.frames[0](frames.lerp(colour, 1 - share)), 0),
                        (share * pooled).add_(bias).relu_(),
                    )
                    for frames, pooled in tiles
                ]
            )

    def _tiles(self, clip: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Frames and their stacked differences: a few at a time on a CPU, else all at once."""
        if not applies_to(clip):
            yield channels_last(clip), stack_steps(frame_steps(clip[None]))
            return
        clip, values_a_frame = clip.contiguous(), clip[0, 0].numel() // 4 * self.patches.in_channels
        step = max(1, TILE_VALUES // values_a_frame) * torch.get_num_threads()
        for start in range(0, len(clip), step):
            yield stem_inputs(clip, start, min(start + step, len(clip)))


def _pool(features: Tensor, floor: float) -> Tensor:
    if applies_to(features):
        return max_pool(features, floor)
    return F.max_pool2d(features, 3, stride=2, padding=1).clamp_min(floor)
