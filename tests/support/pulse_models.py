"""Small pulse models whose answers are known, and clips for them."""

import torch
from torch import nn

import attriscope

SIZE, FRAMES = 16, 64
PULSE = torch.sin(2 * torch.pi * 1.5 * torch.arange(FRAMES) / 30)


def picture(seed=0, size=SIZE):
    """A still scene in 0..255 that pulses at 90 bpm everywhere."""
    generator = torch.Generator().manual_seed(seed)
    scene = 80 + 100 * torch.rand(3, size, size, generator=generator)
    noise = 0.1 * torch.randn(FRAMES, 3, size, size, generator=generator)
    return scene + noise + PULSE[:, None, None, None]


class Corner(nn.Module):
    """Reads the green of the top left quarter from [B, T, 3, H, W], through a convolution."""

    def __init__(self):
        super().__init__()
        self.green, self.drop = nn.Conv2d(3, 1, 1, bias=False), nn.Dropout()
        self.green.weight.data = torch.tensor([0.0, 1, 0]).view(1, 3, 1, 1)
        self.gate = Gate()

    def forward(self, video):
        return self.gate(self.drop(self.green(video.flatten(0, 1)))).mean((1, 2, 3))[None]


class Gate(nn.Module):
    def forward(self, frames):
        half = frames.shape[-1] // 2
        return nn.functional.pad(frames[..., :half, :half], (0, half, 0, half))


def corner_model():
    return attriscope.PulseModel(Corner(), size=32, frames=FRAMES)
