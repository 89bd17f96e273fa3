import numpy as np
import pytest

from attriscope.xai.case import NoExplanation
from attriscope.xai.text.case import Attribution
from attriscope.xai.text.catalogue import TEXT as CATALOGUE
from attriscope.xai.text.segments import Span
from tests.support.text_cases import cost, explain, explainer, linear, numbered_text, present

WEIGHTS = np.array([0.1, -0.2, 0.4, 0.0, 0.05])
TEXT = numbered_text(5)


def test_gutek_recovers_a_linear_black_box():
    np.testing.assert_allclose(explain("gutek", linear(WEIGHTS), TEXT).scores, WEIGHTS, atol=1e-12)


def test_gutek_names_the_sentences_that_it_never_removed():
    found = explain("gutek", linear(np.full(12, 0.01)), numbered_text(12))
    assert len(found.unprobed) == 3
    assert np.flatnonzero(found.scores == 0).tolist() == list(found.unprobed)


def test_no_text_is_scored_twice_and_costs_do_not_depend_on_other_methods():
    seen = []
    shared = explainer(lambda text: seen.append(text) or linear(WEIGHTS)(text), TEXT)
    for name in ("gutek_100", "adaptive", "gutek", "lime", "lime_max"):
        together, alone = (
            shared.explain(CATALOGUE.find_method(name)),
            explain(name, linear(WEIGHTS), TEXT),
        )
        assert cost(together) == cost(alone)
        np.testing.assert_array_equal(together.scores, alone.scores)
    assert len(seen) == len(set(seen))
    found = shared.explain(CATALOGUE.find_method("gutek"))
    assert cost(found) == (10, 20 + 5 * 16 + 4 * 12)


@pytest.mark.parametrize("method", ["lime_300", "shap_300", "lime_300_max", "shap_300_max"])
def test_word_methods_find_the_word_that_matters(method):
    state = np.random.get_state()[1].copy()
    scores = explain(method, linear(WEIGHTS), TEXT).scores
    assert scores.argmax() == 2
    assert scores[2] == pytest.approx(0.4, abs=0.05)
    np.testing.assert_array_equal(np.random.get_state()[1], state)


@pytest.mark.parametrize("method", ["lime", "shap", "random", "gutek_4"])
def test_scores_follow_the_seed_and_not_the_line_breaks(method):
    def scores(text, seed):
        return explain(method, linear(WEIGHTS), text, seed=seed).scores.tolist()

    assert scores(TEXT, 0) == scores(TEXT.replace(". ", ".\r\n"), 0) != scores(TEXT, 1)


@pytest.mark.parametrize(
    ("method", "text", "reason"),
    [
        ("lime", "🙂 🙃", "no words"),
        ("shap", "?!", "no words"),
        ("overlap", TEXT, "no question"),
        ("saliency", TEXT, "network"),
    ],
)
def test_a_method_says_why_it_has_no_explanation(method, text, reason):
    with pytest.raises(NoExplanation, match=reason):
        explain(method, len, text)


def test_controls_never_call_the_model():
    text, question = "The cat sat. A very long day went by. Who ran?", "Who sat by the cat?"
    found = {name: explain(name, None, text, question=question) for name in ("overlap", "longest")}
    assert found["overlap"].scores.tolist() == [0.6, 0.2, 0.2]
    assert found["longest"].scores.argmax() == 1


def test_pieces_are_pooled_through_their_offsets():
    pieces = Attribution(
        np.array([1, 2, -4, 8]), [Span(0, 2), Span(2, 4), Span(4, 7), Span(12, 14)]
    )
    segments = [Span(0, 4), Span(5, 8), Span(9, 11), Span(12, 13), Span(13, 14)]
    assert pieces.pooled(segments, "sum").tolist() == [3, -4, 0, 8, 8]
    assert pieces.pooled(segments, "max").tolist() == [2, -4, 0, 8, 8]


def test_zoom_scores_the_words_of_the_key_sentence():
    case = explainer(lambda text: 0.9 * (3 in present(text)), TEXT)
    case.zoomed = True
    found = case.explain(CATALOGUE.find_method("adaptive"))
    assert [span.of(TEXT) for span in found.words.spans] == ["This", "is", "sentence", "s3."]
    np.testing.assert_allclose(found.words.scores, [0, 0, 0, 0.9], atol=1e-12)


@pytest.mark.parametrize(
    "name", ["", "raw", "gutek_max", "gutek_0", "lime_99999", "saliency_5", "lime_max_10"]
)
def test_a_wrong_method_name_is_refused(name):
    with pytest.raises(ValueError, match=name.partition("_")[0] or "no text method"):
        CATALOGUE.find_method(name)
