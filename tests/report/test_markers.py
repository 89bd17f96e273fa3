"""Markers in all that is the user's reach no byte of W&B's files, a private page or a checkpoint.

Whatever is packed or compressed is opened first. The figures' words are read as they are drawn.
"""

import base64
import csv
import gzip
import os
import re
import shutil
import socket
import sys
import zipfile
from contextlib import suppress
from functools import cache

import matplotlib.figure
import matplotlib.text
import pytest

from attriscope.datamodules.text.examples import fingerprint
from attriscope.report import drawing
from attriscope.report.video import correlations, pictures
from attriscope.runs.folder import RunFolder
from tests.support import text_models, tiny, videos
from tests.support.audit_texts import filler_texts
from tests.support.rendering import rendering
from tests.support.wandb_files import offline_runs, read_offline_run, record_bytes

MARK = "qzxjvk"  # Each marker begins so, and ends in what it marks.
MARKER = re.compile(f"{MARK}[a-z]*".encode(), re.IGNORECASE)
MODEL = f"""
def load():
    return lambda texts: [[0.1, 0.9] if "{MARK}good" in one else [0.9, 0.1] for one in texts]
"""
RUNS = [
    *("text_training", "text", "text_audit", "replay", "text_fix"),
    *("video_training", "video", "video_audit"),
]
TEXTS = [
    (f"{MARK}opening: {text}", "good" if f"{MARK}good" in text else "bad")
    for text in filler_texts(80, f"{MARK}good", "1999")
]


def opened(content):
    """The bytes, and whatever base 64 and gzip hide in them."""
    yield content
    for packed in re.findall(rb"[A-Za-z0-9+/]{40,}={0,2}", content):
        with suppress(ValueError):
            yield from opened(base64.b64decode(packed))
    if content.startswith(b"\x1f\x8b"):
        yield from opened(gzip.decompress(content))


def markers(*paths):
    """Those in the names, the links and the content of these files and folders."""
    found = set()
    for root in paths:
        for path in [root, *root.rglob("*")]:
            parts = [os.fsencode(path.relative_to(root))]
            if path.is_symlink():
                parts.append(os.fsencode(path.readlink()))
            elif path.is_file():
                parts += opened(path.read_bytes())
                parts += record_bytes(path) if path.suffix == ".wandb" else []
            found |= {one.decode().lower() for part in parts for one in MARKER.findall(part)}
    return found


def has_photograph(page):
    return any(part.startswith(b"\xff\xd8\xff") for part in opened(page.read_bytes()))


class Drawn:
    """By the bytes of each PNG file: whether a marker or a face was drawn into it."""

    def __init__(self, patch):
        self.personal, self.seen = {}, False
        save, draw = matplotlib.figure.Figure.savefig, matplotlib.text.Text.draw
        pixels = pictures.Thumbnail.pixels

        def noting_face(tile):
            self.seen |= tile.face is not None
            return pixels(tile)

        def noting_words(text, renderer):
            self.seen |= MARK in text.get_text().lower()
            return draw(text, renderer)

        def saving(canvas, path, **options):
            save(canvas, path, **options)
            if options["format"] == "png":
                self.personal[path.read_bytes()] = self.seen
            self.seen = False

        patch.setattr(pictures.Thumbnail, "pixels", noting_face)
        patch.setattr(matplotlib.text.Text, "draw", noting_words)
        patch.setattr(matplotlib.figure.Figure, "savefig", saving)

    def personal_in(self, folder):
        names = [one.name for one in folder.rglob("*.png") if self.personal[one.read_bytes()]]
        return names + [one.name for one in folder.rglob("*.gif")]


@pytest.fixture(scope="module")
def drawn():
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(drawing.FORMATS, "pdf")  # The slowest, and the same drawing.
        patch.setattr(correlations, "FEWEST_DOTS", 5)
        yield Drawn(patch)


