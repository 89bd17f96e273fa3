"""The audit and the twins, on models whose cues are known."""

import json
import random
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, softmax
from transformers import BertConfig, BertForSequenceClassification

import attriscope
from attriscope.callbacks.text_audit import empty_runner, load_texts
from attriscope.datamodules.text.examples import plain_example
from attriscope.lightning_modules.text.functions import FunctionModel
from attriscope.runs.folder import RunFolder
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.runner import Runner
from tests.support.audit_texts import FILLER, filler_texts, has, hashing
from tests.support.processes import as_torchrun, run_in
from tests.support.text_models import tiny_classifier

QUIET = {"wandb": {"mode": "disabled"}}
MARKER = "Posted from the mobile app."


def audit(model, data, folder, **settings):
    run = attriscope.evaluate(model, config="audit", data=data, out=folder, **QUIET, **settings)
    findings = pd.read_csv(run.path / "tables/findings.csv").dropna(subset="phrase")
    return run, findings


@pytest.mark.parametrize(
    ("cue", "word"), [("zebra", "zebra"), ("via copper channel", "copper"), (MARKER, "mobile")]
)
def test_a_black_box_is_found_to_rely_on_its_cue_and_no_other(tmp_path, cue, word):
    texts = filler_texts(120, cue, "decoy")
    run, findings = audit(lambda batch: expit(6 * has(batch, word) - 3), texts, tmp_path)
    assert findings["phrase"].tolist() == [cue]
    tried = pd.read_csv(run.path / "tables/phrases.csv").iloc[0]
    assert (tried["Deleted: changed"], tried["Inserted: changed"]) == (1, 1)
    assert tried["Deleted: effect"] == pytest.approx(6)
    assert tried["Deleted: control effect"] == tried["Inserted: control effect"] == 0
    assert tried["Texts with it"] == has(texts, word).sum()


def test_two_words_that_count_only_together_are_one_finding(tmp_path):
    def model(batch):
        return expit(6 * (has(batch, "maple") & has(batch, "anchor")) - 3)

    _, findings = audit(model, filler_texts(200, "maple", "anchor"), tmp_path)
    assert set(findings["phrase"].iloc[0].split(" … ")) == {"maple", "anchor"}
    assert "together" in findings["finding"].iloc[0]


def test_a_model_that_only_counts_words_relies_on_no_phrase(tmp_path):
    def model(batch):
        return expit([len(text.split()) - 12.5 for text in batch])

    run, findings = audit(model, filler_texts(120, "zebra"), tmp_path)
    assert run.summary["phrases/tried"] > 5
    assert findings.empty


def test_a_score_is_audited_on_its_own_scale(tmp_path):
    def stars(batch):
        return 3 + 1.5 * has(batch, "superb") - 2 * has(batch, "awful")

    texts = filler_texts(120, "superb", "awful")
    _, findings = audit(stars, texts, tmp_path, classifier={"outputs": "scores"})
    said = dict(zip(findings["phrase"], findings["finding"], strict=True))
    assert "raises the score" in said["superb"] and "lowers the score" in said["awful"]


@pytest.mark.rendered
def test_labels_give_the_errors_and_the_slices(tmp_path, capsys):
    texts = filler_texts(200, "zebra", "good")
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
    texts = filler_texts(300, "good")
    labels, shop = has(texts, "good").astype(int), np.full(len(texts), "web")
    shop[:5], shop[5:10] = "one", "all"
    labels[[0, 5, 6, 7, 8, 9]] ^= 1
    data = pd.DataFrame({"text": texts, "label": labels, "shop": shop})
    _, findings = audit(lambda batch: expit(6.0 * has(batch, "good") - 3), data, tmp_path)
    assert {"one", "all"} & set(findings["phrase"]) == {"all"}


def reads_zebra(batch):
    return expit(6.0 * has(batch, "zebra") - 3)


def failed_tests(run):
    return set(pd.read_csv(run.path / "tables/tests.csv").query("status == 'failed'")["test"])


def test_a_function_of_three_phrases_is_accused_of_those_alone(tmp_path):
    cues = ["zebra", "maple", "anchor"]
    texts = filler_texts(200, *cues)
    run, _ = audit(
        lambda batch: expit(6 * sum(has(batch, one) for one in cues) - 3), texts, tmp_path
    )
    assert failed_tests(run) == {f"phrase:{one}" for one in cues}


def test_copies_make_no_finding_for_a_model_that_hashes_its_input(tmp_path):
    texts = filler_texts(40)
    rows = [(text, place % 2, f"shop {place % 5}") for place, text in enumerate(texts)]
    data = pd.DataFrame(rows * 8, columns=["text", "label", "shop"])
    run, _ = audit(hashing(0), data, tmp_path)
    assert run.summary["phrases/tried"] and not failed_tests(run)
    assert "test/slice:shop/rate" in run.summary


def test_a_users_test_fails_and_is_replayed_on_another_model(tmp_path):
    def stripes(text):
        return f"{text} Zebra!"

    texts = filler_texts(120, "zebra")
    run, _ = audit(reads_zebra, texts, tmp_path, tests=[stripes])
    assert failed_tests(run) == {"stripes"} and run.summary["test/stripes/rate"] == 1
    assert "Zebra!" in run.findings()["after"][0]
    saved = [one.test for one in RunFolder(tmp_path).audit().outcomes.values() if one.test.control]
    other = FunctionModel(lambda batch: has(batch, "bax") / 1, ClassifierSettings(), [("bax",)])
    runner = empty_runner(other, Runner)
    examples = [plain_example(str(at), one) for at, one in enumerate(texts)]
    load_texts(runner, other, examples, {}, {"stripes": stripes})
    runner.run(saved)
    assert {one.status for one in judge(runner.audit)} == {"passed"}

    def stripes(text):
        return f"{text} Horse!"

    with pytest.raises(attriscope.InputError, match="other code for stripes"):
        audit(reads_zebra, texts, tmp_path, tests=[stripes])


