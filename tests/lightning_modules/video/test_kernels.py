import pytest
import torch
import torch.nn.functional as F

from attriscope.lightning_modules.video.kernels.attention import RoutedAttention
from attriscope.lightning_modules.video.kernels.stem import max_pool, stem_inputs
from attriscope.lightning_modules.video.stem import frame_steps, stack_steps


@pytest.mark.parametrize(("tokens", "width", "sharpness"), [(8, 16, 1), (4, 3, 1), (4, 16, 30)])
def test_routed_attention_and_its_gradients_equal_dense_masked_attention(tokens, width, sharpness):
    torch.manual_seed(0)
    inputs = torch.randn(3, 2, 2, 10, tokens, width)
    inputs[0] *= sharpness
    routing = torch.rand(2, 10, 10).topk(3).indices
    kept = torch.zeros(2, 10, 10, dtype=torch.bool).scatter(-1, routing, True)
    mask = kept.repeat_interleave(tokens, 1).repeat_interleave(tokens, 2)[:, None]
    exact = inputs.double().requires_grad_()
    expected = F.scaled_dot_product_attention(*exact.flatten(3, 4), mask, scale=1)
    found = RoutedAttention.apply(*inputs.requires_grad_(), routing).flatten(2, 3)
    torch.testing.assert_close(found, expected.float(), rtol=0, atol=2e-6 * sharpness)
    upstream = torch.randn_like(found)
    ours, theirs = torch.autograd.grad([found, expected], [inputs, exact], [upstream] * 2)
    assert (ours - theirs).norm() < 1e-6 * sharpness * theirs.norm()


@pytest.mark.parametrize("floor", [0, -torch.inf])
def test_max_pool(floor):
    features = torch.randn(3, 19, 8, 12, generator=torch.Generator().manual_seed(0)) - 1
    assert torch.equal(max_pool(features, floor), F.max_pool2d(features, 3, 2, 1).clamp_min(floor))


@pytest.mark.parametrize(("start", "stop"), [(0, 7), (1, 3), (6, 7)])
def test_stem_inputs(start, stop):
    clip = torch.randn(7, 3, 4, 6, generator=torch.Generator().manual_seed(0))
    frames, differences = stem_inputs(clip, start, stop)
    assert torch.equal(frames, clip[start:stop])
    assert torch.equal(differences, stack_steps(frame_steps(clip[None]))[start:stop])
