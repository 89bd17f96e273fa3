import copy
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from attriscope.lightning_modules.video.folded import fold
from attriscope.lightning_modules.video.layers import (
    DoublingConv,
    TemporalDifferenceConv,
    stacked_convolution,
)
from attriscope.lightning_modules.video.loss import HybridLoss
from attriscope.lightning_modules.video.rhythmformer import RhythmFormer
from attriscope.settings.training import ModelSettings
from tests.support.tiny import MODEL, tiny_clip


@pytest.fixture(params=[8, 32], ids=["plain", "kernels"])
def network(request, monkeypatch):
    """Only widths in whole vectors take the compiled convolutions."""
    monkeypatch.setattr("attriscope.lightning_modules.video.stem.TILE_VALUES", 40_960)  # 5 frames
    torch.manual_seed(0)
    network = RhythmFormer(replace(MODEL, width=request.param))
    for layer in network.modules():
        if hasattr(layer, "momentum"):
            layer.momentum = 0.9
            layer.weight.data[::3] *= -1
    with torch.no_grad():
        network(tiny_clip(99)[None])
    return network.eval()


def test_the_small_size():
    assert round(sum(p.numel() for p in RhythmFormer(ModelSettings()).parameters()), -4) == 810_000


@pytest.mark.parametrize(
    ("kernel", "stride", "padding"),
    [((3, 3, 3), 1, 1), ((3, 1, 1), 1, (1, 0, 0)), ((2, 1, 1), 2, 0)],
)
def test_stacked_frames_equal_a_3d_convolution(kernel, stride, padding):
    torch.manual_seed(0)
    tokens, weight, bias = torch.randn(2, 6, 4, 4, 3), torch.randn(5, 3, *kernel), torch.randn(5)
    expected = F.conv3d(tokens.movedim(-1, 1), weight, bias, (stride, 1, 1), padding)
    found = stacked_convolution(tokens, weight, bias, stride)
    torch.testing.assert_close(found, expected.movedim(1, -1))


def test_doubling_equals_a_3d_convolution_of_repeated_frames():
    torch.manual_seed(0)
    conv, volume = DoublingConv(3, 5, (3, 1, 1)), torch.randn(2, 3, 6, 4, 4)
    expected = F.conv3d(volume.repeat_interleave(2, 2), conv.weight, conv.bias, padding="same")
    torch.testing.assert_close(conv(volume.movedim(1, -1)), expected.movedim(1, -1))


def test_temporal_difference_kernel_equals_its_two_convolutions():
    torch.manual_seed(0)
    conv, volume = TemporalDifferenceConv(3), torch.randn(1, 3, 6, 4, 4)
    outer = (conv.weight[:, :, 0] + conv.weight[:, :, 2]).sum((2, 3))[..., None, None, None]
    expected = F.conv3d(volume, conv.weight, padding=1) - 0.2 * F.conv3d(volume, outer)
    torch.testing.assert_close(conv(volume.movedim(1, -1)), expected.movedim(1, -1))


def test_folding_keeps_the_waveform_its_gradient_and_the_original(network):
    video = torch.stack([tiny_clip(0), tiny_clip(1)])[:, :16]
    for layer in network.attention_layers():
        layer.top_k = 10**6  # Otherwise rounding decides between regions that nearly tie.
    before = {name: value.clone() for name, value in network.state_dict().items()}
    folded = fold(network)
    torch.testing.assert_close(folded(video), network(video), rtol=0, atol=1e-5)
    with torch.no_grad():
        torch.testing.assert_close(folded(video), network(video), rtol=0, atol=1e-5)
    video.requires_grad_()
    ours, plain = (torch.autograd.grad(one(video).sum(), video)[0] for one in (folded, network))
    assert (ours - plain).norm() < 1e-3 * plain.norm()
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)