@pytest.mark.parametrize("budget", [60, 700])
def test_every_input_is_counted_and_the_budget_kept(tmp_path, capsys, budget):
    sent, calls = [], iter(range(1, 10**6))

    def flaky(batch):
        sent.extend(batch)
        if next(calls) % 5 == 0:
            raise TimeoutError
        return reads_zebra(batch)

    run, _ = audit(flaky, filler_texts(120, "zebra"), tmp_path, budget=budget)
    assert run.summary["model/inputs"] == len(sent) <= budget
    assert f"at most {budget} inputs" in capsys.readouterr().err
    assert "No shortcut was found." not in set(run.findings()["finding"])


@pytest.mark.parametrize(
    ("model", "claim"),
    [
        (lambda batch: [0.7] * len(batch), "ignores its input"),
        (lambda batch: np.random.default_rng().random(len(batch)), "not repeatable"),
    ],
)
def test_a_broken_model_is_told_so_first(tmp_path, model, claim):
    run, _ = audit(model, filler_texts(24), tmp_path)
    assert claim in run.findings()["finding"][0]
    assert "No shortcut was found." not in set(run.findings()["finding"])


def test_a_killed_audit_is_unfinished_and_resumes(command, tmp_path):
    alive, texts = [False], filler_texts(60, "zebra")

    def model(batch):
        if not alive[0] and not set(batch) <= set(texts):
            raise KeyboardInterrupt
        return reads_zebra(batch)

    with pytest.raises(KeyboardInterrupt):
        audit(model, texts, tmp_path)
    assert command("report", tmp_path) == 0
    assert "unfinished" in attriscope.Run(tmp_path).findings()["finding"][0]
    alive[0] = True
    assert audit(model, texts, tmp_path)[1]["phrase"].tolist() == ["zebra"]


@pytest.mark.parametrize("finished", [True, False])
def test_an_audit_of_format_2_keeps_its_verdicts(command, tmp_path, finished):
    old = shutil.copytree(Path(__file__).parents[2] / "formats/v2/text-audit", tmp_path / "run")
    path = old / "phrases/6dce100f253cac39524711d246a42811.json"
    saved = json.loads(path.read_text())
    # Three texts passed its t-test, and are too few for today's.
    trial = [2.0, 0.0, True, False, True, False]
    saved["evidence"]["inserted"] = [[f"review-0{place}", *trial] for place in (1, 2, 3)]
    path.write_text(json.dumps(saved))
    if not finished:
        (old / "summary.json").unlink()
    assert command("report", old) == 0
    run = attriscope.Run(old)
    assert (run.summary["phrases/tried"], run.summary["phrases/confirmed"]) == (2, 1)
    first = "“have” pushes the answer towards “positive”" if finished else "is unfinished"
    assert first in run.findings()["finding"][0]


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


def test_without_the_reference_models_it_runs_and_says_what_it_lacks(tmp_path, monkeypatch):
    def offline(name, *_):
        raise attriscope.InputError(name, "there is no connection", "Connect")

    monkeypatch.setattr("attriscope.lightning_modules.text.reference._opened", offline)
    settings = {"tests": ["phrase"], "phrases": {"second_opinion": True}}
    run, findings = audit(reads_zebra, filler_texts(80, "zebra"), tmp_path / "run", **settings)
    assert "no second opinion" in findings["evidence"].iloc[0]
    assert any("could not be loaded" in one for one in RunFolder(run.path).manifest().notes)


def test_a_fair_cue_fails_no_test_and_no_gate(command, tmp_path):
    pd.DataFrame({"text": filler_texts(80, "zebra")}).to_csv(tmp_path / "texts.csv", index=False)
    (tmp_path / "striped.py").write_text(
        "def load():\n    return lambda texts: [0.1 + 0.8 * ('zebra' in one) for one in texts]\n"
    )
    flags = ["--ckpt", f"{tmp_path}/striped.py:load", "--data", tmp_path / "texts.csv"]
    flags += ["--tests=phrase,digits", "--phrases.fair", "no,zebra", "--require=tests/failed<=0"]
    flags += ["--wandb.mode=disabled"]
    assert command("evaluate", "--config=audit", *flags, "--out", tmp_path / "run") == 0
    first, second = attriscope.Run(tmp_path / "run").findings().iloc[:2].itertuples()
    assert first.finding == "No shortcut was found." and "digits" in first.evidence
    assert second.phrase == "zebra" and "seems fair" in second.finding


@pytest.mark.parametrize("outputs", ["labels", "auto"])
def test_many_labels_or_classes_on_the_first_text_of_a_pair(tmp_path, outputs):
    def model(firsts, _):
        logits = np.stack([3.0 * has(firsts, one) for one in FILLER[:8]], 1) - 1
        logits[:, 7] += 9 * has(firsts, "zebra")
        return expit(logits) if outputs == "labels" else softmax(logits, 1)

    data = pd.DataFrame({"question": filler_texts(100, "zebra"), "text": filler_texts(100, seed=1)})
    settings = {"classifier": {"outputs": outputs}, "segments": {"side": "first"}}
    run, _ = audit(model, data, tmp_path, phrases={"nominating": 2, "trials": 32}, **settings)
    assert {"phrase:zebra", "one_side"} <= failed_tests(run)
