"""The same network, rearranged for inference.

It differs only by rounding, which can also decide between regions that nearly tie for the top k.
Batch norms fold into the layers before them. On a CPU, the stem runs in tiles that stay in
cache. Gradients with respect to the input and the hook points still work.
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.utils.fusion import fuse_conv_bn_weights

from attriscope.lightning_modules.video.kernels.stem import BLOCK, as_blocks, max_pool
from attriscope.lightning_modules.video.kernels.vectors import LANES
from attriscope.lightning_modules.video.kernels.winograd import Winograd
from attriscope.lightning_modules.video.layers import TokenConv
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.lightning_modules.video.stem import FusionStem, as_images, on_blocks, stacked_steps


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
                layer.__class__ = TokenConv  # Its kernel is now its weight.
            layers[index + 1] = nn.Identity()


def _as_block(colour: Tensor) -> Tensor:
    return F.pad(colour.expand(3, 2, 2).flatten(), (0, LANES - BLOCK))


def _shrunk(conv: Winograd, volume: Tensor, floor: float = 0.0) -> Tensor:
    """A first stage: its convolution, max-pooled, with no value below `floor`."""
    if torch.is_grad_enabled() and (volume.requires_grad or conv.filters.requires_grad):
        return max_pool(conv(volume)).clamp_min(floor)
    _, frames, rows, columns, _ = volume.shape
    pooled = volume.new_full((1, frames, rows // 2, columns // 2, len(conv.bias)), floor)
    return conv.pool_into(pooled, volume)


class FoldedStem(FusionStem):
    def __init__(self, stem: FusionStem) -> None:
        self.__dict__.update(stem.__dict__)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, video: Tensor) -> Tensor:
        if not self.runs_in_tiles(video):
            return super().forward(video)
        (first, second), fuse = self._first_stages(), self._fusion()
        tokens = [
            fuse(_shrunk(first, frames), _shrunk(second, steps))
            for frames, steps in self._blocks(video)
        ]
        return torch.cat(tokens).unflatten(0, video.shape[:2])

    def along_path(self, clip: Tensor, colour: Tensor, shares: Iterable[float]) -> Iterator[Tensor]:
        """The tokens of `colour + share * (clip - colour)` for each positive share.

        The differences scale with the share, and max-pooling commutes with that, so in tiles
        their convolution, most of the stem's first layer, runs once for all shares.
        """
        if not self.runs_in_tiles(clip[None]):
            yield from (self(clip.lerp(colour, 1 - share)[None])[0] for share in shares)
            return
        first, fuse = on_blocks(self.frames[0].weight, self.frames[0].bias), self._fusion()
        second, bias = on_blocks(self.differences[0].weight), self.differences[0].bias
        tiles = [
            (frames, _shrunk(second, steps, -torch.inf))
            for frames, steps in self._blocks(clip[None])
        ]
        block = _as_block(colour)
        for share in shares:
            yield torch.cat(
                [
                    fuse(
                        _shrunk(first, frames.lerp(block, 1 - share)),
                        bias.add(pooled, alpha=share).relu_(),
                    )
                    for frames, pooled in tiles
                ]
            )

    def masking(self, clip: Tensor, colour: Tensor) -> Callable[[Tensor], Tensor]:
        """From a mask `[H, W]` to the tokens of the clip with those pixels at `colour`.

        The first convolutions are the costliest, and run again only near the mask. No gradients.
        """
        (first, second), fuse = self._first_stages(), self._fusion()
        tiles, block = self.tiles(as_blocks(clip[None])), _as_block(colour)
        whole = [(_shrunk(first, one.frames()), _shrunk(second, one.steps())) for one in tiles]

        def tokens(mask: Tensor) -> Tensor:
            shown = as_blocks((~mask).float().expand(3, -1, -1))
            touched = F.max_pool2d(mask.float()[None], 9, 4, 4)  # What a pooled value sees.
            again = F.max_pool2d(F.pad(touched, (0, 1, 0, 1)), 3, 2).flatten().nonzero()[:, 0]
            kept = (1 - touched[0, ..., None]).repeat(1, 1, len(first.bias))
            return torch.cat(
                [
                    fuse(
                        first.pool_into(appearance * kept, block.lerp(one.frames(), shown), again),
                        second.pool_into(change * kept, one.steps(shown), again),
                    )
                    for one, (appearance, change) in zip(tiles, whole, strict=True)
                ]
            )

        return tokens

    def _first_stages(self) -> list[Winograd]:
        return [on_blocks(one[0].weight, one[0].bias) for one in (self.frames, self.differences)]

    def _fusion(self) -> Callable[[Tensor, Tensor], Tensor]:
        """From a tile's appearance and change to its tokens."""
        fused_path, difference_path = (
            self.fused_path[0].winograd(),
            self.difference_path[0].winograd(),
        )

        def fuse(appearance: Tensor, change: Tensor) -> Tensor:
            mix = Tensor.lerp if torch.is_grad_enabled() else Tensor.lerp_
            fused = fused_path(mix(appearance, change, 0.5)).relu_()
            both = mix(fused, difference_path(change).relu_(), 0.5)
            return self.patches(as_images(both)).movedim(1, -1)

        return fuse

    def _blocks(self, video: Tensor) -> Iterable[tuple[Tensor, Tensor]]:
        """Each tile's frames and stacked differences."""
        blocks = as_blocks(video)
        tiles = self.tiles(blocks.detach())
        if not blocks.requires_grad:
            return ((tile.frames(), tile.steps()) for tile in tiles)
        # Split at once, since each slice's gradient would be as large as the whole.
        lengths = [tile.stop - tile.start for tile in tiles]
        frames, steps = (
            one.flatten(0, 1)[None].split(lengths, dim=1)
            for one in (blocks, stacked_steps(blocks[..., :BLOCK]))
        )
        return zip(frames, steps, strict=True)