def test_reusing_the_first_convolution_equals_running_it_at_each_step(network):
    clip = tiny_clip()
    colour = torch.tensor([0.5, -1.0, 0.2])[:, None, None]
    shares = [0.1, 1.0]
    for share, tokens in zip(
        shares, fold(network).stem.along_path(clip, colour, shares), strict=True
    ):
        torch.testing.assert_close(
            tokens, network.stem((colour + share * (clip - colour))[None])[0]
        )


@pytest.mark.parametrize("patch", [1, 2, 4])
def test_convolving_again_only_near_a_mask_equals_convolving_the_masked_clip(patch):
    torch.manual_seed(0)
    network = RhythmFormer(replace(MODEL, width=32, patch=patch)).eval()
    clip, colour = torch.randn(7, 3, 64, 64), torch.tensor([0.5, -1.0, 0.2])[:, None, None]
    masks = torch.rand(12, 64, 64) < 0.0007  # Single pixels, at every place in a tile.
    masks[0], masks[1], masks[2, 48:, :16], masks[3, -1, -1] = False, True, True, True
    with torch.no_grad():
        tokens = fold(network).stem.masking(clip, colour)
        for mask in masks:
            expected = network.stem(torch.where(mask, colour, clip)[None])[0]
            torch.testing.assert_close(tokens(mask), expected, rtol=0, atol=3e-5)


def test_a_folded_network_follows_changes_to_its_weights(network):
    """It keeps its transformed filters, which twins and the sanity checks must not inherit."""
    folded, video = fold(network), tiny_clip()[None, :16]
    folded(video)
    copied = copy.deepcopy(folded)
    for one in (network, folded, copied):
        weight = one.levels[0].blocks[0].mlp[3].weight
        with torch.no_grad():
            (weight.data if one is copied else weight).zero_()
    expected = fold(network)(video)
    torch.testing.assert_close([folded(video), copied(video)], [expected] * 2)


def test_training_in_tiles_equals_the_plain_layers_in_float64(network):
    stem, video = network.stem.train(), torch.stack([tiny_clip(0), tiny_clip(1) + 1])[:, :16]
    exact = copy.deepcopy(stem).double()
    found, expected = stem(video), exact(video.double())
    torch.testing.assert_close(found, expected.float(), rtol=0, atol=3e-5)
    torch.testing.assert_close(
        stem.state_dict(), exact.state_dict(), check_dtype=False, rtol=1e-5, atol=1e-5
    )
    upstream = torch.randn_like(found)
    torch.autograd.backward([found, expected], [upstream, upstream.double()])
    for ours, theirs in zip(stem.parameters(), exact.parameters(), strict=True):
        # A bias before a norm has no gradient; rounding can tip a ReLU or a pool.
        assert (ours.grad - theirs.grad).norm() < 1e-2 * theirs.grad.norm() + 1e-3


def test_a_hook_on_a_layer_of_the_stem_sees_all_frames_at_once(network):
    folded, seen = fold(network), []
    folded.stem.fused_path.register_forward_hook(lambda *call: seen.append(len(call[2])))
    folded.stem(tiny_clip()[None])
    assert seen == [48]


def test_every_parameter_is_trained(network):
    network.train()(tiny_clip()[None]).square().sum().backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


def test_the_loss_prefers_the_label_and_survives_a_flat_waveform():
    time = torch.arange(160) / 30
    label, other = torch.sin(2 * torch.pi * 1.2 * time), torch.sin(2 * torch.pi * 2 * time)
    waveforms = torch.stack([5 * label + 3, -label, other, torch.zeros(160)]).requires_grad_()
    terms = HybridLoss(30, (45, 150))(waveforms, label, torch.full((4,), 72.0))
    assert terms.time[:2].tolist() == pytest.approx([0, 2], abs=1e-5)
    assert terms.frequency[0] < terms.frequency[2]
    assert torch.autograd.grad(terms.total.sum(), waveforms)[0].isfinite().all()
