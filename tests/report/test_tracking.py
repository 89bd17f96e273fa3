import os
from types import SimpleNamespace

import pytest
import wandb

from attriscope.report import tracking
from attriscope.report.publish import publish
from attriscope.settings.reporting import WandbSettings
from tests.support.runs import published, scored_run, write_history
from tests.support.wandb_files import read_offline_run

SCORES = {("a", "score"): [1, 2, 3], ("random", "score"): [0, 0, 0]}


@pytest.mark.parametrize("mode", ["auto", "online"])
def test_without_a_login_it_logs_offline_and_prints_the_sync_command(
    tmp_path, monkeypatch, capfd, mode
):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setattr(wandb, "login", lambda prompt, verify: prompt or verify)
    monkeypatch.chdir(tmp_path)
    run = scored_run("a run", SCORES, groups=["<b>=SUM("] * 3)
    before = set(os.environ)
    publish(run, WandbSettings(mode, project="lab", name="mine"))
    logged = read_offline_run(run.path)
    assert (logged.project, logged.name, logged.exit_code) == ("lab", "mine", 0)
    assert logged.config["seed"] == 0
    assert logged.table("tables/records")[0]["group"] == "group 1"
    printed = capfd.readouterr()
    assert f"wandb sync '{logged.folder.resolve()}'" in printed.out
    assert ("there is no login" in printed.out) == (mode == "online")
    assert printed.err == ""
    assert [path.name for path in tmp_path.iterdir()] == ["a run"]
    assert {name for name in set(os.environ) - before if "_DIR" in name} == set()


@pytest.mark.parametrize(
    ("said", "is_key_good", "patience", "told"),
    [
        ("user is not logged in", False, 30, "W&B refused the API key (user is not logged in)"),
        ("entity not found", True, 30, "W&B refused a run in nobody, project attriscope (entity"),
        ("no route\nMore advice", True, 0, "W&B could not be reached (no route)"),
    ],
)
def test_a_refusal_is_told_as_such_and_the_run_is_kept(
    tmp_path, monkeypatch, capsys, said, is_key_good, patience, told
):
    real_init, modes = wandb.init, []

    def init(mode, settings, **options):
        modes.append(mode)
        if mode != "offline":
            raise wandb.errors.CommError(said)
        settings.init_timeout = 30
        return real_init(mode=mode, settings=settings, **options)

    def api(timeout):
        if not is_key_good:
            raise wandb.errors.AuthenticationError(said)
        return SimpleNamespace(viewer="someone")

    monkeypatch.setattr(tracking, "is_logged_in", lambda: True)
    monkeypatch.setattr(wandb, "Api", api)
    monkeypatch.setattr(wandb, "init", init)
    monkeypatch.setattr(tracking, "SECONDS_TO_CONNECT", patience)
    run = scored_run(tmp_path, SCORES)
    publish(run, WandbSettings("online", entity="nobody"))
    assert modes == ["online", "offline"]
    assert read_offline_run(run.path).summary["a/score"] == 2
    printed = capsys.readouterr().out
    assert told in printed
    assert "logged offline" not in printed


@pytest.mark.rendered
def test_a_failure_of_wandb_loses_nothing(tmp_path, monkeypatch, capsys):
    def fail(**_):
        raise RuntimeError("the service died")

    monkeypatch.setattr(wandb, "init", fail)
    run = scored_run(tmp_path, SCORES)
    assert tracking.open_wandb(run, WandbSettings()) is None
    assert published(run, "offline")["a/score"] == 2
    assert run.report_path.exists()
    assert "the service died" in capsys.readouterr().out


def test_disabled_leaves_no_trace(tmp_path, monkeypatch):
    run = scored_run(tmp_path, SCORES)
    assert tracking.open_wandb(run, WandbSettings("disabled")) is None
    monkeypatch.setenv("WANDB_MODE", "disabled")
    published(run, "auto")
    assert not (tmp_path / "wandb").exists()


def test_a_resumed_training_keeps_its_earlier_epochs_in_one_run_with_its_checkpoint(tmp_path):
    run = scored_run(tmp_path, {})
    run.checkpoint_path.parent.mkdir()
    run.checkpoint_path.write_bytes(b"weights")
    settings = WandbSettings(log_checkpoint=True)
    write_history(run, epochs=1)
    tracking.open_wandb(run, settings).log_epoch({"train/loss": 0.5, "step": 20})
    write_history(run, epochs=2)
    publish(run, settings)
    logged = read_offline_run(run.path)
    curve = [
        (row[tracking.STEP], row["train/loss"]) for row in logged.history if "train/loss" in row
    ]
    assert curve == [(10, 1), (20, 0.5)]
    assert [kind for kind, _ in logged.artifacts].count("model") == 1
