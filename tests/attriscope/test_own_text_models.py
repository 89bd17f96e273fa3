"""A user's own model and texts, in memory, through the public functions."""

import copy
import json

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import attriscope
from attriscope import InputError, explain_text
from tests.support.text_models import tiny_classifier, tiny_network, tiny_tokenizer

REVIEW = "We sat down. The film was good. The seats were bad."
TEXTS = ["good film", "good seats", "bad film", "bad seats"]
LABELS = ["pos", "pos", "neg", "neg"]


@pytest.fixture
def evaluate(tmp_path):
    def run(model, data, out="run", methods="none", **settings):
        quiet = {"mode": "disabled"}
        return attriscope.evaluate(
            model, data=data, out=tmp_path / out, methods=methods, wandb=quiet, **settings
        )

    return run


def details(run):
    return [run.sample(name) for name in dict.fromkeys(run.records()["sample"])]


def fitted(estimator, truth=LABELS):
    return make_pipeline(TfidfVectorizer(), estimator).fit(TEXTS, truth)


def margins(texts):
    return [2.5 * ("good" in text) - 1.0 * ("bad" in text) + 1 for text in texts]


def state(network, tokenizer):
    return {
        "layers": [(type(one), one.training, len(one._forward_hooks)) for one in network.modules()],
        "weights": [
            (one.dtype, one.requires_grad, one.grad, one.tolist()) for one in network.parameters()
        ],
        "config": (copy.deepcopy(network.config.to_dict()), network.config._attn_implementation),
        "tokenizer": (tokenizer.backend_tokenizer.to_str(), tokenizer.padding_side),
    }


def test_a_model_in_memory_is_explained_as_its_folder_is_and_left_as_it_was(evaluate, tmp_path):
    network, tokenizer = tiny_network().to(torch.bfloat16), tiny_tokenizer()
    for part in (network, tokenizer):
        part.save_pretrained(tmp_path / "saved")
    network.train().classifier.eval().requires_grad_(False)
    tokenizer.padding_side = "left"
    tokenizer(REVIEW, truncation=True, max_length=5)
    before = state(network, tokenizer)
    methods = ["presence", "rollout", "saliency", "gutek"]
    run = evaluate((network, tokenizer), [REVIEW], methods=methods, metrics="none")
    for method in methods:
        expected = [
            one.score for one in explain_text(tmp_path / "saved", REVIEW, method=method).segments
        ]
        with torch.inference_mode():
            found = explain_text(network, REVIEW, tokenizer=tokenizer, method=method)
        assert [one.score for one in found.segments] == pytest.approx(expected, abs=1e-5)
        assert details(run)[0]["scores"][method] == pytest.approx(expected, abs=1e-5)
    assert state(network, tokenizer) == before


def test_a_pipeline_gives_its_own_answer_and_words_phrases_and_sentences_add_up():
    pipeline = transformers.pipeline(
        "text-classification", tiny_network(), tokenizer=tiny_tokenizer()
    )
    text = "The film was good, but long. It was dull."
    [expected], found = pipeline(text), explain_text(pipeline, text, method="auto")
    assert (found.label, found.probability) == (expected["label"], pytest.approx(expected["score"]))
    assert [one.text for one in found.phrases] == [
        "The film was good,",
        "but long.",
        "It was dull.",
    ]
    for finer in (found.words[:6], found.phrases[:2]):
        assert sum(one.score for one in finer) == pytest.approx(found.segments[0].score)
    zoomed = explain_text(pipeline, text, method="auto", zoom_at=1)
    assert zoomed.words == found.words[6:]
    assert len(found.to_dataframe()) >= 2 and "dull" in found._repr_html_()


def test_a_named_model_is_loaded_once_until_its_files_change(tmp_path, monkeypatch):
    loads, load = [], transformers.AutoModelForSequenceClassification.from_pretrained
    monkeypatch.setattr(
        transformers.AutoModelForSequenceClassification,
        "from_pretrained",
        lambda *given, **options: loads.append(options) or load(*given, **options),
    )
    folder = tiny_classifier(tmp_path)
    first = explain_text(folder, REVIEW, label=0).probability
    explain_text(folder, TEXTS)
    assert [options["use_kernels"] for options in loads] == [False]
    tiny_classifier(tmp_path, seed=1)
    assert explain_text(folder, REVIEW, label=0).probability != first


