import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from attriscope.errors import InputError
from attriscope.text_api import explain_text
from tests.support.text_models import tiny_classifier, tiny_question_answerer

REVIEW = "We sat down. The film was good. The seats were bad."


def liking(texts):
    return [0.5 + 0.3 * ("good" in text) - 0.1 * ("bad" in text) for text in texts]


@pytest.mark.parametrize(
    "model",
    [
        liking,
        lambda texts: [[1 - p, p] for p in liking(texts)],
        lambda texts: torch.tensor(liking(texts), requires_grad=True),
    ],
)
def test_any_function(model):
    result = explain_text(model, REVIEW, method="gutek")
    assert (result.label, result.calls) == ("1", 8)
    assert result.probability == pytest.approx(0.7)
    assert [one.score for one in result.segments] == pytest.approx([0, 0.3, -0.1], abs=1e-6)
    assert REVIEW[result.top.start : result.top.end] == result.top.text == "The film was good."


def test_the_default_for_a_black_box_is_in_log_odds():
    found = explain_text(lambda texts: expit([9 + np.log(p) for p in liking(texts)]), REVIEW)
    assert (found.method, found.scale) == ("surrogate", "log-odds")
    assert np.sign([round(one.score, 6) for one in found.segments]).tolist() == [0, 1, -1]


def test_a_scikit_learn_pipeline_with_named_classes():
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    pipeline.fit(["good film", "good seats", "bad film", "bad seats"], ["pos", "pos", "neg", "neg"])
    assert explain_text(pipeline, REVIEW, label="neg").top.text == "The seats were bad."
    assert (
        explain_text(pipeline, REVIEW, label=1, unit="word", method="gutek_20").top.text == "good."
    )


def test_unprobed_segments_and_zoom():
    text = "Nothing here. " * 20 + "It is good indeed."
    assert sum(one.probed for one in explain_text(liking, text, method="gutek").segments) == 9
    result = explain_text(liking, text, method="adaptive", zoom=True)
    assert max(result.words, key=lambda word: word.score).text == "good"


@pytest.mark.parametrize("mark", ["\r\n", "<br />", "\n\n"])
def test_line_breaks_change_neither_segments_nor_scores(mark):
    plain, marked = (
        explain_text(liking, one) for one in (REVIEW, REVIEW.replace(". ", f".{mark}"))
    )
    assert [(one.text, one.score) for one in marked.segments] == [
        (one.text, one.score) for one in plain.segments
    ]


def test_a_model_folder_and_a_text_past_its_limit(tmp_path):
    tiny_classifier(tmp_path, max_tokens=24)
    result = explain_text(tmp_path, f"{REVIEW} " * 3, method="rollout", label="Positive")
    assert result.label == "positive"
    assert all(one.score > 0 for one in result.segments)
    assert "windows" in result.notes[-1]


def test_a_question_answering_model_needs_its_question(tmp_path):
    folder = tiny_question_answerer(tmp_path)
    assert explain_text(folder, REVIEW, question="who sat?").label == "answerable"
    with pytest.raises(InputError, match="there is no question"):
        explain_text(folder, REVIEW)


@pytest.mark.parametrize(
    ("model", "text", "options", "message"),
    [
        (liking, " ", {}, "it is empty"),
        (liking, 7, {}, "it is a int"),
        (liking, "a" * 1_000_001, {}, "over 1,000,000 characters"),
        (liking, REVIEW, {"unit": "line"}, "no unit 'line'"),
        (liking, REVIEW, {"method": "flow"}, "no text method 'flow'"),
        (liking, REVIEW, {"method": "rollout"}, "needs the network"),
        (liking, REVIEW, {"label": "happy"}, "no class 'happy'"),
        (liking, REVIEW, {"question": "Who?"}, "takes single texts|only the texts"),
        (3, REVIEW, {}, "cannot be called"),
        (lambda texts: 0.5, REVIEW, {}, "shape"),
        (lambda texts: [{"score": 1}], REVIEW, {}, "not an array of numbers"),
        (lambda texts: [np.nan] * len(texts), REVIEW, {}, "NaN"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input(model, text, options, message):
    with pytest.raises(InputError, match=message):
        explain_text(model, text, **options)


def test_the_model_never_sees_a_line_break_tag():
    seen = []
    result = explain_text(
        lambda texts: seen.extend(texts) or liking(texts), "A<br />good one.<BR>So bad."
    )
    assert seen[0] == "A\ngood one.\nSo bad."
    assert [one.text for one in result.segments] == ["A<br />good one.", "So bad."]


def test_the_top_segment_was_probed():
    result = explain_text(
        lambda texts: [1 - len(one) / 500 for one in texts], "It is. " * 12, method="gutek"
    )
    assert result.top.probed and result.top.score < 0
