"""What a release wrote opens in every later one. Never regenerate the folders beside this file.

Each format version has a training and an evaluation of a tiny model, for video and for text, made
from the built-in data. Their reports, tables and figures are left out, since these are derived.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from attriscope import Run
from attriscope.lightning_modules import checkpoints
from attriscope.runs import folder as run_folder

HERE = Path(__file__).parent
TRAININGS = sorted(HERE.glob("v*/*-train"))
EVALUATIONS = sorted(HERE.glob("v*/*-evaluate"))
QUIET = "--wandb.mode=disabled"


def each(folders):
    return pytest.mark.parametrize("old", folders, ids=lambda one: f"{one.parent.name}-{one.name}")


@pytest.mark.parametrize("task", ["video", "text"])
def test_the_current_versions_have_fixtures(task):
    folders = [folder for folder in TRAININGS if folder.name == f"{task}-train"]
    saved = [checkpoints.read_checkpoint(one / "checkpoints/last.ckpt") for one in folders]
    assert checkpoints.FORMAT_VERSION in {one["attriscope"]["format_version"] for one in saved}
    assert run_folder.FORMAT_VERSION in {Run(one).summary["format_version"] for one in folders}


@pytest.mark.rendered
@each([*TRAININGS, *EVALUATIONS, *sorted(HERE.glob("v*/*-audit"))])
def test_a_run_folder_gives_its_report_again(command, old, tmp_path):
    copy = shutil.copytree(old, tmp_path / "run")
    assert command("report", copy) == 0
    before, after = json.loads((old / "summary.json").read_text()), Run(copy).summary
    del before["format_version"]
    assert after.get("model/labels") == before.pop("model/labels", None)
    assert {key: after[key] for key in before} == pytest.approx(before)
    pd.testing.assert_frame_equal(*(pd.read_csv(one / "records.csv") for one in (old, copy)))
    assert (copy / "report.html").stat().st_size > 1000


@each(EVALUATIONS)
def test_a_checkpoint_and_its_settings_give_the_same_predictions(command, old, tmp_path):
    ckpt = old.with_name(old.name.replace("evaluate", "train")) / "checkpoints/last.ckpt"
    flags = ["--config", old / "config.yaml", "--ckpt", ckpt, "--out", tmp_path, QUIET]
    assert command("evaluate", *flags) == 0
    before, after = Run(old), Run(tmp_path)
    output = "waveform" if before.summary["task"] == "video" else "prediction"
    (sample,) = set(before.records()["sample"])
    expected = before.sample(sample)[output]
    # Another processor may break a near tie in the routing the other way.
    tolerance = 1e-5 + 0.05 * float(np.std(expected))
    assert after.sample(sample)[output] == pytest.approx(expected, abs=tolerance)


@each(EVALUATIONS)
def test_an_evaluation_resumes(command, old, tmp_path):
    ckpt = old.with_name(old.name.replace("evaluate", "train")) / "checkpoints/last.ckpt"
    copy = shutil.copytree(old, tmp_path / "run")
    flags = ["--config", copy / "config.yaml", "--ckpt", ckpt, "--out", copy, QUIET]
    assert command("evaluate", *flags) == 0
    pd.testing.assert_frame_equal(Run(copy).records(), Run(old).records())


@pytest.mark.parametrize("name", ["run.json", "summary.json"])
def test_a_newer_run_folder_is_refused(command, name, tmp_path, capsys):
    copy = shutil.copytree(EVALUATIONS[0], tmp_path / "run")
    content = json.loads((copy / name).read_text())
    (copy / name).write_text(json.dumps({**content, "format_version": 999}))
    assert command("compare", copy, EVALUATIONS[0], "--out", tmp_path / "page.html") == 2
    assert "has format 999" in capsys.readouterr().err
