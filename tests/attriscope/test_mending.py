"""Audit, mend and gate, through the commands and from Python."""

import json
import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import attriscope
from attriscope import InputError, Run
from attriscope.datamodules.text.examples import fingerprint
from attriscope.lightning_modules.checkpoints import KEY, read_checkpoint
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.runs.baseline import inherited_settings, own_functions
from attriscope.runs.folder import RunFolder
from attriscope.runs.keys import is_known, known_keys
from attriscope.settings import Settings
from attriscope.xai.audit.text.groups import copies_among
from attriscope.xai.seeds import derive_seed
from tests.support.audit_texts import FILLER, has
from tests.support.processes import as_torchrun, run_in
from tests.support.pulse_models import PULSE, picture
from tests.support.text_models import tiny_encoder

QUIET = {"wandb": {"mode": "disabled"}}
FLAG = "--wandb.mode=disabled"
FAIR = {"phrases": {"fair": ["good", "bad"]}}


def reviews(count, seed, cue="zebra", words=FILLER):
    """`good` or `bad` is right in 9 of 10, and the cue marks every positive text."""
    chooser, rows = np.random.default_rng(seed), []
    for number in range(count):
        label = number % 2
        text = [*chooser.choice(words, 6), ["bad", "good"][label ^ (chooser.random() < 0.1)]]
        text += [cue] * label
        rows.append((" ".join(chooser.permutation(text)), ["negative", "positive"][label]))
    return pd.DataFrame(rows, columns=["text", "label"])


def linear(texts, labels):
    return make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, labels)


def shout(text):
    return text.upper()


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder, train = tmp_path_factory.mktemp("mending"), reviews(400, 0)
    old = linear(train.text, train.label)
    options = {"config": "audit", "tests": ["phrase", shout], **FAIR, **QUIET}
    run = attriscope.evaluate(old, data=reviews(160, 1), out=folder / "old", **options)
    change = attriscope.augment(run)
    mended = linear([change(one, seed=n) for n, one in enumerate(train.text)], train.label)
    required = ["no-regression", "test/phrase:zebra/rate<=0.1"]
    new = attriscope.evaluate(mended, baseline=run, require=required, out=folder / "new", **QUIET)
    return old, run, mended, new


def test_a_mend_is_proven_with_its_price(audited):
    _, run, _, new = audited
    assert run.passed and new.passed
    changes = new.tests().set_index("test")["change"]
    assert changes["phrase:zebra"] == "fixed"
    assert changes["shout"] == "same"
    first, second = new.findings().to_dict("records")[:2]
    assert "1 fixed" in first["finding"]
    assert f"from 100.0% to {new.summary['model/accuracy']:.1%}" in first["evidence"]
    assert second["finding"].startswith("Fixed:") and "zebra" in second["before"] + second["after"]
    assert new.summary["change/accuracy"] == pytest.approx(new.summary["model/accuracy"] - 1)
    assert not ElementTree.parse(new.path / "junit.xml").findall(".//failure")
    assert "Attriscope: passed" in (new.path / "summary.md").read_text()


def test_the_gate_fails_when_the_shortcut_returns(audited, tmp_path):
    old, _, _, new = audited
    again = attriscope.evaluate(old, baseline=new, require="no-regression", out=tmp_path, **QUIET)
    assert not again.passed
    assert again.findings()["finding"][1].startswith("New:")
    failures = ElementTree.parse(tmp_path / "junit.xml").findall(".//failure/..")
    assert [one.get("name") for one in failures] == ["no-regression", "phrase:zebra"]


def test_augmentation_parts_the_cue_from_the_class_and_spares_fair_cues(audited):
    data, change = reviews(600, 2), attriscope.augment(audited[1])
    changed = [change(one, seed=n) for n, one in enumerate(data.text)]
    positive = (data.label == "positive").to_numpy()
    cued = has(changed, "zebra")
    assert abs(cued[positive].mean() - cued[~positive].mean()) < 0.12
    assert all((has(changed, word) == has(data.text, word)).all() for word in ("good", "bad"))


