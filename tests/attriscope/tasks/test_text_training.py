import json
import random
import shutil
import signal

import numpy as np
import pytest

from attriscope import explain_text
from attriscope.datamodules.text.examples import fingerprint
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.runs.folder import RunFolder
from attriscope.settings.text_explaining import ClassifierSettings
from tests.support.processes import as_torchrun, run_in
from tests.support.text_models import predict_texts, tiny_encoder

QUICK = ["--classifier.max_tokens", 32, "--optimiser.learning_rate", 3e-3, "--optimiser.epochs", 6]


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    """75 texts whose class shows in one word; 15 are held out, an odd number."""
    chance, lines = random.Random(0), ["review;sentiment"]
    for number in range(75):
        word, label = ("good", "pos") if number < 40 else ("bad", "neg")
        filler = " ".join(chance.sample(["the", "old", "river", "city", "new", "film", "plot"], 5))
        lines.append(f"It was {word} {word}. {filler.capitalize()} {number}.;{label}")
    path = tmp_path_factory.mktemp("reviews") / "reviews.csv"
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def trained(command, reviews, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    flags = ["--classifier.encoder", tiny_encoder(folder / "encoder"), "--out", folder / "run"]
    assert command("train", "--data", reviews, *flags, *QUICK) == 0
    shutil.rmtree(folder / "encoder")  # The checkpoint must do without it.
    return RunFolder(folder / "run")


def test_a_csv_trains_with_no_recipe_and_learns(trained):
    summary, history = trained.summary(), trained.history()
    assert (summary["test/accuracy"], summary["test/n"]) == (1, 15)
    assert summary["test/majority_share"] == pytest.approx(8 / 15)
    assert "\n15,1.0," in (trained.path / "tables/held_out.csv").read_text()
    assert history[0]["train/loss"] > 0.6 > 0.35 > history[-1]["train/loss"]


def test_the_checkpoint_alone_gives_the_same_predictions(trained):
    module = load_text_module(str(trained.checkpoint_path), ClassifierSettings())
    held_out = list(trained.samples)
    found = predict_texts(module, [one.text for one in held_out])
    assert module.labels == ["neg", "pos"]
    np.testing.assert_allclose(found.max(1), [one.prediction for one in held_out], atol=1e-5)
    assert len(module.trained_on) == 60
    assert not any(fingerprint(one.text) in module.trained_on for one in held_out)


def test_evaluate_explains_the_held_out_texts_with_no_other_flag(command, trained, tmp_path):
    assert command("evaluate", "--ckpt", trained.checkpoint_path, "--out", tmp_path) == 0
    explained = list(RunFolder(tmp_path).samples)
    assert [one.id for one in explained] == [one.id for one in trained.samples]
    assert all(np.argmax(one.scores["gutek"]) == 0 for one in explained)


def test_two_processes_count_each_held_out_text_once(trained, reviews, tmp_path):
    flags = ["--classifier.encoder", tiny_encoder(tmp_path / "encoder"), "--out", tmp_path / "run"]
    two = ["--trainer.devices", 2, "--trainer.accelerator", "cpu"]
    result = run_in(as_torchrun(), "train", "--data", reviews, *flags, *two, *QUICK)
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr
    run = RunFolder(tmp_path / "run")
    assert (run.summary()["test/accuracy"], run.summary()["test/n"]) == (1, 15)
    assert run.history()[-1]["step"] == trained.history()[-1]["step"]
    # Both processes' predictions are those of the saved weights, so the ranks agree.
    test_the_checkpoint_alone_gives_the_same_predictions(run)


def test_classif_holds_out_whole_articles(command, tmp_path):
    rows = [
        {
            "title": f"Article {article}",
            "context": f"Bridge {article} {paragraph} is old. " + "The river is long. " * 8,
            "question": "What is old?" if answers else "Who?",
            "answers": answers,
        }
        for article in range(10)
        for paragraph in range(2)
        for answers in ([{"text": "Bridge", "answer_start": 0}], [])
    ]
    (tmp_path / "squad.json").write_text(json.dumps(rows))
    flags = ["--classifier.encoder", tiny_encoder(tmp_path / "encoder", max_tokens=32)]
    flags += ["--data", tmp_path / "squad.json", "--out", tmp_path / "run"]
    assert command("train", "--config", "classif", *flags, "--optimiser.max_steps", 2) == 0
    run = RunFolder(tmp_path / "run")
    assert (run.summary()["test/n"], run.summary()["samples/groups"]) == (4, 1)
    module = load_text_module(str(run.checkpoint_path), ClassifierSettings())
    assert (module.labels, len(module.trained_on)) == (["unanswerable", "answerable"], 18)


def test_the_python_api_reads_in_the_checkpoints_windows(trained):
    notes = explain_text(trained.checkpoint_path, "It was good. " * 12).notes
    assert "over 32 tokens" in notes[-1]


def train_on(command, folder, rows, *more):
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = ["--classifier.encoder", tiny_encoder(folder / "encoder"), "--out", folder / "run"]
    assert command("train", "--data", folder / "rows.jsonl", *flags, *QUICK, *more) == 0
    return RunFolder(folder / "run")


def test_numbers_train_a_regressor_on_their_own_scale(command, tmp_path):
    prices = {"good": 900.5, "fine": 500.5, "bad": 100.5}
    rows = [
        {"text": f"It was {word} {word}. Film {number}.", "label": price + number / 10}
        for number in range(20)
        for word, price in prices.items()
    ]
    run = train_on(command, tmp_path, rows)
    assert run.summary()["test/error"] < 60 < 200 < run.summary()["test/constant_error"]
    found = explain_text(run.checkpoint_path, "It was good good. Film 7.")
    assert found.prediction == pytest.approx(900, abs=100)


def test_several_labels_train_and_each_is_explained(command, tmp_path):
    rows = [
        {
            "text": f"{a} {a}. The {b} {b} {number}.",
            "labels": sorted({a.lower(), b} & {"good", "film"}),
        }
        for number in range(20)
        for a in ("Good", "Bad")
        for b in ("film", "city")
    ]
    run = train_on(command, tmp_path, rows, "--optimiser.epochs", 14)
    assert run.summary()["test/micro_f1"] == run.summary()["model/f1"] == 1
    text = "Good good. The film film 3."
    for label, key in (("good", 0), ("film", 1)):
        found = explain_text(run.checkpoint_path, text, label=label, method="auto")
        assert found.probability > 0.5 and found.top == found.segments[key]


def test_a_killed_training_resumes_to_the_same_loss(command, trained, reviews, tmp_path):
    flags = ["--classifier.encoder", tiny_encoder(tmp_path / "encoder"), "--out", tmp_path / "run"]
    flags = ["train", "--data", reviews, *flags, *QUICK]
    assert run_in([{}], *flags, kill_after=20).returncode == -signal.SIGKILL
    assert len(RunFolder(tmp_path / "run").history()) == 2
    assert command(*flags) == 0
    assert RunFolder(tmp_path / "run").history() == trained.history()


def test_a_training_that_format_1_began_keeps_every_label_a_class(command, tmp_path, monkeypatch):
    monkeypatch.setattr("attriscope.tasks.text_training.format_1_identity", lambda _: {"data": "x"})
    labels = ["NA", "a", "a|b", "b"]
    rows = [{"text": f"Film {at}.", "label": label} for at, label in enumerate(labels * 3)]
    run = train_on(command, tmp_path, rows, "--optimiser.max_steps", 1)
    assert load_text_module(str(run.checkpoint_path), ClassifierSettings()).labels == labels
