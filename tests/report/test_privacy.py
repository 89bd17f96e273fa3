"""Whatever is packed or compressed is opened before it is searched."""

import base64
import gzip
import re
import sys

import pytest
import yaml
from markupsafe import Markup

from attriscope.analysis.scores import Results
from attriscope.analysis.video.clips import is_barred
from attriscope.report import findings
from attriscope.report.blocks import Analysis, Figure, Section, Table
from attriscope.report.comparison import compare
from attriscope.report.privacy import Sharing
from attriscope.report.publish import report_again
from attriscope.report.video import pictures
from attriscope.settings.reporting import WandbSettings
from attriscope.settings.shareable import typed_settings
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.test import Example, Test
from attriscope.xai.statistics import Estimate
from tests.support import runs
from tests.support.runs import MARKER, paged, undrawn


def unpacked(run):
    page = run.report_path.read_text(encoding="utf-8")
    parts = re.findall(r'<script type="text/plain" (?:id="index"|class="\w+")>([^<]+)', page)
    return page + "".join(gzip.decompress(base64.b64decode(one)).decode() for one in parts)


def one_clip(path, name, **manifest):
    source = runs.recording(name)
    run = runs.video_run(path, [source], ["rollout", "centre"], **manifest)
    runs.write_clip(run, source, 0, 72.0, 72.0)
    runs.write_clip(run, source, 0, 72.0, 72.0, replaced_frames=[3])
    return run


@pytest.fixture
def drawn_faces(monkeypatch):
    faces, real = [], pictures.Thumbnail.pixels
    monkeypatch.setattr(
        pictures.Thumbnail, "pixels", lambda one: faces.append(one.face) or real(one)
    )
    return lambda: [face is not None for face in faces]


@pytest.mark.parametrize("private", [False, True])
def test_private_texts_reach_neither_the_page_nor_wandb(tmp_path, monkeypatch, private):
    monkeypatch.setattr(sys, "argv", ["evaluate.py", "--text", MARKER])
    run = runs.text_run(tmp_path)
    run.config_path.write_text(yaml.safe_dump({"text": MARKER, "report": {"private": private}}))
    run.checkpoint_path.parent.mkdir()
    run.checkpoint_path.write_text(MARKER)
    paged(
        run, [runs.marker_finding()], WandbSettings("offline", personal=True, log_checkpoint=True)
    )
    files = [path for path in (run.path / "wandb").rglob("*") if path.is_file()]
    copied = b"".join(path.read_bytes() for path in files)
    for words in ("mobile app", "Film 8"):
        assert (words in unpacked(run), words.encode() in copied) == (not private, not private)
    assert runs.read_table(run, "findings")[0]["phrase"] == MARKER


def test_a_private_report_draws_no_face_and_removes_those_drawn_before(tmp_path):
    run = paged(one_clip(tmp_path, "anna"))
    assert "image/jpeg" in unpacked(run)
    assert {"clip_1", "figure8_ablation"} < {path.stem for path in run.path.glob("figures/*")}
    with undrawn():
        report_again(run, private=True)
        report_again(run)  # It stays private.
    assert "image/jpeg" not in unpacked(run)
    assert "figure8_ablation" not in {path.stem for path in run.path.glob("figures/*")}


@pytest.mark.rendered
def test_subjects_21_and_27_are_never_drawn_and_the_page_says_why(tmp_path, drawn_faces):
    named = one_clip(tmp_path / "a", "subject27")
    alone = one_clip(tmp_path / "b", "vid", data="UBFC/subject21/vid.avi")
    runs.published(named)
    paged(alone)
    compare([named.path, alone.path], tmp_path)
    assert set(drawn_faces()) == {False}
    for run in (named, alone):
        assert "image/jpeg" not in unpacked(run)
        assert "makers forbid showing subjects 21 and 27" in unpacked(run)
        assert not list(run.path.glob("figures/*.gif"))
    assert not is_barred("subject2", "subject210", "subject127")


def test_what_is_not_declared_is_not_shared(tmp_path):
    results = Results(runs.text_run(tmp_path))
    rows = [["text3", "presence", 0.5, "fine", "SECRET"]]
    columns = ["Sample", "Method", "Score", "Status", "Added later"]
    declared = Table("ours", "", columns, rows, shareable=True, words=["Status"])
    undeclared = [Table("SECRET", "SECRET", ["SECRET"], [[1]]), Figure("SECRET", "SECRET", print)]
    tests = [
        Test(id=name, kind="form", change=name, shareable=name == "digits")
        for name in ("digits", "phrase:SECRET", "slice:SECRET", "SECRET")
    ]
    kept = {"hr/mae": 1.0, "model/inputs": 9, "presence/score_low": 0.1, "test/digits/rate": 0.5}
    added = ["SECRET", "model/SECRET", "SECRET/presence/score", "condition/SECRET/dim/hr_mae"]
    whole = Analysis(
        {
            **dict.fromkeys([*added, *(f"test/{one.id}/rate" for one in tests)], 0.5),
            **kept,
            "hr/worst": "SECRET",
        },
        [Section("SECRET", ["SECRET", Markup("SECRET"), declared, *undeclared])],
        undeclared,
        [
            Finding(
                claim="SECRET",
                kind="phrase",
                test=tests[1],
                rate=Estimate(0.5, 0.1, 0.9, 8, 8),
                evidence=["SECRET"],
                example=Example(*["SECRET"] * 4),
                remedy="SECRET",
                samples=["SECRET"],
                phrase="SECRET",
                measures={"SECRET": 1},
            )
        ],
    )
    tried = [Result(one, "failed", Estimate(0.5, 0.1, 0.9, 8, 8), 0.0) for one in tests]
    shared = Sharing(results, tried).analysis(
        whole + Analysis(attachments=[findings.tests_table(tried, [None] * 4)])
    )
    assert "SECRET" not in repr(shared)
    assert shared.summary == kept
    assert shared.tables()[0].rows == [["sample 4", "presence", 0.5, "fine"]]
    assert [row[:3] for row in shared.tables()[1].rows[:2]] == [
        ["digits", "failed", 0.5],
        ["form", "failed", 0.5],
    ]
    assert shared.findings[0].rate.value == 0.5


def test_only_settings_of_a_closed_type_are_shared():
    config = {
        "seed": 3,
        "data": "SECRET",
        "added_later": 1,
        "video": {"band": [40, 180], "normalise": "clip", "label_column": "SECRET"},
        "report": {"samples": ["SECRET"]},
    }
    assert typed_settings(config) == {
        "seed": 3,
        "video": {"band": [40, 180], "normalise": "clip"},
        "report": {},
    }