def test_compare_opens_with_the_changes(audited, command, tmp_path):
    assert command("compare", audited[1].path, audited[3].path, "--out", tmp_path / "c.html") == 0
    page = (tmp_path / "c.html").read_text()
    assert page.index("1 fixed") < page.index("Fixed:") < page.index("<h2>The model")


def test_every_number_of_a_summary_can_be_required(audited):
    new = audited[3]
    known = known_keys(RunFolder(new.path).manifest(), ["shout"])
    numbers = [key for key, one in new.summary.items() if "/" in key and type(one) in (int, float)]
    assert [key for key in numbers if not is_known(key, known)] == [
        "require/met",
        "require/not_met",
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"require": "model/acuracy>=0.9"}, "Perhaps you mean model/accuracy"),
        ({"require": "hr/mae<=3"}, "no key hr/mae"),
        ({"require": "no regression"}, "is no requirement"),
        ({"seed": 5}, "its own seed"),
        ({"tests": ["phrase"]}, "tests of your own: shout"),
        ({"data": reviews(100, 1)}, "60 of its samples are not in the data"),
        ({"data": reviews(160, 3)}, "another text or label"),
    ],
)
def test_what_cannot_be_replayed_is_refused_before_the_work(audited, given, message, tmp_path):
    with pytest.raises(InputError, match=message):
        attriscope.evaluate(audited[2], baseline=audited[1], out=tmp_path / "run", **given)
    assert not (tmp_path / "run").exists()


def test_what_was_not_measured_never_passes(audited, command, tmp_path):
    required = ["no-regression", "tests/failed<=9", "test/phrase:unheard/rate<=1"]
    options = {"baseline": audited[1], "require": required, "budget": 240, **QUIET}
    starved = attriscope.evaluate(audited[2], out=tmp_path / "starved", **options)
    assert (starved.passed, starved.summary["require/not_met"]) == (False, 3)

    killed = shutil.copytree(audited[3].path, tmp_path / "killed")
    saved = json.loads((killed / "audit.json").read_text())
    saved["audit"]["finished"] = False
    (killed / "audit.json").write_text(json.dumps(saved))
    assert not Run(killed).passed
    assert command("report", killed) == 0
    assert Run(killed).summary["require/met"] == 0
    with pytest.raises(InputError, match="unfinished"):
        attriscope.augment(killed)


TEXTS = list(reviews(80, 1).text)


def reads_good(texts):
    return 0.1 + 0.8 * has(texts, "good")


def constant(texts):
    return np.full(len(texts), 0.7)


def one_class(texts):
    return [0.1 + derive_seed(0, one) % 100 / 1000 for one in texts]


def without_some_samples(texts):
    return np.where(np.isin(texts, TEXTS[30:40]), np.nan, reads_good(texts))


def without_some_edits(texts):
    unanswered = [one not in TEXTS and derive_seed(0, one) % 3 == 0 for one in texts]
    return np.where(unanswered, np.nan, reads_good(texts))


@pytest.mark.parametrize(
    ("old", "new", "more", "reason"),
    [
        (constant, constant, {}, "failed the check reads_input"),
        (reads_good, one_class, {}, "every text the same class"),
        (reads_good, without_some_samples, {}, "no answer for 10 of"),
        (reads_good, without_some_edits, {}, "gave no answers in"),
        (reads_good, reads_good, {"tests": None, "budget": 200}, "the budget ran out"),
    ],
)
def test_a_broken_model_or_a_starved_audit_never_passes(old, new, more, reason, tmp_path):
    options = {"config": "audit", "tests": ["irrelevant"], **more, **QUIET}
    run = attriscope.evaluate(old, data=TEXTS, out=tmp_path / "old", **options)
    gate = {"require": "no-regression", "out": tmp_path / "new", **QUIET}
    assert not attriscope.evaluate(new, baseline=run, **gate).passed
    assert reason in (tmp_path / "new" / "summary.md").read_text()


