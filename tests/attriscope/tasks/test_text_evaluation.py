import csv
import json
import shutil
from pathlib import Path

import pytest
from transformers import BertForSequenceClassification

from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.runs.folder import RunFolder
from tests.support.processes import as_torchrun, run_in
from tests.support.text_models import (
    tiny_classifier,
    tiny_network,
    tiny_question_answerer,
    tiny_tokenizer,
)

CONTEXT = "The river is long. The bridge was built in one year. People were in the city."
QUIET = ("--wandb.mode", "disabled")


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return tiny_classifier(tmp_path_factory.mktemp("classifier"))


@pytest.fixture(scope="module")
def answerer(tmp_path_factory):
    return judge(tmp_path_factory.mktemp("answerer"), leaning=6)


def judge(folder, leaning):
    """A classifier of answerability whose mind is made up."""
    network = BertForSequenceClassification.from_pretrained(tiny_classifier(folder, ANSWERABILITY))
    network.classifier.bias.data[1] = leaning
    network.save_pretrained(folder)
    return folder


@pytest.fixture
def evaluate(command, tmp_path):
    def run(ckpt, *flags, out="run"):
        assert command("evaluate", "--ckpt", ckpt, "--out", tmp_path / out, *QUIET, *flags) == 0
        return RunFolder(tmp_path / out)

    return run


def question(name, context=CONTEXT, answer="one year", start=None):
    answers = [{"text": answer, "answer_start": start or context.find(answer)}] if answer else []
    asked = {"id": name, "question": "when was it built?", "answers": answers}
    return {"title": name, "paragraphs": [{"context": context, "qas": [asked]}]}


def write_squad(path, articles):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"data": articles}))
    return path


