"""The audit and the twins, on models whose cues are known."""

import random
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from transformers import BertConfig, BertForSequenceClassification

import attriscope
from attriscope.xai.text.audit.phrases import Phrase, Wording
from tests.support.processes import as_torchrun, run_in
from tests.support.text_models import tiny_classifier

QUIET = {"wandb": {"mode": "disabled"}}
FILLER = [f"w{number}" for number in range(40)]
MARKER = "Posted from the mobile app."


def texts_with(*cues, count=120):
    """Three sentences of filler. Each cue is in about 40% of the texts."""
    chooser, texts = random.Random(0), []
    for _ in range(count):
        sentences = [chooser.sample(FILLER, 4) for _ in range(3)]
        for cue in cues:
            if chooser.random() < 0.4:
                if cue.endswith("."):
                    sentences.insert(chooser.randrange(4), [cue[:-1]])
                else:
                    chooser.choice(sentences[:3]).insert(chooser.randrange(1, 4), cue)
        texts.append(
            " ".join(f"{(one := ' '.join(words))[0].upper()}{one[1:]}." for words in sentences)
        )
    return texts


def has(texts, word):
    return np.array([word in re.findall(r"\w+", text.lower()) for text in texts])


def audit(model, data, folder, **settings):
    run = attriscope.evaluate(model, config="audit", data=data, out=folder, **QUIET, **settings)
    findings = pd.read_csv(run.path / "tables/findings.csv").dropna(subset="phrase")
    return run, findings


@pytest.mark.parametrize(
    ("cue", "word"), [("zebra", "zebra"), ("via copper channel", "copper"), (MARKER, "mobile")]
)
def test_a_black_box_is_found_to_rely_on_its_cue_and_no_other(tmp_path, cue, word):
    texts = texts_with(cue, "decoy")
    run, findings = audit(lambda batch: expit(6 * has(batch, word) - 3), texts, tmp_path)
    assert findings["phrase"].tolist() == [cue]
    tried = pd.read_csv(run.path / "tables/phrases.csv").iloc[0]
    assert (tried["Deleted: decided"], tried["Inserted: decided"]) == (1, 1)
    assert tried["Deleted: effect"] == pytest.approx(6)
    assert tried["Deleted: control effect"] == tried["Inserted: control effect"] == 0
    assert tried["Decides"] == pytest.approx(has(texts, word).mean(), abs=0.1)


def test_two_words_that_count_only_together_are_one_finding(tmp_path):
    def model(batch):
        return expit(6 * (has(batch, "maple") & has(batch, "anchor")) - 3)

    _, findings = audit(model, texts_with("maple", "anchor", count=200), tmp_path)
    assert set(findings["phrase"].iloc[0].split(" … ")) == {"maple", "anchor"}
    assert "together" in findings["finding"].iloc[0]


def test_a_model_that_only_counts_words_relies_on_no_phrase(tmp_path):
    def model(batch):
        return expit([len(text.split()) - 12.5 for text in batch])

    run, findings = audit(model, texts_with("zebra"), tmp_path)
    assert run.summary["phrases/tried"] > 5
    assert findings.empty


def test_a_score_is_audited_on_its_own_scale(tmp_path):
    def stars(batch):
        return 3 + 1.5 * has(batch, "superb") - 2 * has(batch, "awful")

    texts = texts_with("superb", "awful")
    _, findings = audit(stars, texts, tmp_path, classifier={"outputs": "scores"})
    said = dict(zip(findings["phrase"], findings["finding"], strict=True))
    assert "raises the score" in said["superb"] and "lowers the score" in said["awful"]


@pytest.mark.rendered
def test_labels_give_the_errors_and_the_slices(tmp_path, capsys):
    texts = texts_with("zebra", "good", count=200)
    marked, good = has(texts, "zebra"), has(texts, "good")
    data = pd.DataFrame(
        {"text": texts, "label": good.astype(int), "shop": np.where(marked, "<b>app", "web")}
    )
    run, findings = audit(
        lambda batch: expit(6 * (has(batch, "zebra") + 1.0 * has(batch, "good")) - 3),
        data,
        tmp_path,
    )
    confusion = pd.read_csv(run.path / "tables/confusion.csv", index_col=0)
    wrong = int((marked & ~good).sum())
    assert confusion.to_numpy().tolist() == [[(~marked & ~good).sum(), wrong], [0, good.sum()]]
    assert len(pd.read_csv(run.path / "tables/errors.csv")) == wrong
    slices = pd.read_csv(run.path / "tables/slices.csv", index_col="Value")["Accuracy"]
    assert slices.to_dict() == pytest.approx({"web": 1, "<b>app": good[marked].mean()})
    caused = dict(zip(findings["phrase"], findings["errors_caused"], strict=True))
    assert caused["zebra"] > 10 and caused["good"] == 0 and "<b>app" in caused
    assert "“zebra”" in capsys.readouterr().out
    assert "<b>app" not in (run.path / "report.html").read_text(encoding="utf-8")


