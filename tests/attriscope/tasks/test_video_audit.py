"""A pulse model's audit, through the command and the functions."""

import numpy as np
import pytest
import pytorch_lightning as pl
import torch

import attriscope
from attriscope.runs.folder import RunFolder
from tests.support.pulses import SKIN, face
from tests.support.runs import read_csv, read_table
from tests.support.videos import write_ubfc, write_video

TIME = torch.arange(160) / 30


def green(video):
    return -video[:, :, 1].mean((2, 3))


def blink(clip):
    return clip * (1 + 0.05 * torch.sin(2 * torch.pi * 2 * TIME))[:, None, None, None]


def harmless(clip):
    return 0.9 * clip


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "me.mp4")


def audit(network, data, out, **settings):
    settings = {"methods": [], "metrics": [], "wandb": {"mode": "disabled"}} | settings
    model = attriscope.PulseModel(network, size=32)
    return attriscope.evaluate(model, data=data, config="audit", out=out, **settings)


def statuses(run):
    return {row["test"]: row["status"] for row in read_table(run, "tests")}


@pytest.mark.parametrize(
    ("network", "claim"),
    [
        (lambda video: torch.sin(2 * torch.pi * 1.2 * TIME)[None], "ignores its input"),
        (lambda video: torch.zeros(1, 160), "ignores its input"),
        (lambda video: torch.randn(1, 160), "not repeatable"),
        (lambda video: np.random.default_rng().normal(size=(1, 160)), "not repeatable"),
    ],
)
def test_a_broken_model_is_told_so_and_nothing_else(video, tmp_path, network, claim):
    run = audit(network, video, tmp_path, metrics=["audit"])
    (finding,) = read_table(run, "findings")
    assert claim in finding["finding"] and finding["remedy"] and finding["after"]
    assert statuses(run)["flicker"] == "not run" and "probe/flicker/threshold" not in run.summary
    assert read_csv(tmp_path / "recordings.csv")[0]["confident"] == "no"


def test_a_users_function_is_a_test_like_ours(video, tmp_path):
    run = audit(green, video, tmp_path, tests=[blink, harmless])
    assert statuses(run).items() >= {"blink": "failed", "harmless": "passed"}.items()
    (finding,) = [one for one in read_table(run, "findings") if one["test"] == "blink"]
    assert finding["before"].endswith("72 bpm") and finding["after"].endswith("120 bpm")
    assert RunFolder(tmp_path).changes.arrays("blink/me_000")["movie"].shape == (54, 64, 64, 3)

    def edited(clip):
        return clip.flip(3)

    edited.__name__ = "blink"
    with pytest.raises(attriscope.InputError, match="other code for blink"):
        audit(green, video, tmp_path, tests=[edited, harmless])


def test_the_budget_and_the_count_cover_every_input(tmp_path):
    sent = []

    def counting(video):
        sent.append(len(video))
        return green(video).detach()

    data = write_ubfc(tmp_path / "data", (1, 3))
    run = audit(counting, data, tmp_path / "out", budget=70, methods=["audit"], metrics=["audit"])
    assert 60 < run.summary["model/inputs"] == sum(sent) <= 70
    assert any("budget ran out" in row["note"] for row in read_table(run, "tests"))


def test_a_killed_audit_is_unfinished_and_goes_on(video, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr("attriscope.callbacks.clips.ExplainClips.prepare", _out_of_memory)
        audit(green, video, tmp_path, tests=[blink])
    assert not RunFolder(tmp_path).audit().finished
    assert statuses(audit(green, video, tmp_path, tests=[blink]))["blink"] == "failed"


def _out_of_memory(*_):
    raise MemoryError


class OnSkin(pl.LightningModule):
    def forward(self, video):
        return (video[:, :, 1] * SKIN).sum((2, 3))


def test_the_function_and_the_callback_run_the_same_tests(tmp_path):
    metrics = ["probes", "cue_tests"]
    found = attriscope.explain_video(OnSkin(), face(), methods=[], metrics=metrics).readings
    callback = attriscope.PulseExplainer(tmp_path, methods=[], metrics=metrics)
    trainer = pl.Trainer(callbacks=[callback], logger=False, accelerator="cpu")
    trainer.predict(OnSkin(), torch.utils.data.DataLoader([face()]))
    summary = attriscope.Run(tmp_path).summary
    assert found["probe/flicker/lost_at"] == pytest.approx(0.3, rel=0.3)
    assert summary["probe/flicker/threshold"] == pytest.approx(0.3, rel=0.3)
    assert summary["cue_test/colour"] == pytest.approx(found["cue_test/colour"])


def test_an_audit_asks_who_is_who_and_an_evaluation_says_what_it_took(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    for seed, name in enumerate(["ann_rest", "ann_talk", "ann_run", "bo_rest", "bo_talk"]):
        write_video(data / f"{name}.avi", seconds=2, seed=seed)
    with pytest.raises(attriscope.InputError, match=r"who is in ann_rest.*--video.metadata"):
        audit(green, data, tmp_path / "audit", tests=[harmless])
    model = attriscope.PulseModel(green, size=32, frames=32)
    settings = {"data": data, "methods": [], "wandb": {"mode": "disabled"}}
    for told in (False, True):
        out = tmp_path / str(told)
        attriscope.evaluate(model, out=out, split={"by_folder": told}, **settings)
        assert ("another person" in " ".join(RunFolder(out).manifest().notes)) != told
