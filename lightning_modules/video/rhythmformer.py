"""RhythmFormer (Zou et al.): a pulse waveform from face video."""

from torch import Tensor, nn

from attriscope.lightning_modules.video.attention import RoutingAttention
from attriscope.lightning_modules.video.layers import DoublingConv, TokenConv, TokenNorm
from attriscope.lightning_modules.video.stem import FusionStem
from attriscope.settings.training import LEVELS, ModelSettings


class Block(nn.Module):
    def __init__(self, size: ModelSettings, region_frames: int) -> None:
        super().__init__()
        width, hidden = size.width, size.width * 3 // 2
        self.attention_norm = TokenNorm(width)
        self.attention = RoutingAttention(width, size.heads, size.top_k, region_frames)
        self.mlp_norm = TokenNorm(width)
        self.mlp = nn.Sequential(
            *(nn.Linear(width, hidden), TokenNorm(hidden), nn.GELU()),
            *(TokenConv(hidden, hidden, 3), TokenNorm(hidden), nn.GELU()),
            *(nn.Linear(hidden, width), TokenNorm(width)),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attention(self.attention_norm(tokens))
        return tokens + self.mlp(self.mlp_norm(tokens))


class Level(nn.Module):
    """Halves time `depth` times, runs two blocks, and restores it."""

    def __init__(self, size: ModelSettings, depth: int) -> None:
        super().__init__()
        self.down = nn.Sequential(*(_halve_time(size.width) for _ in range(depth)))
        region_frames = 2 if depth == 1 else 1
        self.blocks = nn.Sequential(Block(size, region_frames), Block(size, region_frames))
        self.up = nn.Sequential(*(_double_time(size.width) for _ in range(depth)))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.up(self.blocks(self.down(tokens)))


def _halve_time(width: int) -> nn.Sequential:
    return nn.Sequential(TokenNorm(width), TokenConv(width, width, (2, 1, 1), stride=(2, 1, 1)))


def _double_time(width: int) -> nn.Sequential:
    conv = DoublingConv(width, width, (3, 1, 1))
    # Checkpoints name the layers by their places, and the first place is the upsampling's.
    return nn.Sequential(nn.Identity(), conv, TokenNorm(width), nn.ELU())


class RhythmFormer(nn.Module):
    def __init__(self, size: ModelSettings) -> None:
        super().__init__()
        self.stem = FusionStem(size.width, size.patch)
        self.levels = nn.Sequential(*(Level(size, depth + 1) for depth in range(LEVELS)))
        self.head = nn.Linear(size.width, 1)

    def forward(self, video: Tensor) -> Tensor:
        """`[B, T, 3, H, W]` to a waveform `[B, T]`, not yet standardised."""
        return self.from_tokens(self.stem(video))

    def from_tokens(self, tokens: Tensor) -> Tensor:
        return self.head(self.levels(tokens).mean((2, 3))).squeeze(-1)

    def attention_layers(self) -> list[RoutingAttention]:
        """The six layers, first to last."""
        return [module for module in self.modules() if isinstance(module, RoutingAttention)]