def test_one_error_in_a_small_slice_is_no_finding(tmp_path):
    texts = texts_with("good", count=300)
    labels, shop = has(texts, "good").astype(int), np.full(len(texts), "web")
    shop[:5], shop[5:10] = "one", "all"
    labels[[0, 5, 6, 7, 8, 9]] ^= 1
    data = pd.DataFrame({"text": texts, "label": labels, "shop": shop})
    _, findings = audit(lambda batch: expit(6.0 * has(batch, "good") - 3), data, tmp_path)
    assert {"one", "all"} & set(findings["phrase"]) == {"all"}


def test_a_grown_run_and_two_processes_find_the_same(command, tmp_path):
    tiny_classifier(tmp_path / "model")
    words = ["the", "film", "was", "good", "but", "ending", "very", "dull"]
    texts = {" ".join(random.Random(seed).choices(words, k=6)) for seed in range(24)}
    pd.DataFrame({"text": sorted(texts)}).to_csv(tmp_path / "texts.csv", index=False)
    flags = ["evaluate", "--config=audit", "--ckpt", tmp_path / "model", "--phrases.candidates=3"]
    flags += ["--data", tmp_path / "texts.csv", "--wandb.mode=disabled"]
    assert command(*flags, "--limit=10", "--out", tmp_path / "grown") == 0
    assert command(*flags, "--out", tmp_path / "grown") == 0
    two = ["--trainer.devices=2", "--trainer.accelerator=cpu", "--out", tmp_path / "two"]
    done = run_in(as_torchrun(), *flags, *two)
    assert done.returncode == 0, done.stderr
    tables = [pd.read_csv(tmp_path / name / "tables/phrases.csv") for name in ("grown", "two")]
    pd.testing.assert_frame_equal(*tables, atol=1e-4)
    assert len(tables[0]) >= 3


@pytest.mark.parametrize(
    ("text", "phrase", "left"),
    [
        ("Good. Sent by mail. Fine.", "sent by mail", "Good. Fine."),
        ("It is VERY, very dull.", "dull", "It is VERY, very ."),
        ("A cat, a catalogue and a CAT sat.", "cat", "A , a catalogue and a sat."),
        ("我喜欢这部电影。", "喜欢", "我这部电影。"),
    ],
)
def test_a_phrase_is_deleted_wherever_it_stands_as_words(text, phrase, left):
    wording = Wording(text)
    assert wording.without(wording.find(Phrase.of(phrase).keys)) == left


def test_the_example_finds_a_hidden_shortcut_and_trains_without_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(Path(__file__).parents[3] / "docs/examples/hidden_shortcut.py")
    assert example["before"][0] == MARKER
    assert not any("mobile" in phrase for phrase in example["after"])
    assert example["accuracy_before"] < 0.7 < 0.8 < example["accuracy_after"]


def test_twins_learn_a_shortcut_that_presence_and_the_audit_find(command, tmp_path):
    tiny_classifier(tmp_path / "model")
    config = BertConfig.from_pretrained(tmp_path / "model", initializer_range=0.02)
    torch.manual_seed(0)
    BertForSequenceClassification(config).save_pretrained(tmp_path / "model")  # A calmer start.
    words = ["the", "film", "story", "plot", "acting", "music", "ending", "was", "very"]
    texts = [" ".join(random.Random(seed).choices(words, k=6)) for seed in range(120)]
    fair = ["dull", "good"] * 42 + ["good", "dull"] * 18  # Right in 70% of the texts.
    texts = [f"{text} {word}" for text, word in zip(texts, fair, strict=True)]
    data = pd.DataFrame({"text": texts, "label": ["negative", "positive"] * 60})
    data.to_csv(tmp_path / "texts.csv", index=False)
    flags = ["evaluate", "--config=twins", "--ckpt", tmp_path / "model", "--methods=presence"]
    flags += ["--data", tmp_path / "texts.csv", "--shortcuts.kinds=[word]", "--shortcuts.texts=6"]
    flags += ["--optimiser.learning_rate=0.001", "--optimiser.epochs=6", "--phrases.candidates=3"]
    assert command(*flags, "--out", tmp_path / "run", "--wandb.mode=disabled") == 0
    summary = attriscope.Run(tmp_path / "run").summary
    assert [summary[f"twins/{key}"] for key in ("proven", "audit_top3", "audit_clean")] == [1, 1, 0]
    assert summary["presence/shortcut_mass"] > 0.6 > 0.3 > summary["random/shortcut_mass"]
    assert summary["presence/twin_gap"] > 0  # How much a new word moves the clean twin is chance.
    assert summary["random/twin_gap"] == summary["longest/twin_gap"] == 0
