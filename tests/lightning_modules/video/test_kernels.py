import pytest
import torch
import torch.nn.functional as F

from attriscope.lightning_modules.video.kernels.attention import RoutedAttention
from attriscope.lightning_modules.video.kernels.stem import Tile, as_blocks, max_pool
from attriscope.lightning_modules.video.kernels.winograd import Winograd
from attriscope.lightning_modules.video.stem import stacked_steps


@pytest.mark.parametrize(("tokens", "width", "sharpness"), [(8, 16, 1), (4, 3, 1), (4, 16, 30)])
def test_routed_attention_and_its_gradients_equal_dense_masked_attention(tokens, width, sharpness):
    torch.manual_seed(0)
    inputs = torch.randn(3, 2, 2, 10, tokens, width)
    inputs[0] *= sharpness
    routing = torch.rand(2, 10, 10).topk(3).indices
    exact, gates = inputs.double().requires_grad_(), torch.zeros(2, 10, 3, requires_grad=True)
    kept = torch.full((2, 10, 10), -torch.inf).scatter(-1, routing, gates).double()
    mask = kept.repeat_interleave(tokens, 1).repeat_interleave(tokens, 2)[:, None]
    expected = F.scaled_dot_product_attention(*exact.flatten(3, 4), mask, scale=1)
    found = RoutedAttention.apply(*inputs.requires_grad_(), routing, gates).flatten(2, 3)
    torch.testing.assert_close(found, expected.float(), rtol=0, atol=2e-6 * sharpness)
    upstream = torch.randn_like(found)
    by_kernel = torch.autograd.grad(found, [inputs, gates], upstream)
    by_torch = torch.autograd.grad(expected, [exact, gates], upstream)
    for ours, theirs in zip(by_kernel, by_torch, strict=True):
        assert (ours - theirs).norm() < 1e-6 * sharpness * theirs.norm()


@pytest.mark.parametrize(("frames", "sides"), [(3, (8, 12)), (1, (4, 4)), (1, (20, 8))])
def test_winograd_and_its_gradients_equal_a_convolution(frames, sides):
    torch.manual_seed(0)
    shapes = [(2, 5, *sides, 32), (48, 32, frames, 3, 3), (48,)]
    inputs = volume, weight, bias = [torch.randn(shape, requires_grad=True) for shape in shapes]
    exact = volume.double().movedim(-1, 1), weight.double(), bias.double()
    expected = F.conv3d(*exact, padding="same").movedim(1, -1)
    found = Winograd(weight, bias)(volume)
    upstream = torch.randn_like(found)
    ours, theirs = ([one, *torch.autograd.grad(one, inputs, upstream)] for one in (found, expected))
    for one, other in zip(ours, theirs, strict=True):
        assert (one - other).norm() < 1e-5 * other.norm()


@pytest.mark.parametrize("floor", [0, -torch.inf])
def test_max_pool(floor):
    features = torch.randn(3, 19, 8, 12, generator=torch.Generator().manual_seed(0)) - 1
    expected = F.max_pool2d(features, 3, 2, 1).clamp_min(floor)
    assert torch.equal(max_pool(features.movedim(1, -1)[None], floor)[0], expected.movedim(1, -1))


@pytest.mark.parametrize(("start", "stop"), [(0, 7), (1, 3), (6, 7)])
def test_a_tile_has_its_frames_and_their_differences(start, stop):
    blocks = as_blocks(torch.randn(1, 7, 3, 4, 6, generator=torch.Generator().manual_seed(0)))
    tile = Tile(blocks[0], start, stop)
    assert torch.equal(tile.frames()[..., :12], blocks[:, start:stop])
    assert torch.equal(tile.steps(), stacked_steps(blocks)[:, start:stop])