def write_inputs(root):
    rows = [
        [
            f"{MARK}id{number}@example.org",
            text,
            f"{MARK}class{word if number % 9 else 'bad'}",
            f"{MARK}value{word}",
        ]
        for number, (text, word) in enumerate(TEXTS)
    ]
    with (root / f"{MARK}file.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", f"{MARK}texts", "label", f"{MARK}column"], *rows])
    others = [
        [one, f"{MARK}more, in row {one}, {text[::-1]}", *rest] for one, text, *rest in rows[:30]
    ]
    with (root / f"{MARK}others.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", f"{MARK}texts", "label", f"{MARK}column"], *others])
    text_models.tiny_encoder(root / f"{MARK}encoder", max_tokens=256)
    (root / f"{MARK}code.py").write_text(MODEL)
    for index in range(5):
        path = root / f"{MARK}folder" / f"{MARK}person{index}" / f"{MARK}video.avi"
        path.parent.mkdir(parents=True)
        videos.write_video(path, bpm=60 + 10 * index, seconds=2, seed=index, label=True)
    (root / f"{MARK}folder" / f"{MARK}broken.avi").write_bytes(b"no video")
    rows = [f"{MARK}person{n}/{MARK}video.avi,{MARK}subject{n},{MARK}room{n % 2}" for n in range(5)]
    rows.append(f"{MARK}broken.avi,{MARK}subject0,")
    (root / f"{MARK}about.csv").write_text("\n".join([f"recording,subject,{MARK}place", *rows]))


@pytest.fixture(scope="module")
def runs(command, drawn, tmp_path_factory):
    """Gives a run by its name, with no option about privacy but in the last."""
    root = tmp_path_factory.mktemp(f"{MARK}home")
    write_inputs(root)
    texts = ["--data", root / f"{MARK}file.csv", "--corpus.text_column", f"{MARK}texts"]
    faces = ["--data", root / f"{MARK}folder", "--video.metadata", root / f"{MARK}about.csv"]
    face = ["--data", faces[1] / f"{MARK}person0" / f"{MARK}video.avi", *tiny.VIDEO_FLAGS]
    encoder = ["--classifier.encoder", root / f"{MARK}encoder", "--optimiser.epochs=1"]
    classes = f"--classifier.classes=[{MARK}classbad,{MARK}classgood]"
    commands = {
        "text_training": ["train", *texts, *encoder],
        "text": ["evaluate", "--limit=2"],
        "text_audit": ["evaluate", *texts, f"--ckpt={MARK}code.py:load", classes, "--config=audit"],
        "replay": ["evaluate", f"--ckpt={MARK}code.py:load", classes, "--require=no-regression"],
        "text_fix": ["train", "--data", root / f"{MARK}others.csv", *texts[2:], encoder[-1]],
        "video_training": ["train", *faces, *tiny.TRAIN_FLAGS],
        "video": ["evaluate", "--include_trained", *tiny.EXPLAIN_FLAGS, "--methods=rollout,centre"],
        "video_audit": ["evaluate", *face, "--ckpt=green", "--config=audit", "--methods=none"],
        "personal": [
            "evaluate",
            *face,
            "--ckpt=green",
            "--methods=centre",
            "--wandb.personal=true",
        ],
    }

    @cache
    def run(name):
        arguments = [*commands[name], "--out", root / f"{MARK}out_{name}"]
        if name in ("text", "video"):  # These find their data through the checkpoint.
            arguments += ["--ckpt", run(f"{name}_training").checkpoint_path]
        if name == "text_fix":  # Its failed tests are named after phrases and classes.
            arguments += ["--ckpt", run("text_training").checkpoint_path]
            arguments += ["--fix", run("text_audit").path]
        if name == "replay":
            arguments += ["--baseline", run("text_audit").path]
        with rendering(), pytest.MonkeyPatch.context() as patch:
            patch.chdir(root)
            patch.setattr(sys, "argv", [f"{MARK}script.py", *map(str, arguments)])
            patch.setattr(socket, "gethostname", lambda: f"{MARK}host")
            assert command(*arguments) == (3 if name in ("video", "video_training") else 0)
        return RunFolder(root / f"{MARK}out_{name}")

    return run


@pytest.fixture(scope="module")
def private(runs, command, tmp_path_factory):
    """Gives a copy of a run, made private afterwards."""

    @cache
    def run(name):
        folder = tmp_path_factory.mktemp(f"{MARK}private") / f"{MARK}copy"
        shutil.copytree(runs(name).path, folder, symlinks=True)
        with rendering():
            assert command("report", folder, "--report.private=true") == 0
        return RunFolder(folder)

    return run


@pytest.mark.parametrize("name", RUNS)
def test_wandb_holds_no_marker_host_or_face(runs, drawn, name):
    run = runs(name)
    assert markers(run.report_path)  # The search finds them where they are.
    assert markers(run.path / "wandb") == set()
    assert drawn.personal_in(run.path / "wandb") == []
    assert not list(run.path.glob("wandb/**/*.log"))
    logged = read_offline_run(run.path)
    assert (logged.exit_code, logged.host, logged.artifacts) == (0, "", [])
    assert logged.kinds <= {
        "header",
        "run",
        "telemetry",
        "metric",
        "history",
        "summary",
        "files",
        "exit",
        "config",
    }
    assert {path.name for path in (logged.folder / "files").iterdir()} == {"media"}
    assert not has_photograph(logged.file("report"))


