"""Presence, against a function whose gradients are known and against the plain network."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import attriscope
from attriscope.xai.samples import TextSample
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.models import Window
from attriscope.xai.text.segments import Span
from tests.support.text_cases import explainer, linear, numbered_text
from tests.xai.text.methods.test_white_box import TEXT as WORDS
from tests.xai.text.methods.test_white_box import classifier, explain

WEIGHTS = np.array([2.0, -1.0, 0.0, 3.0])
POPCORN = (
    "The acting was wonderful. We went on a Tuesday. The music is beautiful and moving. "
    "The popcorn was stale. The script is brilliant. I loved every minute."
)


def gated(*shares):
    """A score that is linear in the gates, with a token a sentence and the windows all alike."""
    case = explainer(linear(WEIGHTS), numbered_text(4), scale="score")
    tokens = [word for word in case.words if word.of(case.text).endswith(".")]
    window = Window(None, None, torch.zeros(1, 4, 1), slice(4), tokens)
    window = window._replace(log_odds=lambda gates: gates @ torch.tensor(WEIGHTS).float())
    return replace(case, windows=lambda: [window._replace(share=share) for share in shares])


@pytest.mark.parametrize("name", ["presence_1", "presence", "presence_5"])
def test_the_integral_of_a_linear_score_has_no_gap_and_keeps_signs_and_ratios(name):
    found = gated(1).explain(TEXT.find_method(name))
    assert found.measures["completeness_gap"].value == pytest.approx(0, abs=1e-5)
    assert found.scores.sum() == pytest.approx(WEIGHTS.sum())
    assert np.sign(found.scores).tolist() == np.sign(WEIGHTS).tolist()
    assert found.scores[3] / found.scores[0] == pytest.approx(1.5)


def test_a_window_with_no_say_is_not_run_and_hides_no_tokens():
    one, two = (case.explain(TEXT.find_method("presence")) for case in (gated(1), gated(0, 1)))
    assert one.scores.tolist() == two.scores.tolist()
    assert one.measures == two.measures


def test_a_sample_keeps_the_words_and_they_add_up_to_their_sentences():
    case, sample = gated(1), TextSample("", "")
    case.keep(sample, case.explain(TEXT.find_method("auto")))
    words = np.reshape(sample.words["auto"]["scores"], (4, 4))
    np.testing.assert_allclose(words.sum(axis=1), sample.scores["auto"])
    assert not words[:, :3].any()
    assert sample.scales == {"auto": "score"}


def test_a_token_of_several_words_is_shared_among_them_and_one_of_none_takes_nothing():
    case = explainer(lambda text: 6.0 * bool(text), "很好看 ok", scale="score")
    tokens = [Span(0, 3), Span(3, 4), Span(4, 6)]
    window = Window(None, None, torch.zeros(1, 3, 1), slice(3), tokens, lambda gates: gates.sum(1))
    found = replace(case, windows=lambda: [window]).explain(TEXT.find_method("presence"))
    np.testing.assert_allclose(found.words.scores, [1, 1, 1, 3])
    np.testing.assert_allclose(found.scores, [6])


def test_the_scores_add_up_to_the_networks_own_change_and_the_gap_shrinks_with_passes():
    module = classifier()
    inputs = module.tokenizer([WORDS, ""], padding=True, return_tensors="pt")
    whole, empty = module.network(**inputs).logits.diff()[:, 0].tolist()
    few, many = explain(module, "presence_1"), explain(module, "presence_30")
    assert few.scale == "log-odds"
    assert [few.scores.sum(), many.scores.sum()] == pytest.approx([whole - empty] * 2, abs=1e-4)
    assert few.measures["completeness_gap"].value > many.measures["completeness_gap"].value
    assert all(weight.grad is None for weight in module.parameters())


def test_a_confident_model_is_against_the_popcorn_and_gutek_doubts_itself():
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    found = attriscope.explain_text(model, POPCORN)
    scores = np.array([segment.score for segment in found.segments])
    assert found.method == "presence"
    assert scores[3] < -1 and (scores[[0, 2, 4, 5]] > 1).all()
    assert any(
        "poorly" in note for note in attriscope.explain_text(model, POPCORN, method="gutek").notes
    )