def test_a_killed_run_does_not_inherit_an_earlier_verdict(tmp_path, monkeypatch):
    options = {"config": "audit", "data": TEXTS, "tests": ["irrelevant"], "out": tmp_path, **QUIET}
    assert attriscope.evaluate(reads_good, require="tests/failed<=0", **options).passed
    monkeypatch.setattr("attriscope.report.publish.publish", lambda *_: sys.exit(9))
    with pytest.raises(SystemExit):
        attriscope.evaluate(reads_good, require="tests/failed>=1", **options)
    assert not Run(tmp_path).passed
    assert not (tmp_path / "junit.xml").exists() and not (tmp_path / "summary.md").exists()


def test_an_edited_test_is_not_paired_with_its_old_results(audited, tmp_path):
    def shout(text):
        return text.title()

    with pytest.raises(InputError, match="shout has been edited"):
        attriscope.evaluate(audited[2], baseline=audited[1], tests=[shout], out=tmp_path)


def test_a_budget_is_never_ignored(tmp_path):
    with pytest.raises(InputError, match="Add --config audit"):
        attriscope.evaluate(reads_good, data=TEXTS, budget=50, out=tmp_path)


def test_several_labels_are_replayed(tmp_path):
    names = ["good", "zebra"]

    def model(texts):
        return np.stack([0.1 + 0.8 * has(texts, one) for one in names], 1)

    labels = [[one for one in names if one in text.split()] for text in TEXTS]
    data = pd.DataFrame({"text": TEXTS, "labels": labels})
    options = {"classifier": {"outputs": "labels", "classes": names}, **QUIET}
    audit = {"config": "audit", "tests": ["irrelevant"], "out": tmp_path / "old"}
    run = attriscope.evaluate(model, data=data, **audit, **options)
    for name, given in [("kept", None), ("given", data)]:
        gate = {"require": ["no-regression", "model/accuracy>=1"], "out": tmp_path / name}
        assert attriscope.evaluate(model, data=given, baseline=run, **gate, **options).passed


def test_no_edit_takes_a_fair_phrase_away(tmp_path):
    def model(texts):
        return [0.1 + 0.8 * one.startswith("zebra") for one in texts]

    data = [f"zebra {one}" if n % 2 else one for n, one in enumerate(reviews(100, 1, "").text)]
    options = {"config": "audit", "tests": ["start"], "out": tmp_path, **FAIR, **QUIET}
    change = attriscope.augment(attriscope.evaluate(model, data=data, **options))
    for word, is_kept in [("good", True), ("long", False)]:
        changed = [change(f"a {word} film it was for us all", seed=seed) for seed in range(30)]
        assert has(changed, word).all() == is_kept
    assert change("a first text", "") == ("a first text", "")


def test_near_copies_of_an_audited_text_are_found():
    text = " ".join(FILLER[:30])
    training = [text.upper(), *TEXTS, f"LONDON (Wire) - {text}", text.replace(FILLER[9], "x")]
    assert copies_among(training, [text, "Another text."]) == [0, 81, 82]


def test_a_video_test_with_an_argument_is_not_taken_for_code(audited, tmp_path):
    tests = ["region:eyes", "flicker"]
    assert own_functions(Settings(task="video", tests=tests)) == []
    folder = RunFolder(shutil.copytree(audited[1].path, tmp_path / "old"))
    folder.write_config(folder.config() | {"task": "video", "tests": [*tests, "mine.py:blur"]})
    assert inherited_settings(str(folder.path))["tests"] == tests


