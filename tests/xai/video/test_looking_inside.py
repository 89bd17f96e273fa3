import numpy as np
import pytest
import torch
from torch import nn

import attriscope
from attriscope import InputError
from attriscope.settings.video_models import PulseModel
from tests.support.pulse_models import FRAMES, SIZE, Corner, picture
from tests.support.tiny import tiny_clip, tiny_module


def grad_cam(model, layer=None, clip=None):
    clip = picture() if clip is None else clip
    options = {"methods": ["grad_cam"], "metrics": ["saco"], "explain": {"layer": layer}}
    return attriscope.explain_video(model, clip, **options)["grad_cam"]


def test_grad_cam_shows_the_last_picture_or_the_chosen_one():
    last, first = grad_cam(Corner()), grad_cam(Corner(), "green")
    assert last.map[:4, :4].sum() == pytest.approx(1) and last.notes["saco"] == "at the layer gate"
    # Before the gate every pixel pulses, and one weight a channel cannot tell them apart.
    assert first.map == pytest.approx(np.full((8, 8), 1 / 64), rel=0.05)
    with pytest.raises(InputError, match=r"no layer 'gren'.*Choose from green, drop, gate"):
        grad_cam(Corner(), "gren")


def test_grad_cam_weighs_channels_by_their_gradients():
    class Halves(nn.Module):
        def forward(self, video):
            left = torch.arange(SIZE) < SIZE // 2
            return torch.stack([video[:, :, 1] * left, video[:, :, 1] * ~left], 1)

    head = nn.Conv3d(2, 1, (1, SIZE, SIZE))
    head.weight.data = torch.tensor([3.0, 1]).view(1, 2, 1, 1, 1).expand_as(head.weight).clone()
    found = grad_cam(nn.Sequential(Halves(), nn.ReLU(inplace=True), head), "0")
    assert found.map[:, :4].sum() == pytest.approx(0.75, abs=0.01)


def test_grad_cam_in_rhythmformer():
    found = grad_cam(tiny_module(), "levels.0", tiny_clip())
    assert found.map.shape == (8, 8) and found.map.sum() == pytest.approx(1) and found.map.std() > 0


class Transformer(nn.Module):
    """Tokens of 16 frames by 2 x 2, whose attention is given."""

    def __init__(self, layers):
        super().__init__()
        self.layers, self.softmax = layers, nn.ModuleList(nn.Identity() for _ in layers)

    def forward(self, video):
        tokens = nn.functional.adaptive_avg_pool3d(video[:, :, 1], (16, 2, 2)).view(64)
        for weights, hook in zip(self.layers, self.softmax, strict=True):
            tokens = hook(weights.expand(1, 2, -1, -1))[0, 0] @ tokens
        return tokens[None]


def attention_maps(network, **declared):
    model = PulseModel(network, SIZE, FRAMES, **declared)
    return attriscope.explain_video(
        model, picture(), methods=["raw", "rollout", "flow"], metrics=[]
    )


def test_attention_that_is_handed_over():
    def all_to(token):
        return torch.eye(64)[token].expand(64, -1)

    network = Transformer([all_to(1), all_to(62)])  # The top right first, the bottom left last.
    for attention in ("softmax.*", list(network.softmax)):
        found = attention_maps(network, tokens=(16, 2, 2), attention=attention)
        assert found["raw"].map.flatten() == pytest.approx([0, 0.5, 0.5, 0])
        assert found["raw"].in_time[[0, 7], [0, 1], [1, 0]] == pytest.approx([0.5, 0.5])
        # (I + A₂)(I + A₁) / 4, where A₂A₁ = A₁.
        assert found["rollout"].map.flatten() == pytest.approx(np.array([1, 9, 5, 1]) / 16)
        assert found["flow"].map.argmax() == 1
    with pytest.raises(InputError, match=r"gave \[1, 2, 64, 64\], where \[\.\.\., 32, 32\]"):
        attention_maps(network, tokens=(8, 2, 2), attention="softmax.*")
    with pytest.raises(InputError, match="has no 'attn'"):
        attention_maps(network, tokens=(16, 2, 2), attention="attn")


def test_torchs_own_transformer_needs_only_its_tokens():
    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)

        def tokens(self, video):
            cells = nn.functional.adaptive_avg_pool2d(video[0] / 20 - 6, 2).flatten(2).mT
            return nn.functional.pad(cells, (0, 1))  # Each frame alone.

        def forward(self, video):
            return self.layer(self.tokens(video))[..., 0].mean(1)

    network = Encoder().eval()
    tokens = network.tokens(picture()[None])
    expected = network.layer.self_attn(tokens, tokens, tokens)[1].mean((0, 1)).detach()
    found = attention_maps(network, tokens=(1, 2, 2))
    assert found["raw"].map.flatten() == pytest.approx(expected, abs=1e-6)
