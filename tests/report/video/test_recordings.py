from dataclasses import replace

import numpy as np
import pytest

from attriscope.analysis.video.clips import Clips
from attriscope.analysis.video.recordings import read_recordings
from attriscope.report.publish import report_again
from attriscope.xai.samples import ClipSample
from tests.support.runs import published, read_csv, recording, video_run, write_clip


def only_recording(run):
    (result,) = read_recordings(Clips(run))
    return result


def test_clips_are_standardised_and_joined_by_position_not_by_name(tmp_path):
    source = recording("long", clips=1002)
    run = video_run(tmp_path, [source])
    for position in (998, 999, 1000, 1001):
        write_clip(run, source, position, 73.0, 73.0)
    result = only_recording(run)
    unbroken = np.sin(2 * np.pi * 73 / 60 * np.arange(998 * 160, 1002 * 160) / 30)
    assert np.corrcoef(result.joined("waveform"), unbroken)[0, 1] > 0.99
    assert (result.hr_pred, result.hr_true) == pytest.approx((73, 73), abs=0.6)
    assert result.confident == "yes"


def test_clips_with_a_gap_between_them_are_never_joined(tmp_path):
    source = recording("sampled", clips=12)
    run = video_run(tmp_path, [source])
    for position, bpm in {0: 120.0, 2: 120.0, 4: 66.0, 5: 66.0, 7: 120.0, 9: 120.0}.items():
        write_clip(run, source, position, bpm)
    result = only_recording(run)
    assert result.hr_pred == pytest.approx(66, abs=0.6)
    assert (result.clips_used, result.note) == (2, "From clips 4 to 5 only.")


@pytest.mark.rendered
def test_a_still_picture_has_no_rate_however_clean_the_waveform(tmp_path):
    source = recording("photo", still=True)
    run = video_run(tmp_path, [source], ["rollout"])
    write_clip(run, source, 0, 72.0)
    summary = published(run)
    (row,) = read_csv(run.path / "recordings.csv")
    assert (row["hr_pred"], row["confident"], summary["hr/pred"]) == ("", "no", None)
    assert "does not change" in row["note"]
    assert "72.0 bpm" not in run.report_path.read_text()


def test_noise_is_not_confident(tmp_path):
    source = recording("noise", clips=3)
    run = video_run(tmp_path, [source])
    for position in range(3):
        details = {"recording": "noise", "position": position, "fps": 30.0}
        noise = np.random.default_rng(position).normal(size=160)
        run.samples.write(ClipSample(f"noise_{position}", "noise", **details), {"waveform": noise})
    result = only_recording(run)
    assert result.confident == "no"
    assert result.note


def test_every_input_has_a_row_and_only_labelled_ones_count_in_the_error(tmp_path, capsys):
    good, bare, unsampled, missed = (
        recording(name) for name in ("good", "bare", "unsampled", "missed")
    )
    cut = replace(recording("=cut", clips=0), status="skipped", note="It ends early.")
    run = video_run(tmp_path, [good, bare, unsampled, missed, cut])
    write_clip(run, good, 0, 80.0, 70.0)
    write_clip(run, bare, 0, 100.0)
    details = {"recording": "missed", "position": 0, "fps": 30.0}
    run.samples.write(ClipSample("missed_000", "missed", **details, skipped="rate missed"))
    summary = published(run)
    rows = read_csv(run.path / "recordings.csv")
    assert [(row["recording"], row["status"], row["note"]) for row in rows] == [
        ("good", "done", ""),
        ("bare", "done", ""),
        ("unsampled", "not sampled", "None of its clips was sampled."),
        ("missed", "skipped", "Rate missed."),
        ("'=cut", "skipped", "It ends early."),
    ]
    assert (summary["hr/mae"], summary["hr/mae_n"]) == (pytest.approx(10, abs=1), 1)
    assert summary["hr/pearson"] is None
    assert "Skipped 1 of the samples: rate missed" in capsys.readouterr().out
    report_again(run, verbose=True)
    printed = capsys.readouterr().out
    assert "Quality" in printed
    assert "leaving out 1 skipped clip" in printed
