import pytest
import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader

from attriscope.callbacks.clips import ExplainClips
from attriscope.datamodules.video.clips import Clip
from attriscope.runs.samples import SampleStore
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.hooks import tapped
from attriscope.xai.plan import Plan
from attriscope.xai.video import catalogue
from attriscope.xai.video.case import standardise
from attriscope.xai.video.models import AttentionNetwork
from tests.support.tiny import VIDEO, tiny_case, tiny_clip, tiny_module

METHODS = catalogue.VIDEO.methods


def hooks_on(*modules):
    return [part for module in modules for part in module.modules() if part._forward_hooks]


def predict(module, *callbacks):
    nothing, unlabelled = torch.empty(0), torch.full((VIDEO.frames,), torch.nan)
    clips = [
        Clip(f"c{i}", "v", "s", i, tiny_clip(i), unlabelled, nothing, nothing, nothing)
        for i in range(2)
    ]
    trainer = pl.Trainer(
        accelerator="cpu", callbacks=list(callbacks), barebones=True, inference_mode=False
    )
    return torch.cat(trainer.predict(module, DataLoader(clips)))


@pytest.fixture
def callback(tmp_path):
    plan = Plan.of(catalogue.VIDEO, list(METHODS), ["leakage"], AttentionNetwork.capabilities)
    settings = ExplainSettings(steps=2, top_k=[2])
    return ExplainClips(SampleStore(tmp_path), plan, VIDEO, settings, None, seed=0)


def test_explaining_leaves_no_hook_and_the_same_predictions(callback):
    module = tiny_module()
    before = predict(module)
    assert torch.equal(predict(module, callback), before)
    assert torch.equal(predict(module), before)
    assert hooks_on(module, callback.model.network) == []
    assert all(weight.grad is None and weight.requires_grad for weight in module.parameters())
    zeros = {r.method: r.value for r in callback.store.read("c1").records if "total" in r.metric}
    assert zeros["leakage_top2"] > zeros["leakage"]
    assert callback.model.network.attention_layers()[0].top_k == 6


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_no_hook_survives_a_failure(callback, monkeypatch, needs_gradient):
    def fail_while_hooked(self, tokens):
        if hooks_on(self) and torch.is_grad_enabled() == needs_gradient:
            raise RuntimeError("failed while hooked")
        return real(self, tokens)

    module = tiny_module()
    real = type(module.network).from_tokens
    monkeypatch.setattr(type(module.network), "from_tokens", fail_while_hooked)
    with pytest.raises(RuntimeError, match="failed while hooked"):
        predict(module, callback)
    assert hooks_on(module, callback.model.network) == []


def test_batches_give_what_single_clips_give():
    single, batched = tiny_case(), tiny_case()
    batched.model.batch = 2
    for method in ("beyond_intuition", "gutek"):
        explain = METHODS[method]
        assert (explain(single).map - explain(batched).map).abs().sum() < 1e-3


@pytest.mark.parametrize("layer", [1, 5])
def test_path_gradients_equal_plain_autograd_through_the_unfolded_network(layer):
    module, clip, noise = tiny_module(), tiny_clip(), tiny_clip(1)
    direction = torch.linspace(-1, 1, VIDEO.frames).sin()

    def objective(waveforms):
        return standardise(waveforms) @ direction

    found = next(tiny_case(module).model.gradients_on_path(clip, noise, 2, objective, layer))
    with tapped([module.network.attention_layers()[layer].hook_weights]) as weights:
        value = objective(module.network((clip + noise)[None] / 2))
    expected = torch.autograd.grad(value, weights)[0][0].mean(0)
    # Regions may be kept in another order.
    torch.testing.assert_close(
        found.weights.sort().values, expected.sort().values, rtol=1e-2, atol=1e-3 * expected.max()
    )


def test_pooled_rows_sum_to_one():
    case = tiny_case()
    for stage in ("refined", "pre"):
        for matrix in [*case.matrices(stage, 1), *case.matrices(stage, case.bins)]:
            torch.testing.assert_close(matrix.sum(1), torch.ones(len(matrix)))


def test_randomising_a_level_leaves_the_earlier_ones():
    model, clip = tiny_case().model, tiny_clip()
    ours, shuffled = model.attention(clip), model.randomised("level2", 0).attention(clip)
    same = [torch.equal(a.weights, b.weights) for a, b in zip(ours, shuffled, strict=True)]
    assert same == [True, True, False, False, False, False]