def write_csv(path, texts, encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows([("id", "text"), *texts.items()])
    return path


def table(run, name):
    with (run.path / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_quackie_counts_what_it_leaves_out(evaluate, answerer, tmp_path):
    articles = [
        question("kept"),
        question("none", answer=""),
        question("moved", start=3),
        question("long", CONTEXT * 12),
    ]
    data = write_squad(tmp_path / "questions.json", articles)
    run = evaluate(answerer, "--data", data)
    assert {one.id: one.skipped for one in run.samples} == {
        "kept": "",
        "none": "the question has no answer",
        "moved": "an answer's offset does not match its text",
        "long": "the question and its text are longer than the model's limit",
    }
    sample, summary = run.samples.read("kept"), run.summary()
    assert (sample.spans, sample.gold) == ([[0, 18], [19, 52], [53, 77]], [1])
    assert list(sample.scores) == ["presence", "gutek", "adaptive", "random", "overlap"]
    assert (summary["overlap/iou"], summary["gutek/calls"], summary["samples/skipped"]) == (
        100,
        8,
        3,
    )

    limited = evaluate(answerer, "--data", data, "--limit", 2, out="limited")
    assert [one.id for one in limited.samples] == ["kept", "long"]
    assert "Left out 1 of 4 texts: the question has no answer." in limited.manifest().notes


def test_questions_that_the_model_rejects_are_counted(evaluate, tmp_path):
    doubter = judge(tmp_path / "model", leaning=-6)
    run = evaluate(doubter, "--data", write_squad(tmp_path / "q.json", [question("one")]))
    assert run.samples.read("one").skipped == "the model calls the question unanswerable"


def test_the_recipe_gives_the_papers_tables_for_the_data_sets_present(evaluate, answerer, tmp_path):
    for name in ("squad-dev-v2.0", "squadshifts-reddit"):
        write_squad(tmp_path / "qa" / f"{name}.json", [question(f"{name}-{i}") for i in range(3)])
    run = evaluate(answerer, "--config", "quackie", "--data", tmp_path / "qa", "--limit", 2)
    header, *rows = table(run, "tables/table_3.csv")
    assert header[1:] == ["squad-dev-v2.0 (n = 1)", "Paper", "squadshifts-reddit (n = 1)", "Paper"]
    assert len(rows) == 18 and all(all(row) for row in rows if row[0] != "overlap")
    assert {row[0]: row[2::2] for row in rows}["lime_100_max"] == ["57.86", "48.22"]
    assert table(run, "tables/table_5.csv")[-2][-1] == "19.24"
    assert table(run, "tables/table_1.csv")[1][2] == "88.55"
    assert run.summary()["squadshifts-reddit/saliency/iou_n"] == 1


@pytest.mark.rendered
def test_odd_texts_get_a_result_or_a_reason_and_stay_text(evaluate, classifier, tmp_path):
    texts = {
        "one": "One sentence.",
        "bare": "no punctuation at all",
        "chinese": "这部电影很好。结局很差。",
        "emoji": "🙂🙃",
        "long": CONTEXT * 12,
        "<script>id": "=SUM(A1). <script>alert(1)</script> is bad.",
        "empty": " ",
    }
    data = write_csv(tmp_path / "texts.csv", texts)
    run = evaluate(classifier, "--data", data, "--methods", "gutek,adaptive,lime,rollout,random")
    found = {one.id: one for one in run.samples}
    assert {name: one.skipped for name, one in found.items() if one.skipped} == {
        "empty": "the text is empty"
    }
    assert found["chinese"].spans == [[0, 7], [7, 12]]
    assert found["emoji"].failures == {"lime": "the text has no words"}
    assert "windows" in found["long"].note
    assert all(found["long"].scores["rollout"])
    assert run.summary()["adaptive/deletion_n"] == 3
    page = run.report_path.read_text(encoding="utf-8")
    assert "<script>alert" not in page and "<script>id" not in page
    assert found["long"].unprobed["gutek"]
    assert not any(cell.startswith("=") for row in table(run, "texts.csv") for cell in row)


def test_scores_do_not_depend_on_the_encoding_order_or_id(evaluate, classifier, tmp_path):
    text = "The café was good.\nThe film was not. " * 6
    plain = write_csv(tmp_path / "a.csv", {"first": text})
    other = {"z": CONTEXT, "crlf": text.replace("\n", "\r\n"), "tag": text.replace("\n", "<br />")}
    flags = ("--metrics", "none", "--data")
    expected = evaluate(classifier, *flags, plain).samples.read("first")
    run = evaluate(classifier, *flags, write_csv(tmp_path / "b.csv", other, "utf-16"), out="other")
    for name in ("crlf", "tag"):
        sample = run.samples.read(name)
        assert (sample.spans, sample.scores) == (expected.spans, expected.scores)


def test_resuming_and_two_processes_give_the_records_of_one_run(evaluate, classifier, tmp_path):
    flags = ("--limit", 5, "--methods", "gutek,adaptive,saliency,random")
    run = evaluate(classifier, *flags)
    expected = table(run, "records.csv")
    lost, kept = sorted(run.samples.folder.iterdir())[:2]
    lost.unlink()
    written = kept.stat().st_mtime_ns
    assert table(evaluate(classifier, *flags), "records.csv") == expected
    assert kept.stat().st_mtime_ns == written

    two = RunFolder(tmp_path / "two")
    devices = ("--trainer.devices", 2, "--trainer.accelerator", "cpu")
    flags = ("--ckpt", classifier, "--out", two.path, *flags, *devices, *QUIET)
    result = run_in(as_torchrun(), "evaluate", *flags)
    assert result.returncode == 0, result.stderr
    ours = table(two, "records.csv")
    assert [row[:4] for row in ours] == [row[:4] for row in expected]
    assert [float(row[4] or 0) for row in ours[1:]] == pytest.approx(
        [float(row[4] or 0) for row in expected[1:]], abs=1e-5
    )


def test_one_text_is_printed_highlighted(evaluate, tmp_path, capsys, monkeypatch):
    answerer = tiny_question_answerer(tmp_path / "model")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    text = f"{CONTEXT} [bold]\x1b[2J"
    run = evaluate(answerer, "--text", text, "--question", "who?", "--segments.zoom", "true")
    printed = capsys.readouterr().out
    assert f"P(answerable) = {run.samples.read('text').prediction:.3f}" in printed
    assert "\x1b[30;48;" in printed and "adaptive, by word" in printed
    assert "[bold]" in printed and "\x1b[2J" not in printed
    assert run.summary()["model/kind"] == "QA"


def test_methods_none_only_predicts_and_short_texts_can_be_left_out(evaluate, classifier):
    run = evaluate(classifier, "--methods", "none", "--segments.at_least", 4)
    samples = list(run.samples)
    assert samples and all(len(one.spans) >= 4 for one in samples)
    assert not any(one.scores for one in samples)
    right = [one.predicted_label == one.true_label for one in samples]
    assert run.summary()["model/accuracy"] == pytest.approx(sum(right) / len(right))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--methods", "flow"), "no text method 'flow'"),
        (("--metrics", "skin_coverage"), "no text metric"),
        (("--metrics", "iou"), "iou needs answers"),
        (("--text", " "), "the text is empty"),
        (("--segments.label", "happy"), "Choose from negative, positive"),
        (("--segments.at_least", 99), "fewer than 99 sentences"),
        (("--methods", "gutek", "--segments.zoom", "true"), "only `adaptive` zooms"),
    ],
)
def test_bad_input_gets_one_line(command, classifier, tmp_path, capsys, flags, message):
    assert command("evaluate", "--ckpt", classifier, "--out", tmp_path / "run", *flags) == 2
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert message in line
    assert not (tmp_path / "run").exists()


def test_a_missing_extra_is_named(command, classifier, capsys, monkeypatch):
    monkeypatch.setattr("attriscope.errors.find_spec", lambda name: None)
    assert command("evaluate", "--ckpt", classifier, "--methods", "gutek,shap") == 2
    assert "baselines" in capsys.readouterr().err


