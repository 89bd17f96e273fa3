import json

import numpy as np
import pytest

import attriscope
from attriscope.analysis.video.clips import Clips
from attriscope.analysis.video.recordings import read_recordings
from attriscope.runs.samples import Record
from attriscope.xai.samples import ClipSample
from tests.support.runs import published, read_csv, read_table, recording, video_run, write_clip
from tests.support.videos import write_video

LIGHT = {"doubt": ["light"], "doubt_notes": {"light": "The light swings."}}
CLEAN = {"doubt": [], "doubt_notes": {}}


def amend(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def trial(lost_at):
    about = {"what": "a white flicker", "unit": "%", "strengths": [0.1, 1, 10], "cause": "light"}
    followed = {"followed_at": lost_at, "doubt": lost_at and ["light"]}
    return {**about, **followed, "lost_at": lost_at, "beside": {"pos": None}}


@pytest.mark.parametrize(
    ("lost_at", "threshold"),
    [([0.2, 5, 0.4, None, 0.3, None], 0.4), ([0.2, *[None] * 5], None), [[2, None] * 3, 2]],
)
def test_a_run_of_format_2_keeps_its_thresholds_and_verdicts(tmp_path, lost_at, threshold):
    sources = [recording(f"subject{number}") for number in range(6)]
    run = video_run(tmp_path, sources)
    for source, strength in zip(sources, lost_at, strict=True):
        write_clip(run, source, 0, 72.0, **CLEAN)
        amend(run.path / f"samples/{source.name}_000.json", probes={"flicker": trial(strength)})
    amend(run.manifest_path, format_version=2)
    summary = published(run)
    assert summary["probe/flicker/threshold"] == threshold
    assert summary["probe/flicker/threshold_low"] == min(filter(None, lost_at))
    assert summary["probe/flicker/threshold_high"] is summary["probe/flicker/pos_threshold"] is None
    assert read_table(run, "tests")[0]["status"] == ("failed" if threshold else "passed")
    (finding,) = read_table(run, "findings")
    assert (f"at {threshold}%" if threshold else "withstands") in "".join(finding.values())


@pytest.mark.parametrize(("captured", "doubt"), [(1, ""), (4, "light")])
def test_a_recording_is_doubted_where_its_rate_comes_from_doubted_clips(tmp_path, captured, doubt):
    source = recording("lit", clips=5)
    run = video_run(tmp_path, [source])
    for position in range(5):
        bpm, details = (100.0, LIGHT) if position < captured else (70.0, CLEAN)
        write_clip(run, source, position, bpm, **details)
    published(run)
    (row,) = read_csv(run.path / "recordings.csv")
    assert (row["doubt"], row["confident"]) == (doubt, "no" if doubt else "yes")
    assert f"{captured} of 5 clips" in read_csv(run.path / "tables/findings.csv")[0]["finding"]


def test_a_wandering_rate_is_doubted_and_given_over_time(tmp_path):
    source = recording("wandering", clips=8)
    run = video_run(tmp_path, [source])
    for position in range(8):
        write_clip(run, source, position, 68.0 if position < 4 else 92.0, **CLEAN)
    (result,) = read_recordings(Clips(run))
    assert (result.doubt, result.confident) == ("wandering", "no")
    seconds, rates, true = result.over_time
    assert rates[seconds < 16] == pytest.approx(68, abs=1) and true is None
    assert rates[seconds > 27] == pytest.approx(92, abs=1)
    published(run)
    assert [float(row["Rate"]) for row in read_table(run, "rate_over_time")] == pytest.approx(rates)
    assert "No one rate" in read_table(run, "findings")[0]["finding"]


def test_clips_without_the_face_give_no_rate_but_a_doubt(tmp_path):
    source = recording("leaves", clips=3, lost_clips=1)
    run = video_run(tmp_path, [source])
    write_clip(run, source, 0, 70.0, **CLEAN)
    write_clip(run, source, 1, 70.0, **CLEAN)
    details = {"recording": "leaves", "position": 2, "fps": 30.0, "doubt": ["face lost"]}
    run.samples.write(ClipSample("leaves_002", "leaves", **details, skipped="the face is lost"))
    published(run)
    (row,) = read_csv(run.path / "recordings.csv")
    assert (row["doubt"], row["clips_used"]) == ("face lost", "2")


def test_the_audit_of_one_unlabelled_video(command, tmp_path):
    write_video(tmp_path / "me.mp4")
    flags = ["--ckpt", "green", "--video.size", "32", "--data", tmp_path / "me.mp4"]
    command("evaluate", "--config", "audit", *flags, "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    shares = [
        value
        for key, value in summary.items()
        if key.startswith("region/") and key.endswith("/share")
    ]
    assert len(shares) == 10 and sum(shares) == pytest.approx(1, abs=0.05)
    assert summary["timing_share/forecast"] > 0.95
    assert summary["cue/colour"] == pytest.approx(summary["cue_test/colour"], abs=0.05)
    assert summary["probe/flicker/threshold"] < (summary["probe/flicker/pos_threshold"] or 10)
    assert "known pulse from 42 to 180 bpm" in summary["answer/range"]
    findings = read_csv(tmp_path / "out/tables/findings.csv")
    assert {one["kind"] for one in findings} >= {"probe", "cue", "region"}
    assert not any("gradient alone" in one["evidence"] for one in findings)


def test_a_fast_pulse_is_not_confidently_halved(command, shared, tmp_path):
    video = shared / "cases/video/fast-pulse-confident/face.mp4"
    command("evaluate", "--ckpt", "demo", "--data", video, "--methods", "none", "--out", tmp_path)
    (row,) = read_csv(tmp_path / "recordings.csv")
    assert abs(float(row["hr_pred"]) - 185) < 5 or (
        row["confident"] == "no" and "185 bpm" in row["note"]
    )


@pytest.mark.parametrize(
    ("share", "note", "finding", "evidence"),
    [
        (1.0, "", "The model reads the nose most.", "gradient alone"),
        (0.5, "", "The model reads the nose most.", "sum to 0.50"),
        (0.1, "", "Timing cannot tell", "sum to 0.10"),
        (1.0, "no gradient; no face", "If the face is in the middle", "measured by making"),
    ],
)
def test_a_finding_is_no_surer_than_its_shares(tmp_path, share, note, finding, evidence):
    run = video_run(tmp_path, [recording("me")])
    metrics = ("share", "area", "share_per_area")
    records = [Record("region/nose", metric, share, note) for metric in metrics]
    details = {"recording": "me", "position": 0, "fps": 30.0}
    run.samples.write(
        ClipSample("me_000", "me", records, **details), {"waveform": np.sin(range(160))}
    )
    published(run)
    (row,) = read_table(run, "findings")
    assert row["finding"].startswith(finding) and evidence in row["evidence"]


@pytest.mark.rendered
def test_a_signed_map_of_ones_own_reaches_the_page(tmp_path):
    def halves(case):
        return [[1.0, -1.0]]

    write_video(tmp_path / "me.mp4")
    out = tmp_path / "out"
    attriscope.evaluate("green", data=tmp_path / "me.mp4", methods=[halves], metrics=[], out=out)
    assert np.load(out / "samples/me_000.npz")["halves_signed"].shape == (1, 1, 2)
    assert "halves" in (out / "report.html").read_text()
