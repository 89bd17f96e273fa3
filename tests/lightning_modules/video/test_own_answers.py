"""What is explained, and what a run keeps, is the model that the user gave."""

import joblib
import numpy as np
import pytest
import torch
from torch import nn

import attriscope
from attriscope.errors import InputError
from attriscope.lightning_modules.checkpoints import read_checkpoint
from attriscope.lightning_modules.video import folded
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.settings.training import ModelSettings
from tests.support.videos import pictures, portrait, write_video

CLIP = torch.tensor(pictures(np.arange(32) / 30, scene=portrait(32))).permute(0, 3, 1, 2).float()
QUIET = {"methods": [], "wandb": {"mode": "disabled"}}


class Green(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Parameter(torch.tensor([[0.0], [1.0], [0.0]]))

    def forward(self, clips):
        return (clips.mean((3, 4)) @ self.mix)[..., 0]


def explain(model):
    return attriscope.explain_video(model, CLIP, methods=["pulse_gradient"], metrics=[])


def test_a_wrong_fold_stops_the_run(monkeypatch):
    fuse = folded.fuse_conv_bn_weights

    def without_the_mean(kernel, bias, mean, *others):
        return fuse(kernel, bias, 0 * mean, *others)

    monkeypatch.setattr(folded, "fuse_conv_bn_weights", without_the_mean)
    with pytest.raises(InputError, match="another waveform than its own call"):
        attriscope.explain_video("demo", nn.functional.interpolate(CLIP, 64), methods=["rollout"])


def test_a_subclass_is_not_taken_for_its_parent():
    class Reversed(RhythmFormerModule):
        def forward(self, video):
            return super().forward(video).flip(1)

    with pytest.raises(InputError, match="another waveform than its own call"):
        explain(Reversed(ModelSettings(width=8, heads=1, patch=1)))


def test_a_network_that_takes_another_path_under_gradients_is_stopped():
    class TwoFaced(Green):
        def forward(self, clips):
            return super().forward(clips.flip(1) if clips.requires_grad else clips)

    with pytest.raises(InputError, match="another waveform than its own call"):
        explain(attriscope.PulseModel(TwoFaced(), 32, 32))


def test_a_model_that_is_not_repeatable_goes_on_to_be_judged():
    class Noisy(Green):
        def forward(self, clips):
            return super().forward(clips) + torch.tensor(np.random.default_rng().normal(size=32))

    assert explain(attriscope.PulseModel(Noisy(), 32, 32)).waveform.shape == (32,)


def test_a_function_s_changed_weights_never_give_the_old_results(tmp_path):
    weights = {"late": 0.0}

    def model(clips):  # The change shows only where the picture is dark, as no trial clip is.
        return clips[:, :, 1].mean((2, 3)) + weights["late"] * (clips[:, :, 0] < 100).float().mean(
            (2, 3)
        )

    def run():
        wrapped = attriscope.PulseModel(model, 16, 32)
        return attriscope.evaluate(wrapped, data=tmp_path / "a.mp4", out=tmp_path / "run", **QUIET)

    write_video(tmp_path / "a.mp4", seconds=2.2)
    assert run().records().equals(run().records())
    weights["late"] = 5.0
    with pytest.raises(InputError, match="the answer to a_000 is no longer the saved one"):
        run()


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_is_told_how_to_wrap_it_and_that_works(tmp_path):
    torch.jit.save(torch.jit.trace(Green(), CLIP[None]), tmp_path / "model.pt")
    with pytest.raises(InputError, match=r"TorchScript.*torch.jit.load\(PATH\).*wrap.py:model"):
        read_checkpoint(tmp_path / "model.pt")
    found = explain(attriscope.PulseModel(torch.jit.load(tmp_path / "model.pt"), 32, 32))
    np.testing.assert_allclose(found.waveform, CLIP[:, 1].mean((1, 2)), rtol=1e-5)


def test_an_exported_program_is_explained():
    program = torch.export.export(Green(), (CLIP[None].contiguous(),)).module()
    found = explain(attriscope.PulseModel(program, 32, 32))
    np.testing.assert_allclose(found.waveform, CLIP[:, 1].mean((1, 2)), rtol=1e-5)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


@pytest.mark.parametrize(
    ("name", "loader"),
    [("a.joblib", "joblib.load"), ("a.PKL.gz", "joblib.load"), ("a.onnx", "InferenceSession")],
)
def test_other_model_files_are_told_how_to_wrap_them(tmp_path, command, capsys, name, loader):
    joblib.dump(Trap(), tmp_path / name)
    assert command("evaluate", "--ckpt", tmp_path / name) == 2
    assert loader in capsys.readouterr().err
