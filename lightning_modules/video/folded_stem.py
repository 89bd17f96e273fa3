"""The folded stem. On a CPU it runs in tiles that stay in cache, and reuses what clips share."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.lightning_modules.onednn import linear
from attriscope.lightning_modules.video.kernels.stem import (
    BLOCK,
    MARGIN,
    Steps,
    Tile,
    as_blocks,
    max_pool,
)
from attriscope.lightning_modules.video.kernels.transforms import TILE
from attriscope.lightning_modules.video.kernels.vectors import LANES
from attriscope.lightning_modules.video.kernels.winograd import Winograd
from attriscope.lightning_modules.video.stem import FusionStem, as_images, on_blocks


class FoldedStem(FusionStem):
    def __init__(self, stem: FusionStem) -> None:
        self.__dict__.update(stem.__dict__)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, video: Tensor) -> Tensor:
        if not self.runs_in_tiles(video):
            return super().forward(video)
        (first, second), seconds = self._convolutions()
        packs = not torch.is_grad_enabled() and self.can_reuse(video[0])
        tokens, everywhere = [], _every_tile(video)
        for frames, steps in self._blocks(video):
            appearance, change = _shrunk(first, frames), _shrunk(second, steps)
            if packs:
                packed = self._packed_tokens(seconds, appearance, change, everywhere)
                tokens.append(_unpacked(packed, video))
            else:
                fused = seconds[0](appearance.lerp(change, 0.5)).relu_()
                both = fused.lerp(seconds[1](change).relu_(), 0.5)
                tokens.append(self.patches(as_images(both)).movedim(1, -1))
        return torch.cat(tokens).unflatten(0, video.shape[:2])

    def can_reuse(self, clip: Tensor) -> bool:
        return self.runs_in_tiles(clip[None]) and not TILE % self.patches.stride[0]

    def along_path(self, clip: Tensor, colour: Tensor, shares: Iterable[float]) -> Iterator[Tensor]:
        """The tokens of `colour + share * (clip - colour)` for each positive share. No gradients.

        The first convolutions are linear, and max-pooling commutes with scaling, so they run once
        for all shares. Only the frames' rim is done again, where padding hides some of the colour.
        """
        if not self.can_reuse(clip):
            yield from (self(clip.lerp(colour, 1 - share)[None])[0] for share in shares)
            return
        (first, second), seconds = self._convolutions()
        tiles, block = self.tiles(as_blocks(clip[None])), _as_block(colour)
        inner = F.pad(torch.ones_like(clip[0, :1, 4:-4:4, 4:-4:4]), (1, 1, 1, 1))
        again, everywhere = _tiles_of_pooled(1 - inner), _every_tile(clip)
        inner = inner[0, ..., None]
        level = inner * (self.frames[0].weight.sum((2, 3)) @ colour.flatten() + first.bias)
        slopes = [
            (
                inner * (_shrunk(first, one.frames() - block, -torch.inf) - first.bias),
                _shrunk(second, one.steps(), -torch.inf) - second.bias,
            )
            for one in tiles
        ]
        for share in shares:
            tokens = []
            for one, (of_frames, of_steps) in zip(tiles, slopes, strict=True):
                appearance = level.add(of_frames, alpha=share).relu_()
                first.pool_into(appearance, block.lerp(one.frames(), share), again)
                change = second.bias.add(of_steps, alpha=share).relu_()
                tokens.append(self._packed_tokens(seconds, appearance, change, everywhere))
            yield _unpacked(torch.cat(tokens), clip)

    def masking(self, clip: Tensor, colour: Tensor) -> Callable[[Tensor], Tensor]:
        """From a mask `[H, W]` to the tokens of the clip with those pixels at `colour`.

        Each convolution runs again only near the mask. No gradients.
        """
        (first, second), seconds = self._convolutions()
        tiles, block = self.tiles(as_blocks(clip[None])), _as_block(colour)
        whole = [(_shrunk(first, one.frames()), _shrunk(second, one.steps())) for one in tiles]
        everywhere = _every_tile(clip)
        plain = torch.cat(
            [self._packed_tokens(seconds, a.clone(), b, everywhere) for a, b in whole]
        )

        def tokens(mask: Tensor) -> Tensor:
            shown = as_blocks((~mask).float().expand(3, -1, -1))
            touched = F.max_pool2d(mask.float()[None], 9, 4, 4)  # What a pooled value sees.
            again, near = _tiles_of_pooled(touched), _tiles_near(touched)
            kept = (1 - touched[0, ..., None]).repeat(1, 1, len(first.bias))
            changed = []
            for one, (appearance, change) in zip(tiles, whole, strict=True):
                frames = block.lerp(one.frames(), shown)
                appearance = first.pool_into(appearance * kept, frames, again)
                change = second.pool_into(change * kept, one.steps(shown), again)
                changed.append(self._packed_tokens(seconds, appearance, change, near))
            return _unpacked(plain.index_copy(1, near, torch.cat(changed)), clip)

        return tokens

    def _convolutions(self) -> tuple[list[Winograd], list[Winograd]]:
        """The first two, and the second two."""
        return (
            [on_blocks(one[0].weight, one[0].bias) for one in (self.frames, self.differences)],
            [one[0].winograd() for one in (self.fused_path, self.difference_path)],
        )

    def _packed_tokens(
        self, seconds: list[Winograd], appearance: Tensor, change: Tensor, tiles: Tensor
    ) -> Tensor:
        """`[T, tiles, rows, columns, C]`, for these Winograd tiles. It uses up `appearance`."""
        fused = seconds[0].packed(appearance.lerp_(change, 0.5), tiles).relu_()
        both = fused.lerp_(seconds[1].packed(change, tiles).relu_(), 0.5)
        split = TILE // self.patches.stride[0], self.patches.stride[0]
        patches = both.unflatten(3, split).unflatten(2, split).transpose(3, 4).flatten(4)
        return linear(patches, self.patches.weight.movedim(1, -1).flatten(1), self.patches.bias)

    def _blocks(self, video: Tensor) -> Iterable[tuple[Tensor, Tensor]]:
        """Each tile's frames and stacked differences."""
        blocks = as_blocks(video)
        if not blocks.requires_grad:
            return ((tile.frames(), tile.steps()) for tile in self.tiles(blocks))
        # Unbound at once, since each slice's gradient would be as large as the whole.
        tiles = self.tiles(blocks[:1].detach())
        clips = (clip.unbind() for clip in blocks.unbind())
        windows = (_with_margins(clip, tile) for clip in clips for tile in tiles)
        return ((one[None, MARGIN:-MARGIN], Steps.apply(one)) for one in windows)


