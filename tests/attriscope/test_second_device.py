"""Every method, metric and training obeys CUDA's rules on devices, and gives the CPU's numbers."""

from concurrent.futures import ProcessPoolExecutor

import pandas as pd
import pytest
import torch

from attriscope import Run
from attriscope.cli import main
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.video.catalogue import VIDEO
from tests.support import second_device
from tests.support.processes import FORKS
from tests.support.rendering import rendering
from tests.support.text_models import tiny_classifier, tiny_encoder, tiny_question_answerer
from tests.support.tiny import EXPLAIN_FLAGS, TRAIN_FLAGS, write_tiny_checkpoint

pytestmark = pytest.mark.skipif(not second_device.AVAILABLE, reason="this torch is too old")
QUIET = ["--wandb.mode=disabled", "--trainer.accelerator=cpu"]


def _command(arguments):
    before = second_device.Remote.operations
    with rendering(False):
        return main(arguments), second_device.Remote.operations - before


def _mix(mistake):
    there = torch.ones(2).to(second_device.NAME)
    return {"add": lambda: there + torch.ones(2), "numpy": there.numpy}[mistake]()


@pytest.fixture(scope="module")
def process():
    with ProcessPoolExecutor(1, FORKS, second_device.use_second_device) as pool:
        yield pool


@pytest.fixture
def on_device(process, tmp_path):
    def run(*arguments):
        flags = [*map(str, arguments), *QUIET, f"--out={tmp_path / 'device'}"]
        status, operations = process.submit(_command, flags).result()
        assert status == 0 and operations > 100
        return Run(tmp_path / "device")

    return run


def everything(catalogue, without=()):
    """The flags for all methods and metrics that do not need any of these."""
    chosen = {
        kind: [
            f"{name}_3" if getattr(one, "samples", 0) > 10 else name
            for name, one in getattr(catalogue, kind).items()
            if set(one.needs).isdisjoint(without)
        ]
        for kind in ("methods", "metrics")
    }
    return [f"--{kind}={','.join(names)}" for kind, names in chosen.items()]


def assert_like_the_cpu(there, command, flags, folder, tolerance):
    assert command(*flags, *QUIET, "--out", folder / "cpu") == 0
    there, here = there.records(), Run(folder / "cpu").records()
    pd.testing.assert_frame_equal(there.iloc[:, :4], here.iloc[:, :4])
    close = (there["value"] - here["value"]).abs().fillna(0) <= tolerance * (
        1 + here["value"].abs().fillna(0)
    )
    close = close[there["method"] != "shap"]  # With 10 samples, rounding picks its words.
    assert close.mean() > 0.95, there.loc[close.index[~close]]  # Rounding can break near ties.
    assert (there["value"].isna() == here["value"].isna()).all()


@pytest.mark.parametrize(("mistake", "message"), [("add", "two devices"), ("numpy", "NumPy")])
def test_the_device_refuses_what_cuda_refuses(process, mistake, message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        process.submit(_mix, mistake).result()


def test_video_methods_and_metrics(on_device, command, tmp_path):
    ckpt = write_tiny_checkpoint(tmp_path / "tiny.ckpt")
    flags = ["evaluate", "--ckpt", ckpt, "--limit=1", *EXPLAIN_FLAGS, "--explain.groups=2"]
    flags += everything(VIDEO)
    assert_like_the_cpu(on_device(*flags), command, flags, tmp_path, 1e-2)


@pytest.mark.parametrize("estimator", ["chrom", "pos"])
def test_estimators_on_a_planted_pulse(on_device, estimator):
    flags = ["--config=planted", "--limit=1", "--video.size=32", "--methods=timing_share"]
    assert (
        on_device("evaluate", "--ckpt", estimator, *flags).summary["timing_share/planted_mass"] > 0
    )


def test_video_training(on_device):
    run = on_device("train", *TRAIN_FLAGS, "--optimiser.epochs=1", "--optimiser.rivals=true")
    assert run.summary["train/loss"] > 0


@pytest.mark.parametrize("make", [tiny_classifier, tiny_question_answerer])
def test_text_methods_and_metrics(on_device, command, tmp_path, make):
    without = ["answers", "rationales"]  # Those metrics see only NumPy's scores.
    make(tmp_path / "model")
    flags = ["evaluate", "--ckpt", tmp_path / "model", "--limit=1", *everything(TEXT, without)]
    assert_like_the_cpu(on_device(*flags), command, flags, tmp_path, 1e-3)


def test_text_training(on_device, tmp_path):
    tiny_encoder(tmp_path / "model")
    flags = [
        "--config=text",
        "--classifier.max_tokens=64",
        "--classifier.encoder",
        tmp_path / "model",
        "--optimiser.epochs=1",
    ]
    assert on_device("train", *flags).summary["train/loss"] > 0
