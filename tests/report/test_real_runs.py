"""Runs of the real commands on tiny models: in W&B, in the dashboards and in a browser."""

import csv
import shutil

import pytest
import wandb
import yaml
from PIL import Image
from playwright.sync_api import expect
from transformers import BertForSequenceClassification

from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.errors import InputError
from attriscope.report import dashboards, drawing
from attriscope.report.comparison import compare
from attriscope.report.publish import publish
from attriscope.report.video import correlations
from attriscope.runs.folder import RunFolder
from attriscope.settings.parser import parse_flags
from attriscope.settings.reporting import WandbSettings
from tests.conftest import ROOT
from tests.support import text_models, tiny, videos
from tests.support.audit_texts import filler_texts
from tests.support.rendering import rendering
from tests.support.runs import read_csv
from tests.support.wandb_files import read_offline_run

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic V1 style")  # In wandb-workspaces.

MARKUP = "<img src=x onerror=alert(1)>"
SCRIPT = "</td><script>alert(2)</script>"
# The runs that each dashboard is for.
RUNS = {
    "training": ["video_training", "text_training"],
    "video": ["video", "video_audit"],
    "text": ["text", "questions", "text_audit"],
}
EVERY_RUN = [name for names in RUNS.values() for name in names]


@pytest.fixture(scope="module")
def runs(command, tmp_path_factory):
    root = tmp_path_factory.mktemp("real")
    made = {}

    def run(name, *arguments, status=0):
        with rendering(), pytest.MonkeyPatch.context() as patch:
            patch.delitem(drawing.FORMATS, "pdf")  # The slowest, and tested elsewhere.
            patch.setattr(correlations, "FEWEST_DOTS", 5)
            assert command(*arguments, "--out", root / name) == status
        made[name] = RunFolder(root / name)

    run("video_training", "train", *tiny.TRAIN_FLAGS)
    (root / "videos").mkdir()
    for index, name in enumerate([MARKUP, "=SUM(A1)", "$_{脈$", "_plain", "é ü"]):
        path = root / "videos" / f"{name}.avi"
        videos.write_video(path, bpm=60 + 10 * index, seconds=2, seed=index, label=True)
    (root / "videos" / "<u>broken.avi").write_bytes(b"no video")
    checkpoint = made["video_training"].checkpoint_path
    flags = ["--ckpt", checkpoint, "--data", root / "videos", *tiny.EXPLAIN_FLAGS]
    run("video", "evaluate", *flags, status=3)
    flags = ["--ckpt=green", "--methods=timing_share", "--metrics=audit", *tiny.VIDEO_FLAGS]
    run("video_audit", "evaluate", *flags, "--data", root / "videos" / "_plain.avi")

    with (root / "texts.csv").open("w", newline="") as file:
        rows = [
            [
                f"Film {n} was {word}. It had {SCRIPT} in it. It ran long. We saw {MARKUP} too.",
                word,
                word,
            ]
            for n in range(5)
            for word in ("good", "bad")
        ]
        csv.writer(file).writerows([["text", "label", "shop"], *rows])
    encoder = text_models.tiny_encoder(root / "encoder", max_tokens=256)
    flags = ["--data", root / "texts.csv", "--classifier.encoder", encoder, "--optimiser.epochs=1"]
    run("text_training", "train", *flags)
    classifier = text_models.tiny_classifier(root / "classifier")
    run("text", "evaluate", "--ckpt", classifier, "--data", root / "texts.csv")
    with (root / "varied.csv").open("w", newline="") as file:  # Near copies would count as one.
        texts = filler_texts(40, "good", "bad", MARKUP)
        rows = [[one, *["good" if "good" in one else "bad"] * 2] for one in texts]
        csv.writer(file).writerows([["text", "label", "shop"], *rows])
    flags = ["--ckpt", made["text_training"].checkpoint_path, "--data", root / "varied.csv"]
    run("text_audit", "evaluate", "--config=audit", *flags)
    answerer = text_models.tiny_classifier(root / "answerer", ANSWERABILITY, max_tokens=1024)
    network = BertForSequenceClassification.from_pretrained(answerer)
    network.classifier.bias.data[1] = 6  # Only questions that it calls answerable are scored.
    network.save_pretrained(answerer)
    run("questions", "evaluate", "--ckpt", answerer)
    return made


