"""A function that fails now and then, returns only names, or has changed since the last run."""

import json
from itertools import count

import numpy as np
import pandas as pd
import pytest

import attriscope
from attriscope import InputError, explain_text
from attriscope.analysis.scores import Results
from attriscope.runs.folder import RunFolder

TEXTS = [
    f"Film {n} is {('bad', 'good')[n % 2]}. We sat. It rained. Then we left." for n in range(20)
]
TRUTH = ["negative", "positive"] * 10
REVIEW = "We sat down. The film was good. The seats were hard."


@pytest.fixture
def evaluate(tmp_path):
    def run(model, data=TEXTS, out="run", methods="surrogate", metrics="none", **settings):
        options = {"methods": methods, "metrics": metrics, "wandb": {"mode": "disabled"}}
        return attriscope.evaluate(model, data=data, out=tmp_path / out, **options, **settings)

    return run


def liking(texts):
    return [0.3 + 0.5 * ("good" in text) for text in texts]


def notes(run):
    return " ".join(json.loads((run.path / "run.json").read_text())["notes"])


def skipped(run):
    return pd.read_csv(run.path / "skipped.csv")["reason"].tolist()


@pytest.mark.parametrize("fault", ["call", "input", "nan"])
def test_a_passing_fault_changes_no_result_and_is_told(evaluate, fault):
    ticks, sent = count(), []

    def model(texts):
        sent.extend(texts)
        if fault == "call" and next(ticks) % 10 == 0:
            raise TimeoutError
        bad = [fault != "call" and next(ticks) % 50 == 0 for _ in texts]
        if fault == "input" and any(bad):
            raise TimeoutError
        return np.where(bad, np.nan, liking(texts))

    run, sound = evaluate(model), evaluate(liking, out="sound")
    pd.testing.assert_frame_equal(run.records(), sound.records())
    assert run.summary["model/inputs"] == len(sent) > sound.summary["model/inputs"]
    assert "tried 3 times" in notes(run) and "tried" not in notes(sound)


@pytest.mark.parametrize("fault", ["raised ValueError", "NaN"])
@pytest.mark.parametrize("breaking", [TEXTS[3], "Film 3 is bad. We sat.".replace("bad", "good")])
def test_a_lasting_fault_skips_its_text_until_it_is_mended(evaluate, fault, breaking):
    broken = [breaking]

    def model(texts):
        if fault != "NaN" and set(broken) & set(texts):
            raise ValueError(breaking)
        return [np.nan if text in broken else liking([text])[0] for text in texts]

    run = evaluate(model, methods="gutek_16")
    [reason] = skipped(run)
    assert fault in reason and "Film" not in reason + notes(run)
    assert (run.summary["samples/done"], run.summary["samples/skipped"]) == (19, 1)
    with pytest.raises(InputError, match=fault):
        explain_text(model, [TEXTS[0], TEXTS[3]], method="gutek_16")
    broken.clear()
    assert evaluate(model, methods="gutek_16").summary["samples/done"] == 20


@pytest.mark.rendered
def test_a_model_with_no_answer_for_an_empty_text_is_still_explained(evaluate):
    def model(texts):
        return [0.2 + text.count("good") / len(text.split()) for text in texts]

    assert explain_text(model, REVIEW, label=1).top.text == "The film was good."
    run = evaluate(model, [*TEXTS[:4], REVIEW], methods=None, metrics=None)
    assert run.summary["samples/skipped"] == 0 and run.summary["surrogate/forecast"] > 0.5


def test_a_run_shows_the_default_method_first_whatever_scores_best(evaluate):
    run = evaluate(liking, TEXTS[:4], methods=["gutek", "surrogate"], metrics="deletion")
    assert Results(RunFolder(run.path)).best_methods() == ["surrogate", "gutek"]


def chatty(texts):
    return [" Positive.\n" if "good" in text else "NEGATIVE" for text in texts]


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (chatty, []),
        (chatty, ["negative", "positive", "neutral"]),
        (lambda texts: np.array(chatty(texts)), []),
        (lambda texts: [int("good" in one) for one in texts], ["negative", "positive"]),
        (lambda texts: [2 * ("good" in one) for one in texts], ["negative", "neutral", "positive"]),
    ],
)
def test_a_function_may_return_only_its_answer(evaluate, model, names):
    data = pd.DataFrame({"text": TEXTS, "label": TRUTH})
    run = evaluate(model, data, classifier={"classes": names})
    assert (run.summary["model/accuracy"], run.summary["model/accuracy_n"]) == (1, 20)


@pytest.mark.parametrize("names", [[], ["negative", "positive"]])
def test_an_answers_name_is_explained(names):
    found = explain_text(chatty, REVIEW, candidates=names)
    assert (found.label, found.top.text) == ("positive", "The film was good.")
    assert [one.score for one in found.segments][::2] == pytest.approx([0, 0], abs=1e-6)


def test_an_answer_outside_the_named_ones_is_counted_and_told(evaluate):
    def model(texts):
        return ["I cannot say." if "Film 7" in one else chatty([one])[0] for one in texts]

    run = evaluate(model, methods="none", classifier={"candidates": ["negative", "positive"]})
    assert skipped(run) == ["the model's answer is none of the named ones, in 3 tries"]
    assert "3 of the model's 22 replies were none of the named answers" in notes(run)
    with pytest.raises(InputError, match="it answers 'positive', and never yes or no"):
        explain_text(chatty, REVIEW, candidates=["yes", "no"])


def test_changed_weights_are_refused_whichever_finished_text_shows_them(evaluate):
    weights = {"Film 19 ": 0.0}

    def model(texts):
        return [0.5 + sum(size for word, size in weights.items() if word in one) for one in texts]

    before = evaluate(model).records()
    pd.testing.assert_frame_equal(evaluate(model).records(), before)
    weights["Film 19 "] = 0.01
    with pytest.raises(InputError, match=r"another model.*no longer the saved one"):
        evaluate(model)
