import csv
import json
import shutil

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn

import attriscope
from attriscope import InputError
from attriscope.settings.video_models import PulseModel
from tests.support.processes import as_torchrun, run_in
from tests.support.pulse_models import FRAMES, PULSE, SIZE, Corner, corner_model, picture
from tests.support.videos import write_video

QUICK = {"methods": ["timing_share"], "metrics": []}


def declared(network, **options):
    return PulseModel(network, SIZE, FRAMES, **options)


def explained(network, options=QUICK, **declarations):
    return attriscope.explain_video(declared(network, **declarations), picture(), **options)


def green(video):
    return video[:, :, 1].mean((2, 3))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "face.mp4"
    write_video(path, bpm=90, seconds=4.5, label=True)
    return path


def rate_of(run):
    with (run / "recordings.csv").open(encoding="utf-8-sig") as file:
        return float(next(csv.DictReader(file))["hr_pred"])


def test_a_model_in_memory_is_read_resumed_and_left_as_it_was(video, tmp_path):
    model = corner_model()
    network = model.network.double()
    network.green.weight.grad = kept = torch.ones_like(network.green.weight)
    options = {"data": video, "out": tmp_path, "metrics": ["saco"]}
    run = attriscope.evaluate(model, **options)
    assert rate_of(tmp_path) == pytest.approx(90, abs=2)
    assert run.summary["model/architecture"] == "Corner"
    for method in ("timing_share", "pulse_gradient"):
        assert run.sample("face_000")[method][:4, :4].sum() == pytest.approx(1)
    assert network.training and network.drop.training and network.green.weight.requires_grad
    assert network.green.weight.grad is kept and network.green.weight.dtype == torch.float64
    assert not any(one._forward_hooks or one._forward_pre_hooks for one in network.modules())

    assert attriscope.evaluate(model, **options).summary == run.summary
    network.gate = nn.Identity()  # The same weights.
    with pytest.raises(InputError, match="it holds a run with another model"):
        attriscope.evaluate(model, **options)


def test_a_named_function_begins_and_resumes_in_two_processes(video, tmp_path, request):
    flags = ["--ckpt", "tests.support.pulse_models:corner_model", "--data", video]
    flags += ["--methods=timing_share", "--metrics=saco", "--trainer.devices=2", "--out", tmp_path]
    first, late = as_torchrun()
    late["WAITS_FOR"] = str(tmp_path / "run.json")  # It takes the new run for a resumed one.
    for processes in ([first, late], as_torchrun()):
        done = run_in(processes, "evaluate", *flags, cwd=request.config.rootpath)
        assert done.returncode == 0, done.stderr
    assert len(set(attriscope.Run(tmp_path).records()["sample"])) == 2
    assert rate_of(tmp_path) == pytest.approx(90, abs=2)


@pytest.mark.parametrize("name", ["green", "chrom", "pos"])
def test_an_estimator_is_a_model(name, video, tmp_path, command):
    flags = ["--video.frames=128", "--video.size=16", "--metrics=saco,checks", "--out", tmp_path]
    assert command("evaluate", "--ckpt", name, "--data", video, *flags) == 0
    summary = attriscope.Run(tmp_path).summary
    assert summary["model/architecture"].lower() == name
    assert summary["timing_share/total"] == pytest.approx(1, abs=0.1)
    assert rate_of(tmp_path) == pytest.approx(90, abs=2)


def test_a_barred_face_is_not_shown_from_within_its_folder(video, tmp_path, monkeypatch):
    (tmp_path / "subject21").mkdir()
    shutil.copy(video, tmp_path / "subject21")
    monkeypatch.chdir(tmp_path / "subject21")
    assert (
        attriscope.explain_video(corner_model(), video.name, **QUICK)["timing_share"].face is None
    )


def test_a_videos_path(video):
    found = attriscope.explain_video(corner_model(), video, position=1, metrics=["skin_coverage"])
    assert found.readings["model/hr_true"] == pytest.approx(90, abs=3)
    assert found["timing_share"].map[:4, :4].sum() == pytest.approx(1)
    assert 0 < found["centre"].scores["skin_coverage"] < 1
    assert found.to_dataframe().loc["centre", "skin_coverage"] > 0 and "<img" in found._repr_html_()
    with pytest.raises(InputError, match="has 2 clips"):
        attriscope.explain_video(corner_model(), video, position=2)
    with pytest.raises(InputError, match="PulseModel"):
        attriscope.explain_video(Corner(), video)


@pytest.mark.parametrize(
    ("layout", "network"),
    [
        ("BCTHW", lambda x: (x[:, 1].mean((2, 3)), "features")),
        ("NDHWC", lambda x: x[..., 1].mean((2, 3))[..., None]),
        ("tchw", lambda x: x.mul_(1)[:, 1].mean((1, 2))),
    ],
)
def test_layouts(layout, network):
    def contiguous_only(video):
        assert video.is_contiguous()
        return network(video)

    found = explained(contiguous_only, layout=layout)
    assert found.waveform == pytest.approx(green(picture()[None])[0].numpy())