def _with_margins(frames: Sequence[Tensor], tile: Tile) -> Tensor:
    """The end frames are repeated."""
    numbers = range(tile.start - MARGIN, tile.stop + MARGIN)
    return torch.stack([frames[min(max(one, 0), len(frames) - 1)] for one in numbers])


def _as_block(colour: Tensor) -> Tensor:
    return F.pad(colour.expand(3, 2, 2).flatten(), (0, LANES - BLOCK))


def _shrunk(conv: Winograd, volume: Tensor, floor: float = 0.0) -> Tensor:
    """A first stage: its convolution, max-pooled, with no value below `floor`."""
    if torch.is_grad_enabled() and (volume.requires_grad or conv.filters.requires_grad):
        return max_pool(conv(volume)).clamp_min(floor)
    _, frames, rows, columns, _ = volume.shape
    pooled = volume.new_full((1, frames, rows // 2, columns // 2, len(conv.bias)), floor)
    return conv.pool_into(pooled, volume)


def _every_tile(clip: Tensor) -> Tensor:
    """Of a second convolution."""
    return torch.arange(clip.shape[-2] * clip.shape[-1] // (4 * TILE) ** 2, device=clip.device)


def _tiles_of_pooled(pooled: Tensor) -> Tensor:
    """Those of a first convolution that have a part in the marked values `[1, rows, columns]`."""
    return F.max_pool2d(F.pad(pooled, (0, 1, 0, 1)), 3, 2).flatten().nonzero()[:, 0]


def _tiles_near(pooled: Tensor) -> Tensor:
    """Those of a second convolution that see them."""
    return F.max_pool2d(pooled, TILE + 2, TILE, 1).flatten().nonzero()[:, 0]


def _unpacked(tokens: Tensor, clip: Tensor) -> Tensor:
    by_tile = tokens.unflatten(1, (clip.shape[-2] // 4 // TILE, -1))
    return by_tile.transpose(2, 3).flatten(3, 4).flatten(1, 2)
