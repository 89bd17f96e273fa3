import pytest
import torch
import torch.nn.functional as F

from attriscope.lightning_modules.onednn import has_linear
from attriscope.lightning_modules.text.linear import FastLinear, speed_up


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(1, 7), (5, 7), (3, 5, 7)])
def test_values_and_gradients_are_torchs(shape, bias):
    torch.manual_seed(0)
    layer = FastLinear(7, 4, bias)
    rows = torch.randn(*shape, 2)[..., 0].requires_grad_()  # Not contiguous.
    ours, expected = layer(rows), F.linear(rows, layer.weight, layer.bias)
    torch.testing.assert_close(ours, expected)
    for direction in (torch.randn_like(ours), torch.ones(1).expand_as(ours)):
        gradients = [
            torch.autograd.grad(one, [rows, *layer.parameters()], direction, retain_graph=True)
            for one in (ours, expected)
        ]
        torch.testing.assert_close(*gradients)


def test_layers_stay_plain_where_the_private_operator_is_missing(monkeypatch, request):
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None, raising=False)
    has_linear.cache_clear()
    request.addfinalizer(has_linear.cache_clear)
    speed_up(layer := torch.nn.Linear(3, 2))
    assert type(layer) is torch.nn.Linear