def test_a_function_that_gives_no_probabilities_is_refused_unless_declared(evaluate):
    for model in (margins, lambda texts: [[-one, one] for one in margins(texts)]):
        with pytest.raises(InputError, match=r"2.5, which is no probability.*scores"):
            explain_text(model, REVIEW)
    with pytest.raises(InputError, match="no probability"):  # Only once a segment is deleted.
        explain_text(lambda texts: [one - 2 for one in margins(texts)], REVIEW)
    with pytest.raises(InputError, match="no probability"):
        evaluate(lambda texts: [len(one) / 20 for one in texts], [*TEXTS * 5, REVIEW])

    score = explain_text(margins, REVIEW, outputs="scores")
    assert (score.prediction, np.isnan(score.probability)) == (2.5, True)
    assert [one.score for one in score.segments] == pytest.approx([0, 2.5, -1])
    for model in (margins, lambda texts: [[7, 7 + one] for one in margins(texts)]):
        logit = explain_text(model, REVIEW, outputs="logits")
        assert (logit.label, logit.probability) == ("1", pytest.approx(1 / (1 + np.exp(-2.5))))


def test_scikit_learn_margins_scores_and_several_labels(evaluate):
    svm = fitted(LinearSVC())
    found = explain_text(svm, "A bad day. A film.")
    assert (found.label, found.top.text) == ("neg", "A bad day.")
    assert found.prediction == pytest.approx(-svm.decision_function(["A bad day. A film."])[0])

    stars = [4.5, 4.0, 1.5, 2.0]
    ridge = fitted(Ridge(), stars)
    run = evaluate(ridge, pd.DataFrame({"text": TEXTS, "label": stars}))
    assert run.summary["model/error"] == pytest.approx(abs(ridge.predict(TEXTS) - stars).mean())

    both = fitted(
        MultiOutputClassifier(LogisticRegression(C=100)), [[1, 1], [1, 0], [0, 1], [0, 0]]
    )
    truth = [["liked", "film"], ["liked", "film"], ["film"], []]
    data = pd.DataFrame({"text": TEXTS, "labels": truth})
    run = evaluate(both, data, "both", classifier={"classes": ["liked", "film"]})
    assert run.summary["model/accuracy"] == 0.75
    assert run.summary["model/f1"] == pytest.approx((3 + 2 / 3) / 4)


@pytest.mark.parametrize("table", [pd.DataFrame, datasets.Dataset.from_dict])
def test_a_table_in_memory_keeps_its_labels_and_columns(evaluate, table, capsys):
    data = table({"text": TEXTS, "label": ["pos", "pos", "neg", "pos"], "shop": list("abab")})
    model = fitted(LogisticRegression())
    run = evaluate(model, data)
    last = next(one for one in details(run) if one["text"] == "bad seats")
    assert (last["predicted_label"], last["true_label"], last["against"]) == ("neg", "pos", "pos")
    assert last["columns"] == {"shop": "b"}
    assert last["outputs"] == pytest.approx(model.predict_proba(TEXTS)[3])
    assert last["log_odds"][1] == pytest.approx(model.decision_function(TEXTS)[3])
    assert run.summary["model/accuracy"] == 0.75 and "1 of 4" in capsys.readouterr().out
    assert [one.label for one in explain_text(model, data)] == LABELS


def test_margins_of_several_labels_are_each_judged_by_their_sign(evaluate):
    svm = fitted(OneVsRestClassifier(LinearSVC()), np.array([[1, 1], [1, 0], [0, 1], [0, 0]]))
    data = pd.DataFrame({"text": TEXTS, "labels": [["a", "b"], ["a"], ["b"], []]})
    assert evaluate(svm, data, classifier={"classes": ["a", "b"]}).summary["model/accuracy"] == 1


def test_a_torch_module_that_takes_texts_is_never_handed_to_the_trainer(evaluate):
    class Reader(torch.nn.Module):
        def forward(self, texts):
            return [0.25 + 0.5 * self.training] * len(texts)

    assert {one["label"] for one in details(evaluate(Reader(), TEXTS * 5 + [REVIEW]))} == {"1"}


def test_another_model_or_other_texts_are_never_resumed(evaluate):
    network, tokenizer = tiny_network(), tiny_tokenizer()
    evaluate((network, tokenizer), TEXTS)
    evaluate((network, tokenizer), TEXTS)
    with pytest.raises(InputError, match="other data"):
        evaluate((network, tokenizer), TEXTS[::-1])
    network.classifier.bias.data += 1
    with pytest.raises(InputError, match="other weights"):
        evaluate((network, tokenizer), TEXTS)
    evaluate(fitted(LogisticRegression()), TEXTS, "box", limit=1)
    evaluate(fitted(LogisticRegression()), TEXTS, "box")
    with pytest.raises(InputError, match="another model"):
        evaluate(fitted(LogisticRegression(C=2)), TEXTS, "box")