def test_accuracy_needs_every_label_to_be_a_class(evaluate, classifier, tmp_path):
    def run(*labels):
        path = tmp_path / f"{labels[0]}.csv"
        path.write_text("text,label\n" + "".join(f"The film was good.,{one}\n" for one in labels))
        return evaluate(classifier, "--data", path, "--methods=none", out=labels[0])

    for labels in [("0", "1"), ("Negative", "POSITIVE")]:
        summary = run(*labels).summary()
        assert (summary["model/accuracy"], summary["model/accuracy_n"]) == (0.5, 2)
    shifted = run("1", "2")
    assert "model/accuracy" not in shifted.summary()
    assert any("No accuracy" in note for note in shifted.manifest().notes)


def test_a_model_folder_that_differs_only_at_its_end_is_another_model(
    command, evaluate, tmp_path, capsys
):
    folder = tiny_classifier(tmp_path / "model")
    (tmp_path / "model/head.bin").write_bytes(bytes(2**21))
    run = evaluate(folder, "--methods=none")
    (tmp_path / "model/head.bin").write_bytes(bytes(2**21 - 1) + b"1")
    assert command("evaluate", "--ckpt", folder, "--methods=none", "--out", run.path, *QUIET) == 2
    assert "another checkpoint" in capsys.readouterr().err


def test_a_regressor_keeps_its_stars(evaluate, tmp_path, capsys):
    network = tiny_network(id2label={0: "stars"}, problem_type="regression")
    network.classifier.weight.data[:], network.classifier.bias.data[:] = 0, 4.2
    for part in (network, tiny_tokenizer()):
        part.save_pretrained(tmp_path / "model")
    (tmp_path / "stars.csv").write_text("text,label\nIt was good. We sat.,5\nIt was bad.,1\n")
    summary = evaluate(tmp_path / "model", "--data", tmp_path / "stars.csv", "--verbose").summary()
    assert [summary["model/score"], summary["model/error"]] == pytest.approx([4.2, 2.0])
    assert "model/probability" not in summary and "model/accuracy" not in summary
    assert "error" in capsys.readouterr().out.lower()
    evaluate(tmp_path / "model", "--text", "It was good. We sat.", out="one")
    assert "stars = 4.2" in capsys.readouterr().out


def test_a_run_that_began_with_punkt_goes_on_with_it(evaluate, classifier, tmp_path):
    data = write_csv(tmp_path / "texts.csv", dict.fromkeys("ab", "Room no. 12 was loud."))
    flags = ("--data", data, "--methods=none")
    evaluate(classifier, *flags, "--segments.splitter=punkt", "--limit=1")
    assert [len(one.spans) for one in evaluate(classifier, *flags).samples] == [2, 2]
    fresh = evaluate(classifier, *flags, out="fresh")
    assert [len(one.spans) for one in fresh.samples] == [1, 1]


def test_a_run_of_format_1_goes_on_with_its_own_default_methods(evaluate, tmp_path):
    old = Path(__file__).parents[2] / "formats/v1"
    copy = shutil.copytree(old / "text-evaluate", tmp_path / "run")
    (copy / "samples/review-06.json").unlink()
    run = evaluate(old / "text-train/checkpoints/last.ckpt", "--config", copy / "config.yaml")
    before, after = (
        {tuple(row[2:4]) for row in table(one, "records.csv")}
        for one in (RunFolder(old / "text-evaluate"), run)
    )
    assert before == after


def test_mixed_precision_reaches_every_method_and_changes_little(evaluate, tmp_path):
    tiny_network().save_pretrained(tmp_path / "model")
    tiny_tokenizer().save_pretrained(tmp_path / "model")
    methods = "presence,gutek,saliency,integrated_gradients_5,rollout"
    flags = ("--text", CONTEXT, "--methods", methods, "--metrics", "none", "--trainer.precision")
    runs = [evaluate(tmp_path / "model", *flags, one, out=one) for one in ("32-true", "bf16-mixed")]
    [exact], [mixed] = (
        [json.loads(one.read_text())["scores"] for one in run.path.glob("samples/*.json")]
        for run in runs
    )
    for method in methods.split(","):
        assert mixed[method] != exact[method]
        assert mixed[method] == pytest.approx(exact[method], abs=max(map(abs, exact[method])) / 10)


def test_labels_of_0_and_1_are_not_taken_for_two_of_three_classes(evaluate, tmp_path):
    model = tiny_classifier(tmp_path / "model", ("negative", "neutral", "positive"))
    (tmp_path / "a.csv").write_text("text,label\nThe film was good.,1\nThe plot was dull.,0\n")
    flags = ("--data", tmp_path / "a.csv", "--methods", "none")
    guessed = evaluate(model, *flags)
    assert "model/accuracy" not in guessed.summary()
    assert any("the labels are 0 and 1" in note for note in guessed.manifest().notes)
    named = evaluate(model, *flags, "--classifier.classes", "['0', neutral, '1']", out="named")
    assert "model/accuracy" in named.summary()
