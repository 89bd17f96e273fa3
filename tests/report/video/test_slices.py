import pytest
import torch

from attriscope.analysis.video.clips import Clips
from attriscope.analysis.video.slices import slice_errors
from attriscope.xai.video.traces import brightness, movement
from tests.support.pulses import REGIONS, still_face
from tests.support.runs import published, read_table, recording, video_run, write_clip


def run_of(path, count, is_wrong, rate=lambda n: 70.0, conditions=lambda n: {}, more=lambda n: {}):
    """Subject n has three clips, which the model misreads by 20 bpm if `is_wrong(n)`."""
    sources = [recording(f"s{n}", 3, conditions=conditions(n)) for n in range(count)]
    run = video_run(path, sources)
    for n, source in enumerate(sources):
        for position in range(3):
            write_clip(run, source, position, rate(n) - 20 * is_wrong(n), rate(n), **more(n))
    return run


def test_a_blind_band_of_rates_is_the_first_finding(tmp_path):
    run = run_of(tmp_path, 16, lambda n: n >= 10, rate=lambda n: 62.0 + 5 * n)
    summary = published(run)
    first = read_table(run, "findings")[0]
    assert (first["test"], first["level"], first["rate"]) == ("slice:true_rate", "observed", "1.0")
    assert "does worse at a true rate over 110 bpm" in first["finding"]
    assert summary["condition/true_rate/over 110/hr_mae"] == pytest.approx(20, abs=0.6)
    assert summary["condition/subject/s15/clip_mae"] == 20
    assert read_table(run, "tests")[0]["status"] == "failed"


def test_neighbouring_values_of_a_numbered_column_are_joined(tmp_path):
    run = run_of(tmp_path, 18, lambda n: n % 6 >= 4, conditions=lambda n: {"tone": f"{n % 6 + 1}"})
    found = slice_errors(Clips(run))
    assert found.findings[0].test.key == "slice:tone/5 to 6"
    assert found.summary["condition/tone/6/hr_mae"] == pytest.approx(20, abs=0.6)


@pytest.mark.parametrize("name", ["movement", "brightness"])
def test_what_was_measured_in_the_picture_is_cut_into_thirds(tmp_path, name):
    run = run_of(tmp_path, 18, lambda n: n < 6, more=lambda n: {name: 10.0 + n})
    assert slice_errors(Clips(run)).findings[0].test.key == f"slice:{name}/under 15.7"


def test_too_few_subjects_are_shown_and_said_to_be(tmp_path):
    run = run_of(
        tmp_path, 6, lambda n: n % 2, conditions=lambda n: {"light": ["day", "dim"][n % 2]}
    )
    found = slice_errors(Clips(run))
    assert "seems to do worse where light is dim" in found.findings[0].claim
    assert "too few" in found.findings[0].evidence[-1]
    assert {one.status for one in found.tests} == {"not run"}


def test_one_bad_subject_is_told_but_blames_no_condition(tmp_path):
    run = run_of(tmp_path, 12, lambda n: n == 3, conditions=lambda n: {"site": "ab"[n % 2]})
    (finding,) = slice_errors(Clips(run)).findings
    assert finding.test.id == "slice:subject" and "s3 (20.0)" in finding.evidence[0]


def test_movement_and_brightness_of_a_known_picture():
    assert brightness(torch.full((4, 3, 9, 9), 80.0)) == pytest.approx(80)
    down = torch.arange(32.0)[:, None] - 0.05 * torch.arange(60.0)[:, None, None, None]
    sliding = (128 + 40 * (0.4 * down).sin() + 30 * (0.5 * torch.arange(32.0)).cos()).repeat(
        1, 3, 1, 1
    )
    assert movement(sliding, REGIONS, 30) == pytest.approx(100 * 0.05 * 30 / 32, rel=0.1)
    assert movement(still_face(), REGIONS, 30) == pytest.approx(0, abs=1e-3)
