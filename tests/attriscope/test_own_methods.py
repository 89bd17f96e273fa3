"""A user's methods and metrics, from a file outside the repository, reach the report."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import attriscope
from tests.support.processes import as_torchrun, run_in
from tests.support.text_models import tiny_classifier
from tests.support.tiny import EXPLAIN_FLAGS, write_tiny_checkpoint

EXAMPLE = Path(__file__).parents[2] / "docs/examples/own_methods.py"
QUIET = {"wandb": {"mode": "disabled"}}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    shutil.copy(EXAMPLE, tmp_path / "lab/mine.py")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for name in ("lab", "lab.mine", "mine"):
        sys.modules.pop(name, None)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    tiny_classifier(folder / "text")
    return {"video": write_tiny_checkpoint(folder / "tiny.ckpt"), "text": folder / "text"}


@pytest.mark.parametrize(("task", "method"), [("video", "motion"), ("text", "first_and_last")])
def test_on_one_process_and_on_two(command, project, models, task, method):
    flags = [
        "evaluate",
        "--ckpt",
        models[task],
        "--limit=3",
        *EXPLAIN_FLAGS,
        "--wandb.mode=disabled",
    ]
    flags += [f"--methods=lab.mine:{method}", "--metrics=lab.mine:spread,saco"]
    assert command(*flags, "--out=one") == 0
    two = ["--trainer.devices=2", "--trainer.accelerator=cpu", "--out=two"]
    done = run_in(as_torchrun(), *flags, *two, rendered=True)
    assert done.returncode == 0, done.stderr
    one, two = attriscope.Run("one"), attriscope.Run("two")
    pd.testing.assert_frame_equal(one.records(), two.records(), atol=1e-4)
    assert two.summary["verdict/metric"] == "spread"
    assert 0 < two.summary[f"{method}/spread"] < 1
    assert {f"{method}/verdict", f"{method}/saco_margin", "random/spread"} <= set(two.summary)
    page = Path("two/report.html").read_text(encoding="utf-8")
    assert method in page and "to hold half of the scores" in page


def test_captum_is_held_against_the_controls(models, tmp_path):
    occlusion = runpy.run_path(EXAMPLE)["captum_occlusion"]
    run = attriscope.evaluate(
        models["video"], methods=[occlusion], metrics=["saco"], limit=1, out=tmp_path, **QUIET
    )
    assert run.summary["captum_occlusion/saco_margin"] is not None
    assert run.summary["captum_occlusion/saco"] > run.summary["random/saco"]


def test_scores_from_elsewhere_score_as_they_did_there(project, models):
    settings = {"ckpt": models["text"], "metrics": ["saco"], "limit": 3, **QUIET}
    ours = attriscope.evaluate(methods=["gutek"], out="ours", **settings)
    first, *others = ours.records()["sample"].unique()
    Path("scores.json").write_text(
        json.dumps({one: ours.sample(one)["scores"]["gutek"] for one in others})
    )
    theirs = attriscope.evaluate(methods="lab/mine.py:from_elsewhere", out="theirs", **settings)
    expected = ours.records().query("method == 'gutek' and metric == 'saco'").set_index("sample")
    found = (
        theirs.records()
        .query("method == 'from_elsewhere' and metric == 'saco'")
        .set_index("sample")
    )
    np.testing.assert_allclose(found["value"][others], expected["value"][others])
    assert found["note"][first] == "it gave no scores"


def test_an_edited_function_does_not_resume_and_a_report_imports_nothing(
    command, project, models, capsys
):
    flags = [
        "evaluate",
        "--ckpt",
        models["text"],
        "--limit=1",
        "--out=run",
        "--wandb.mode=disabled",
    ]
    flags += ["--methods=lab.mine:first_and_last"]
    assert command(*flags) == 0
    source = project / "lab/mine.py"
    source.write_text(source.read_text().replace("in (0, -1)", "in (0,)"))
    del sys.modules["lab.mine"]
    assert command("report", "run") == 0
    assert "lab.mine" not in sys.modules
    assert command(*flags) == 2
    assert "first_and_last" in capsys.readouterr().err


def test_the_command_lists_what_is_available(command, capsys):
    assert command("list", "text") == 0
    shown = capsys.readouterr().out
    assert all(name in shown for name in ("gutek", "control", "saco", "quackie"))
    assert "centre" not in shown
