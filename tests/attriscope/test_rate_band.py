import shutil
from pathlib import Path

import numpy as np
import pytest

from attriscope.resolve import resolve
from tests.support.runs import read_csv
from tests.support.videos import pulse, write_video

FORMATS = Path(__file__).parents[1] / "formats"
WIDE, PAPERS = ([36, 200], "fundamental"), ([45, 150], "published")


def reading(command, **flags):
    video = resolve(command, flags).video
    return video.band, video.estimator


@pytest.mark.parametrize("ckpt", ["demo", "demo_rivals", "pos"])
def test_an_evaluation_reads_36_to_200_whatever_the_model_was_trained_on(ckpt):
    assert reading("evaluate", ckpt=ckpt) == WIDE


@pytest.mark.parametrize("recipe", ["ubfc", "ubfc_small", "cross", "cross_small"])
def test_the_papers_recipes_pin_the_papers_estimator(recipe, tmp_path):
    split = {"test_data": str(tmp_path)}
    assert reading("train", config=recipe, data=str(tmp_path), split=split) == PAPERS


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_run_goes_on_as_it_began(version, tmp_path):
    out = shutil.copytree(FORMATS / version / "video-evaluate", tmp_path / "run")
    assert reading("evaluate", ckpt="demo", out=str(out)) == PAPERS


@pytest.mark.parametrize("bpm", [40, 165])
def test_a_slow_or_fast_label_is_read_as_it_is(command, tmp_path, bpm):
    video = write_video(tmp_path / "face.mp4", seconds=6)
    times = np.arange(600) / 100
    label = pulse(times, bpm) + 0.8 * pulse(times + 0.05, 2 * bpm)
    np.savetxt(
        tmp_path / "face.csv", np.c_[times, label], "%.4f", ",", header="time,ppg", comments=""
    )
    out = tmp_path / "out"
    command("evaluate", "--ckpt", "green", "--data", video, "--methods", "none", "--out", out)
    (row,) = read_csv(out / "recordings.csv")
    assert float(row["hr_true"]) == pytest.approx(bpm, abs=1)