def sent_whole(run, folder):
    """A copy of the run, which has sent W&B what is personal too."""
    shutil.copytree(run.path, folder / "copy", ignore=shutil.ignore_patterns("wandb"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(correlations, "FEWEST_DOTS", 5)
        publish(copy := RunFolder(folder / "copy"), WandbSettings(personal=True))
    return copy


@pytest.mark.parametrize("name", EVERY_RUN)
def test_a_personal_copy_holds_the_summary_and_every_table_and_figure(runs, name, tmp_path):
    run = sent_whole(runs[name], tmp_path)
    logged, summary = read_offline_run(run.path), run.summary()
    assert logged.exit_code == 0
    assert {key: logged.summary[key] for key in summary} == summary
    for path in run.path.glob("tables/*.csv"):
        assert len(logged.table(f"tables/{path.stem}")) == len(read_csv(path))
    for path in run.path.glob("figures/*.png"):
        assert logged.file(f"figures/{path.stem}").read_bytes() == path.read_bytes()
    assert logged.file("report").read_bytes() == run.report_path.read_bytes()


def test_a_personal_copy_holds_the_findings_and_the_worst_clip_in_motion(runs, tmp_path):
    logged = read_offline_run(sent_whole(runs["video_audit"], tmp_path).path)
    on_disk = read_csv(runs["video_audit"].path / "tables" / "findings.csv")
    assert [row["finding"] for row in logged.table("tables/findings")] == [
        row["finding"] for row in on_disk
    ]
    assert Image.open(logged.file("clips/clip_1")).n_frames > 1


def test_training_streams_each_epoch_once(runs):
    run = runs["video_training"]
    history = read_offline_run(run.path).history
    for key in ("train/loss", "train/loss_time", "train/learning_rate", "val/hr_mae"):
        streamed = [row[key] for row in history if key in row]
        assert streamed == pytest.approx([row[key] for row in run.history()])
        assert len(streamed) == 2


def panel_keys(panel):
    keys = [
        *getattr(panel, "y", []),
        *getattr(panel, "metrics", []),
        *getattr(panel, "media_keys", []),
        *([panel.table_name] if hasattr(panel, "table_name") else []),
    ]
    assert keys
    return keys + ([panel.x] if hasattr(panel, "x") else [])


@pytest.mark.parametrize("name", RUNS)
def test_every_dashboard_panel_has_data_in_a_real_run(runs, name):
    view = dashboards.build_dashboards("someone", "project")[name]
    logged = [read_offline_run(runs[one].path) for one in RUNS[name]]
    present = {key for run in logged for key, value in run.summary.items() if value is not None}
    wanted = {key for part in view.sections for panel in part.panels for key in panel_keys(panel)}
    assert wanted - present <= {"clips/clip_1"}  # It shows a face.
    specification = view._to_model().model_dump_json()  # What `save` would send.
    assert all(run.job_type in specification for run in logged)


def test_dashboards_are_saved_to_the_named_project(monkeypatch):
    from wandb_workspaces.workspaces import Workspace

    monkeypatch.setattr(dashboards, "is_logged_in", lambda: True)
    monkeypatch.setattr(Workspace, "save", lambda view: view)
    monkeypatch.setattr(Workspace, "url", property(lambda view: f"{view.entity}/{view.project}"))
    lines = dashboards.publish_dashboards(WandbSettings(project="pulse", entity="lab"))
    assert [line.split(": ")[1] for line in lines] == ["lab/pulse"] * 3


def test_dashboards_need_a_login(monkeypatch):
    monkeypatch.setattr(wandb, "login", lambda **_: False)
    with pytest.raises(InputError, match="wandb login"):
        dashboards.publish_dashboards(WandbSettings())


def test_the_sweep_varies_real_flags_and_follows_a_logged_key(runs):
    sweep = yaml.safe_load((ROOT / "configs" / "sweep" / "video.yaml").read_text())
    for name, choices in sweep["parameters"].items():
        for value in choices.get("values") or [choices["min"], choices["max"]]:
            section, key = name.split(".")
            assert parse_flags("train", [f"--{name}={value}"])[section][key] == value
    assert sweep["metric"]["name"] in read_offline_run(runs["video_training"].path).summary


@pytest.mark.rendered
def test_the_report_command_gives_the_same_results_again(runs, command, monkeypatch):
    monkeypatch.delitem(drawing.FORMATS, "pdf")  # As in the first run: the page holds the files.
    run = runs["text"]
    before = run.summary(), run.report_path.read_text()
    run.report_path.unlink()
    assert command("report", run.path) == 0
    assert (run.summary(), run.report_path.read_text()) == before


@pytest.mark.parametrize(
    ("name", "literal"),
    [
        ("video", [MARKUP, "<u>broken"]),
        ("text", [MARKUP, SCRIPT]),
        ("video_training", []),
        ("comparison", []),
    ],
)
def test_a_page_needs_no_network_fits_a_phone_and_shows_markup_as_text(
    runs, visit, tmp_path, name, literal
):
    if name == "comparison":
        path = compare([run.path for run in runs.values()], tmp_path)
    else:
        path = tmp_path / "moved.html"  # Away from the figures' files.
        shutil.copy(runs[name].report_path, path)
    page = visit(path)
    if name != "comparison":
        expect(page.locator("#viewer .chart path, #viewer .passage").first).to_be_attached()
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")

    assert page.locator("u, img:not([src^='data:'])").count() == 0
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 0)")
    for text in literal:
        assert text in page.inner_text("main")
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