def test_preprocessing_is_joined_by_channel_and_explained_on_the_picture():
    def top_only(video):
        return video * (torch.arange(SIZE) < SIZE // 2)[:, None]

    given = []
    steps = ["DiffNormalized", "standardised", "unit", top_only]
    found = explained(lambda x: given.append(x) or green(x[:, :, 9:]), preprocess=steps)
    x, seen = picture().double().numpy(), given[0][0].numpy()
    change = np.diff(x, axis=0) / (x[1:] + x[:-1])
    assert np.allclose(seen[:-1, :3], change / change.std(), atol=1e-4) and not seen[-1, :3].any()
    assert np.allclose(seen[:, 3:6], (x - x.mean()) / x.std(), atol=1e-4)
    assert np.allclose(seen[:, 6:9], x / 255)
    assert found["timing_share"].map[:4].sum() == pytest.approx(1)


def test_a_derivative_is_integrated():
    found = explained(lambda x: green(x).diff(), output="derivative")
    trace = green(picture()[None])[0].double().numpy()
    second = sparse.diags([1.0, -2, 1], [0, 1, 2], (FRAMES - 2, FRAMES)).toarray()
    trend = np.linalg.solve(np.eye(FRAMES) + 100**2 * second.T @ second, trace)
    assert found.waveform == pytest.approx(trace - trend, abs=1e-4)


@pytest.mark.parametrize(
    "network",
    [
        lambda x: green(x.detach()),
        lambda x: torch.from_numpy(x.numpy()[:, :, 1].mean((2, 3))),
        lambda x: x.astype(float)[:, :, 1].mean((2, 3)),
    ],
)
def test_a_model_without_gradients_loses_only_those_methods(network):
    found = explained(network, {"metrics": ["saco"]}, name="mine")
    assert "timing_share" not in found and "mine cannot be differentiated" in found.notes[0]
    assert any(one not in ("random", "centre") for one in found)
    assert np.corrcoef(found.waveform, PULSE)[0, 1] > 0.99
    with pytest.raises(InputError, match=r"needs gradients.*cannot be differentiated"):
        explained(network)


def test_a_run_says_that_it_has_no_gradients(video, tmp_path):
    model = PulseModel(lambda x: green(x).numpy(), SIZE, FRAMES)
    attriscope.evaluate(model, data=video, out=tmp_path, limit=1)
    notes = json.loads((tmp_path / "run.json").read_text())["notes"]
    assert any("cannot be differentiated" in note for note in notes)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (
            lambda x: green(x).mean(1),
            r"\[1, 64, 3, 16, 16\], \[1, 64\] was expected and \[1\] came",
        ),
        (lambda x: green(x).diff(), r"\[1, 63\] came"),
        (lambda x: {"pulse": green(x)}, "a dict came"),
        (nn.Conv3d(3, 1, 1), r"64 frames of 16 x 16 as \[B, T, C, H, W\] \(RuntimeError.*layout"),
    ],
)
def test_a_model_of_the_wrong_shape(network, message):
    with pytest.raises(InputError, match=message) as refusal:
        explained(network)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "wrong",
    [
        *({"network": Corner}, {"size": (72, 72)}, {"size": 4}, {"layout": "BTHW"}),
        *({"preprocess": "zscore"}, {"output": "rate"}, {"tokens": (4, 2, 3)}),
    ],
)
def test_a_wrong_declaration(wrong):
    with pytest.raises(InputError, match=f"PulseModel's {next(iter(wrong))}"):
        PulseModel(**{"network": green, **wrong})


def test_chance_in_a_network_depends_on_nothing_and_changes_nothing():
    def noisy(video):
        return green(video * torch.rand(SIZE, SIZE))

    first = explained(noisy)
    torch.manual_seed(5)
    state, second = torch.get_rng_state(), explained(noisy)
    assert (first["timing_share"].map == second["timing_share"].map).all()
    assert torch.equal(state, torch.get_rng_state())


def test_a_recurrent_layer_is_differentiated_as_cudnn_allows():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.memory = nn.GRU(1, 1, num_layers=2, dropout=0.5, batch_first=True)

        def forward(self, video):
            assert self.memory.training or not video.requires_grad
            return self.memory(green(video)[..., None] / 255)[0]

    network = Recurrent().eval()
    found = explained(network)
    assert found.waveform == pytest.approx(network(picture()[None]).detach().flatten(), abs=1e-6)
    assert "timing_share" in found and not network.memory.training and network.memory.dropout == 0.5