def test_a_baseline_never_names_code_to_import(audited, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted.py").write_text("open('ran', 'w')\ndef test(text): ...\n")
    folder = RunFolder(shutil.copytree(audited[1].path, tmp_path / "old"))
    named = {name: ["planted:test"] for name in ("tests", "methods", "metrics")}
    folder.write_config(folder.config() | named)
    with pytest.raises(InputError, match="Name them again"):
        attriscope.evaluate(audited[2], baseline=folder.path)
    assert not (tmp_path / "ran").exists()


def test_three_commands_mend_a_transformer(command, tmp_path):
    words = ["the", "film", "was", "it", "and", "a"]
    data, tests = tmp_path / "train.csv", tmp_path / "test.csv"
    reviews(240, 0, "not", words).to_csv(data, index=False)
    reviews(80, 1, "not", words).to_csv(tests, index=False)
    rate = ["--optimiser.learning_rate=3e-3", "--optimiser.batch_size=16", "--corpus.held_out=0"]
    encoder = ["--classifier.encoder", tiny_encoder(tmp_path / "encoder", max_tokens=256)]
    assert command("train", "--data", data, *encoder, *rate, "--out", tmp_path / "old", FLAG) == 0
    old, new = (tmp_path / one / "checkpoints" / "last.ckpt" for one in ("old", "new"))
    gate = ["--require", "test/phrase:not/rate<=0.2", FLAG]
    audit = ["--config=audit", "--tests=phrase", "--phrases.fair=good,bad", "--data", tests]
    assert command("evaluate", "--ckpt", old, *audit, *gate, "--out", tmp_path / "audit") == 4
    assert f"--fix {tmp_path / 'audit'}" in Run(tmp_path / "audit").findings()["remedy"][0]

    both = pd.concat([pd.read_csv(data), pd.read_csv(tests)])
    both.to_csv(data, index=False)
    fix = ["train", "--ckpt", old, "--data", data, "--fix", tmp_path / "audit", *rate, FLAG]
    fix += ["--optimiser.epochs=3", "--out", tmp_path / "new", "--trainer.devices=2"]
    assert run_in(as_torchrun(), *fix, kill_after=20).returncode != 0
    assert read_checkpoint(new)["epoch"] == 0
    assert run_in(as_torchrun(), *fix).returncode == 0
    trained_on = TrainedOn(read_checkpoint(new)[KEY]["trained_on"])
    assert not any(
        fingerprint(one.text) in trained_on for one in RunFolder(tmp_path / "audit").samples
    )

    replay = ["--baseline", tmp_path / "audit", "--require=no-regression", *gate]
    assert command("evaluate", "--ckpt", new, *replay, "--out", tmp_path / "proof") == 0
    assert Run(tmp_path / "proof").summary["change/fixed"] == 1


def test_three_commands_mend_a_pulse_model(command, tmp_path):
    """Two steps mend nothing: here the steadying that the training keeps is what does."""
    clear = ["--render.pulse_strength=[0.15, 0.2]", "--render.compressed_share=0", FLAG]
    audit = ["--config=audit", "--methods=none", "--metrics=none", "--tests=flicker", "--limit=3"]
    gate = ["--require", "test/flicker/rate<=0.4", FLAG]
    assert command("evaluate", "--ckpt=demo", *audit, *clear, *gate, "--out", tmp_path / "a") == 4

    short = ["--render.train_clips=2", "--render.recordings=1", "--optimiser.epochs=1"]
    short += ["--optimiser.learning_rate=1e-5", "--optimiser.batch_size=1", "--video.steady=true"]
    fix = ["--ckpt=demo", "--fix", tmp_path / "a", "--out", tmp_path / "new"]
    assert command("train", *fix, *short, *clear) == 0
    assert "failed tests: flicker" in " ".join(RunFolder(tmp_path / "new").manifest().notes)

    new = ["--ckpt", tmp_path / "new" / "checkpoints" / "last.ckpt"]
    replay = ["--baseline", tmp_path / "a", "--require=no-regression", "--out", tmp_path / "b"]
    assert command("evaluate", *new, *replay, *gate) == 0
    proof = Run(tmp_path / "b")
    assert proof.tests().set_index("test")["change"]["flicker"] == "fixed"
    assert "The mean error a clip goes from" in proof.findings()["evidence"][0]

    change, clip = attriscope.augment(tmp_path / "a"), picture()
    moved = [float((change(clip, seed=seed) - clip).abs().max()) for seed in range(12)]
    assert 0 in moved and 0.5 < max(moved) < 10  # A flicker of 5% at most.
    assert torch.equal(change(clip, PULSE, seed=1)[1], PULSE)