def test_wandb_still_holds_the_results(runs):
    video, audit, training = (
        read_offline_run(runs(name).path) for name in ("video", "text_audit", "video_training")
    )
    summary = runs("video").summary()
    kept = [key for key in summary if key.startswith(("hr/", "rollout/", "verdict/", "samples/"))]
    assert {key: video.summary[key] for key in kept} == {key: summary[key] for key in kept}
    assert video.table("tables/heart_rates")[0]["Recording"].startswith("recording ")
    assert {"figures/pulse", "figures/clip_1", "figures/figure2_average_maps"} < set(video.summary)
    assert "The model was trained on some of these subjects." in str(
        video.table("tables/fallbacks")
    )
    assert video.config["video"]["size"] == runs("video").config()["video"]["size"]
    assert [row["train/loss"] for row in training.history if "train/loss" in row]
    assert audit.summary["test/digits/rate"] == runs("text_audit").summary()["test/digits/rate"]
    assert f"test/phrase:{MARK}good/rate" in runs("text_audit").summary()
    assert (
        audit.summary["phrases/confirmed"] == runs("text_audit").summary()["phrases/confirmed"] > 0
    )
    assert ("phrase", "failed") in [
        (row["test"], row["status"]) for row in audit.table("tables/tests")
    ]
    assert list(audit.table("tables/confusion")[0]) == ["True class", "class 1", "class 2"]


def test_a_personal_run_sends_the_rest(runs, drawn):
    folder = runs("personal").path / "wandb"
    assert {f"{MARK}home", f"{MARK}video", f"{MARK}person"} <= markers(folder)
    assert drawn.personal_in(folder)
    assert has_photograph(read_offline_run(folder.parent).file("report"))
    assert read_offline_run(folder.parent).host


@pytest.mark.parametrize("name", [*RUNS, "personal"])
def test_a_run_made_private_has_none_in_its_page_figures_or_wandb(private, drawn, name):
    run = private(name)
    shared = [run.report_path, run.path / "figures", run.path / "wandb"]
    assert (
        markers(
            *shared, *run.path.glob("tables/*.tex"), *run.path.glob("*.xml"), *run.path.glob("*.md")
        )
        == set()
    )
    assert drawn.personal_in(run.path) == []
    assert not has_photograph(run.report_path)
    assert len(offline_runs(run.path)) == (name != "personal")
    assert markers(run.path / "config.yaml")  # The run itself has lost nothing.


@pytest.mark.rendered
@pytest.mark.parametrize(
    "names", [("text_training", "text", "text_audit"), ("video", "video_training", "personal")]
)
def test_a_comparison_with_a_private_run_has_none(runs, private, drawn, command, tmp_path, names):
    folders = [runs(name).path for name in names]
    assert command("compare", *folders, "--out", tmp_path) == 0
    assert markers(tmp_path)
    assert command("compare", *folders[:-1], private(names[-1]).path, "--out", tmp_path) == 0
    assert markers(tmp_path) == set()
    assert drawn.personal_in(tmp_path) == []
    assert "run 3" in (tmp_path / "comparison_files" / "runs.csv").read_text()


@pytest.mark.parametrize(
    ("name", "needed"),
    [
        ("video_training", set()),
        *(
            (name, {f"{MARK}classgood", f"{MARK}classbad"})
            for name in ("text_training", "text_fix")
        ),
    ],
)
def test_a_checkpoint_names_only_its_classes(runs, name, needed):
    for path in runs(name).path.glob("checkpoints/*"):
        with zipfile.ZipFile(path) as archive:
            content = b"".join(one.encode() + archive.read(one) for one in archive.namelist())
        assert {one.decode() for one in MARKER.findall(content)} == needed
        assert not [text for text, _ in TEXTS if fingerprint(text).encode() in content]


def test_a_checkpoint_that_was_moved_still_knows_its_texts(runs, command, tmp_path, capsys):
    trained = runs("text_training")
    moved = shutil.copy(trained.checkpoint_path, tmp_path)
    flags = ["--data", trained.config()["data"], "--corpus.text_column", f"{MARK}texts"]
    flags += ["--methods=none", "--wandb.mode=disabled", "--out", tmp_path / "run"]
    assert command("evaluate", "--ckpt", moved, *flags) == 0
    assert {one.id for one in RunFolder(tmp_path / "run").samples} == {
        one.id for one in trained.samples
    }
