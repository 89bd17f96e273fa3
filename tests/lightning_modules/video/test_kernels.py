import numba
import numpy as np
import pytest
import torch
import torch.nn.functional as F

from attriscope.lightning_modules.video.kernels.attention import RoutedAttention
from attriscope.lightning_modules.video.kernels.products import (
    multiply_by_blas,
    multiply_in_registers,
)
from attriscope.lightning_modules.video.kernels.routing import top_places
from attriscope.lightning_modules.video.kernels.stem import BLOCK, Steps, Tile, as_blocks, max_pool
from attriscope.lightning_modules.video.kernels.winograd import Winograd
from attriscope.lightning_modules.video.stem import stacked_steps


@pytest.mark.parametrize(("tokens", "width", "sharpness"), [(8, 16, 1), (4, 4, 1), (4, 16, 30)])
def test_routed_attention_and_its_gradients_equal_dense_masked_attention(tokens, width, sharpness):
    torch.manual_seed(0)
    inputs = torch.randn(3, 2, 2, 10, tokens, width)
    inputs[0] *= sharpness
    routing = torch.rand(2, 10, 10).topk(4).indices
    exact, gates = inputs.double().requires_grad_(), torch.zeros(2, 10, 4, requires_grad=True)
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


@pytest.mark.parametrize("count", [1, 7, 48])
@pytest.mark.parametrize(
    "change",
    [torch.clone, torch.round, torch.zeros_like, torch.relu, lambda one: (20 * one).exp(),
     lambda one: -one.abs(), lambda one: one.masked_fill(one < -1, -torch.inf)],
)  # fmt: skip
def test_top_places_hold_the_largest_scores_once_each_even_among_ties(change, count):
    scores = change(torch.randn(2, 30, 48, generator=torch.Generator().manual_seed(0)))
    places = top_places(scores, count)
    assert (places.sort().values.diff() > 0).all()
    assert torch.equal(scores.gather(-1, places).sort().values, scores.sort().values[..., -count:])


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


def test_max_pool_and_its_gradient_equal_torchs_even_among_ties():
    torch.manual_seed(0)
    features = (2 * torch.randn(3, 32, 8, 12) - 1).round().requires_grad_()
    expected = F.max_pool2d(features, 3, 2, 1)
    found = max_pool(features.movedim(1, -1)[None])[0].movedim(-1, 1)
    assert torch.equal(found, expected)
    upstream = torch.randn_like(found)
    ours, theirs = (torch.autograd.grad(one, features, upstream) for one in (found, expected))
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("floor", [0, -torch.inf])
def test_pooling_inside_the_convolution_equals_pooling_after_it(floor):
    torch.manual_seed(0)
    volume, weight, bias = torch.randn(1, 5, 12, 20, 16), torch.randn(32, 16, 3, 3), torch.randn(32)
    features = F.conv2d(volume[0].movedim(-1, 1), weight, bias - 20, padding=1)
    expected = F.max_pool2d(features, 3, 2, 1).clamp_min(floor).movedim(1, -1)[None]
    conv = Winograd(weight[:, :, None], bias - 20)
    found = conv.pool_into(torch.full(expected.shape, float(floor)), volume)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize(("start", "stop"), [(0, 7), (1, 3), (6, 7)])
def test_a_tile_has_its_frames_and_their_differences(start, stop):
    video = torch.randn(1, 7, 3, 4, 6, generator=torch.Generator().manual_seed(0))
    tile, blocks = (
        Tile(as_blocks(video)[0], start, stop),
        F.pixel_unshuffle(video, 2).movedim(2, -1),
    )
    assert torch.equal(tile.frames(), F.pad(blocks[:, start:stop], (0, 4)))
    assert torch.equal(tile.steps(), stacked_steps(blocks)[:, start:stop])


@pytest.mark.parametrize("multiply", [multiply_in_registers, multiply_by_blas])
def test_a_product_fills_the_rows_that_are_asked_for_and_no_others(multiply):
    """A processor uses only one of the two."""
    compiled = numba.njit(multiply)
    rng = np.random.default_rng(0)
    rows, weights = (rng.normal(size=shape).astype(np.float32) for shape in ((14, 20), (20, 32)))
    for count in (1, 6, 13):
        result = np.full((14, 32), 7, np.float32)
        compiled(rows, weights, result, count)
        np.testing.assert_allclose(result[:count], rows[:count] @ weights, atol=1e-5)
        assert (result[count:] == 7).all()


def test_steps_and_their_gradient_equal_torchs():
    torch.manual_seed(0)
    frames = torch.randn(9, 2, 3, 16, requires_grad=True)
    found, expected = Steps.apply(frames), stacked_steps(frames[None, ..., :BLOCK])[:, 2:-2]
    upstream = torch.randn_like(found)
    ours, theirs = ([one, *torch.autograd.grad(one, frames, upstream)] for one in (found, expected))
    torch.testing.assert_close(ours, theirs)
