import importlib.util
import os
from pathlib import Path

import numpy as np
import pytest

from attriscope.analysis.video import toolbox_scores
from attriscope.analysis.video.accuracy import accuracy
from attriscope.analysis.video.clips import Clips
from attriscope.analysis.video.doubts import doubts
from tests.support.runs import published, read_table, recording, video_run, write_clip

CLEAN = {"doubt": [], "doubt_notes": {}}
WEAK = {"doubt": ["weak"], "doubt_notes": {"weak": "The spectrum has no clear peak."}}


def run_of(path, readings, **manifest):
    """`readings` has for each recording its clips' predicted and true rates."""
    sources = [recording(name, len(clips)) for name, clips in readings.items()]
    run = video_run(path, sources, **manifest)
    for source, clips in zip(sources, readings.values(), strict=True):
        for position, (bpm, true, *doubt) in enumerate(clips):
            write_clip(run, source, position, bpm, true, **(doubt[0] if doubt else CLEAN))
    return run


def test_the_protocols_figures_for_known_errors(tmp_path):
    errors = np.array([0, 2, -3, 8, 12])
    run = run_of(tmp_path, {f"s{one}": [(80.0 + one, 80.0)] * 4 for one in errors})
    summary, reach = published(run), 1.96 * errors.std(ddof=1)
    limits = [summary["hr/loa_low"], summary["hr/loa_high"]]
    assert limits == pytest.approx([3.8 - reach, 3.8 + reach], abs=0.8)
    assert (summary["hr/window_mae"], summary["hr/window_mae_n"]) == (pytest.approx(5, abs=0.4), 10)
    assert summary["hr/window_mape"] == pytest.approx(100 * 5 / 80, abs=0.5)
    assert summary["hr/within_5_bpm"] == summary["hr/window_within_5_bpm"] == 0.6
    assert summary["hr/toolbox_mae"] == pytest.approx(5, abs=1)


def test_windows_show_a_lapse_that_the_recording_hides(tmp_path):
    clips = Clips(
        run_of(tmp_path, {"a": [(70.0, 70.0)] * 4 + [(110.0, 70.0)] * 2 + [(70.0, 70.0)] * 2})
    )
    summary = accuracy(clips).summary
    assert summary["hr/mae"] < 1 and summary["hr/window_mae"] == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize(
    ("true", "words"), [(68.0, "model misreads the rate"), (92.0, "true heart rate")]
)
def test_a_label_tells_a_lost_rate_from_a_changing_one(tmp_path, true, words):
    run = run_of(tmp_path, {"a": [(68.0, 68.0)] * 4 + [(92.0, true)] * 4})
    (finding,) = doubts(Clips(run)).findings
    assert words in finding.claim


def test_what_withholding_buys(tmp_path):
    readings = {"good": [(71.0, 70.0)] * 3, "bad": [(100.0, 70.0, WEAK)]}
    summary = doubts(Clips(run_of(tmp_path, readings | {"shy": [(70.0, 70.0, WEAK)]}))).summary
    assert summary["hr/confident_mae"] == pytest.approx(1, abs=0.6)
    assert (summary["hr/confident_mae_n"], summary["hr/confident_clip_mae"]) == (1, 1)
    assert (summary["doubt/right_withheld"], summary["doubt/wrong_withheld"]) == (0.25, 1)


@pytest.mark.parametrize(("subjects", "beside"), [((5, 8, 9, *range(41, 50)), 2), ((5, 8, 9), 0)])
def test_published_figures_stand_only_beside_the_papers_protocol(tmp_path, subjects, beside):
    run = run_of(tmp_path, {f"subject{one}": [(72.0, 70.0)] for one in subjects})
    published(run)
    assert sum("on UBFC" in row["Source"] for row in read_table(run, "table1_heart_rate")) == beside


def noisy_pair(fps, frames, late):
    random = np.random.default_rng(frames)
    label = np.sin(2 * np.pi * np.cumsum(1.3 + random.normal(0, 0.5, frames + 20)) / fps)
    return label[10 - late :][:frames] + random.normal(0, 0.7, frames), label[10:][:frames]


@pytest.mark.parametrize("late", [-4, 0, 5])
def test_the_lag_is_positive_for_a_late_waveform(late):
    assert toolbox_scores.lag(*noisy_pair(30, 900, late), 30) == pytest.approx(late / 30)


@pytest.mark.parametrize(("fps", "frames"), [(30, 160), (30, 640), (25, 333)])
def test_the_scores_equal_those_of_the_toolboxs_own_code(fps, frames):
    if "RPPG_TOOLBOX" not in os.environ:
        pytest.skip("needs a checkout of rPPG-Toolbox, named by RPPG_TOOLBOX")
    path = Path(os.environ["RPPG_TOOLBOX"], "evaluation", "post_process.py")
    spec = importlib.util.spec_from_file_location("post_process", path)
    spec.loader.exec_module(theirs := importlib.util.module_from_spec(spec))
    pair = noisy_pair(fps, frames, 3)
    true, predicted, _, macc = theirs.calculate_metric_per_video(*pair, fps, diff_flag=False)
    ours = [toolbox_scores.filtered(one, fps) for one in pair]
    assert [toolbox_scores.rate(one, fps) for one in ours] == pytest.approx([predicted, true])
    assert toolbox_scores.macc(*ours) == pytest.approx(macc, abs=1e-6)
