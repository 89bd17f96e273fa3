import pytest
import torch

from attriscope.lightning_modules.video.switching import switching_gates


def test_the_gates_gradient_is_that_of_the_expected_top_k_sum():
    """The oracle is a finite difference of the hard top-k, over many draws."""
    scores, push = torch.randn(2, 1, 4000, 80, generator=torch.Generator().manual_seed(0))
    worth = push  # Regions that rise are worth more, so that switching raises the sum.

    def total(step):
        return worth.gather(-1, (scores + step * push).topk(20).indices).sum()

    step = torch.zeros((), requires_grad=True)
    routing = scores.topk(20).indices
    gates = switching_gates(scores + step * push, routing)
    assert not gates.any()
    (slope,) = torch.autograd.grad((worth.gather(-1, routing) * gates).sum(), step)
    assert float(slope) == pytest.approx(float(total(0.1) - total(-0.1)) / 0.2, rel=0.2)


def test_where_every_region_is_kept_nothing_switches():
    scores = torch.rand(1, 4, 4, requires_grad=True)
    assert switching_gates(scores, scores.topk(4).indices) is None
