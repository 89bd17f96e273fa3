import subprocess
import sys

import pytest
import yaml

from attriscope.commands import TASKS
from attriscope.resolve import resolve
from attriscope.settings.parser import build_settings, parse_flags
from attriscope.settings.recipes import read_recipe, recipe_names
from tests.support.tiny import write_tiny_checkpoint


def settings_of(command, *arguments):
    return resolve(command, parse_flags(command, [str(one) for one in arguments]))


@pytest.mark.parametrize("name", recipe_names())
def test_every_recipe_is_valid(name):
    recipe = read_recipe(name)
    recipe.pop("needs", None)
    assert build_settings(recipe, name).task in TASKS["evaluate"]


def test_the_papers_recipe():
    settings = settings_of("train", "--config", "ubfc", "--data", ".", "--trainer.devices", 4)
    optimiser, video = settings.optimiser, settings.video
    assert (optimiser.epochs, optimiser.batch_size, optimiser.learning_rate) == (30, 4, 9e-3)
    assert (video.size, video.frames, video.resample, settings.model.width) == (128, 160, False, 64)


def test_flags_beat_the_config_which_beats_the_checkpoint(tmp_path):
    ckpt, config = write_tiny_checkpoint(tmp_path / "a.ckpt"), tmp_path / "c.yaml"
    config.write_text(yaml.dump({"video": {"frames": 64, "fps": 25}, "methods": "raw, flow"}))
    settings = settings_of("evaluate", "--ckpt", ckpt, "--config", config, "--video.fps", 20)
    assert (settings.video.size, settings.video.frames, settings.video.fps) == (32, 64, 20)
    assert (settings.methods, settings.metrics) == (["raw", "flow"], None)


@pytest.mark.parametrize("text", ["a: b", "null", "[1, 2]", "12", "yes", "# no", " padded "])
def test_a_text_is_never_read_as_yaml(text):
    assert settings_of("evaluate", "--ckpt", "some/model", "--text", text).text == text


@pytest.mark.parametrize("name", ["2024", "null", "1e3", "a: b"])
def test_nor_is_a_path(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    settings = settings_of("train", "--data", name, "--out", name)
    assert (settings.data, settings.out) == (name, name)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate"], "Give --ckpt"),
        (["evaluate", "--ckpt", "missing.ckpt"], "missing.ckpt: there is no such file"),
        (["evaluate", "--ckpt", "demo", "--data", "vidoes"], "vidoes: there is no such file"),
        (["evaluate", "--ckpt", "demo", "--text", "Hello."], "video model, and it was given text"),
        (["evaluate", "--ckpt", "demo", "--methods", "lime"], "no video method 'lime'"),
        (["evaluate", "--ckpt", "demo", "--limit", "0"], "--limit: 0 is not positive"),
        (["evaluate", "--ckpt", "demo", "--explain.groups", "1"], "Give 2 to 64"),
        (["evaluate", "--ckpt", "demo", "--ablate.clips", "[x]"], "there is no clip x"),
        (["train", "--config", "ubcf"], "ubfc_small"),
        (["train", "--config", "ubfc"], "Give --data"),
        (["train", "--optimiser.epochs", "many"], "optimiser.epochs"),
        (["train", "--optimiser.epocs", "1"], "epocs"),
        (["train", "--video.size", "50"], "multiple of 16"),
        (["train", "--resume"], "no training is under"),
        (["report", "nowhere"], "no readable run.json"),
    ],
)
def test_bad_usage_gets_one_line(arguments, message, command, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command(*arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "arguments", [["train", "--help"], ["evaluate", "--ckpt", "demo", "--data", "missing.mp4"]]
)
def test_help_and_typos_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "attriscope", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "jsonargparse" in imported
    assert not imported & {"torch", "numpy", "pandas", "wandb", "transformers"}