def test_a_premise_and_its_hypothesis_go_to_a_function_as_a_pair(evaluate):
    def entails(premises, hypotheses):
        return [
            0.1 + 0.2 * ("rain" in p) + 0.1 * ("wet" in h)
            for p, h in zip(premises, hypotheses, strict=True)
        ]

    data = pd.DataFrame({"premise": ["We left. The rain fell."], "hypothesis": ["It is wet."]})
    [found] = details(
        evaluate(entails, data, methods="gutek", metrics="none", segments={"side": "both"})
    )
    assert found["label"] == "0"  # The predicted class: a premise is no question.
    assert found["text"][found["second_starts"] :] == "It is wet."
    assert found["scores"]["gutek"] == pytest.approx([0, -0.2, -0.1])


def test_a_users_own_spans_are_the_segments(evaluate, tmp_path):
    text = "So\r\ngood<br />and yet bad"
    found = explain_text(margins, text, outputs="scores", spans=[(4, 8), (22, 25)])
    assert [(one.text, round(one.score, 6)) for one in found.segments] == [
        ("So", 0), ("good", 2.5), ("and yet", 0), ("bad", -1)
    ]  # fmt: skip
    (tmp_path / "own.jsonl").write_text(json.dumps({"text": "a good one", "cuts": [[0, 6]]}))
    options = {"corpus": {"spans_column": "cuts"}, "classifier": {"outputs": "scores"}}
    assert details(evaluate(margins, tmp_path / "own.jsonl", **options))[0]["spans"] == [
        [0, 6],
        [7, 10],
    ]
    with pytest.raises(InputError, match="overlaps"):
        explain_text(margins, text, outputs="scores", spans=[(0, 5), (4, 8)])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (tiny_network, "without its tokenizer"),
        (lambda: (tiny_tokenizer(), tiny_network()), "in that order"),
        (lambda: (tiny_network(head=transformers.AutoModel), tiny_tokenizer()), "neither logits"),
        (lambda: fitted(LogisticRegression())[-1], "takes raw texts"),
    ],
)
def test_an_incomplete_model_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        explain_text(make(), REVIEW)


@pytest.mark.parametrize(
    "hold",
    [
        lambda texts: pd.DataFrame({"text": texts, "features": [1]}),
        pd.Series,
        lambda texts: datasets.Dataset.from_dict({"text": texts}),
        lambda texts: datasets.Dataset.from_dict({"text": texts})["text"],
    ],
)
def test_offsets_are_into_the_callers_own_text(hold):
    text = "  Slow start.<br /><br />It was good. The end."
    [found] = explain_text(margins, hold([text]), outputs="scores")
    assert text[found.top.start : found.top.end] == found.top.text == "It was good."


def test_an_edit_that_the_first_texts_do_not_show_is_another_model(evaluate):
    def model(texts):
        return [0.9] * len(texts)

    evaluate(model, TEXTS)

    def model(texts):
        return [0.9 - ("rare" in text) / 2 for text in texts]

    with pytest.raises(InputError, match="another model"):
        evaluate(model, TEXTS)


@pytest.mark.parametrize("labels", [["a|b", "a", "b", "a"], ["NA", "NA", "EU", "EU"]])
def test_a_models_own_classes_are_never_lists_or_missing(evaluate, labels):
    run = evaluate(
        fitted(LogisticRegression(C=100), labels), pd.DataFrame({"text": TEXTS, "label": labels})
    )
    assert (run.summary["model/accuracy"], run.summary["model/accuracy_n"]) == (1, 4)


def test_labels_are_held_against_a_models_classes_only_one_a_text(evaluate):
    model = fitted(LogisticRegression())
    several = pd.DataFrame({"text": TEXTS, "labels": [["pos", "neg"], ["pos"], ["neg"], []]})
    run = evaluate(model, several)
    assert "model/accuracy" not in run.summary
    assert "--classifier.outputs labels" in (run.path / "run.json").read_text()
    by_index = evaluate(model, pd.DataFrame({"text": TEXTS[:1], "label": [1]}), "index")
    assert [(one["true_label"], one["true_class"]) for one in details(by_index)] == [("1", "pos")]
