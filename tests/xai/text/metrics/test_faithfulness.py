from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import pearsonr

from attriscope.xai.score import Score
from attriscope.xai.text.catalogue import TEXT
from tests.support.text_cases import explainer, linear, numbered_text, present, score

WEIGHTS = np.array([0.05, 0.4, -0.1, 0.2, 0.0])


def test_the_true_effects_score_best_and_their_opposites_worst():
    case = explainer(linear(WEIGHTS), numbered_text(5))
    assert score(case, "saco", WEIGHTS).value == pytest.approx(1)
    assert score(case, "saco", -WEIGHTS).value == pytest.approx(-1)
    assert score(case, "deletion", WEIGHTS).curve == pytest.approx(
        [0.85, 0.45, 0.25, 0.2, 0.2, 0.3]
    )
    assert score(case, "deletion", WEIGHTS).value == pytest.approx(0.335)
    assert score(case, "deletion", -WEIGHTS).value == pytest.approx(0.815)


@pytest.mark.parametrize("size", [1, 1e-20])
@pytest.mark.parametrize(("step", "expected"), [(2**-53, 0), (1e-11, 1)])
def test_saco_orders_tiny_impacts_but_not_rounding_errors(size, step, expected):
    case = explainer(lambda text: size * (0.5 + step * sum(present(text))), numbered_text(5))
    assert score(case, "saco", np.arange(5.0)).value == pytest.approx(expected)


def test_there_is_no_score_for_one_segment_or_a_flat_explanation():
    one, seven = explainer(len, numbered_text(1)), explainer(len, numbered_text(7))
    assert score(one, "deletion", np.ones(1)) == Score(None, "the text has only one segment")
    assert score(seven, "saco", np.ones(7)) == Score(None, "the explanation is flat")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 30), st.integers(0, 99))
def test_bounds(n, seed):
    weights, scores = np.random.default_rng(seed).normal(size=(2, n))
    case = explainer(lambda text: np.sin(weights[present(text)].sum()) ** 2, numbered_text(n))
    assert abs(score(case, "saco", scores).value) <= 1 + 1e-12
    assert 0 <= score(case, "deletion", scores).value <= 1


def test_the_forecast_is_pearsons_r_with_the_log_odds_of_the_held_out_halves():
    weights, guess = np.random.default_rng(0).normal(size=(2, 9))
    case = explainer(lambda text: expit(linear(weights, 10)(text)), numbered_text(9))
    halves = case.held_out
    assert len(np.unique(halves, axis=0)) == 20 and 0.35 < halves.mean() < 0.65
    assert np.array_equal(replace(case, purpose="another method").held_out, halves)
    assert score(case, "forecast", weights).value == pytest.approx(1)
    expected = pearsonr(halves @ guess, halves @ weights).statistic
    assert score(case, "forecast", guess).value == pytest.approx(expected)


def test_no_method_is_scored_on_halves_that_it_was_fitted_on():
    case = explainer(linear(WEIGHTS), numbered_text(5))
    exhaustive = case.explain(TEXT.find_method("gutek_32"))
    assert "fitted on" in TEXT.metrics["forecast"](case, exhaustive).note
    assert "too few" in score(explainer(len, numbered_text(3)), "forecast", np.arange(3.0)).note


def test_comprehensiveness_and_sufficiency_take_the_top_shares_rounded_up():
    case = explainer(linear(WEIGHTS), numbered_text(5))
    top = np.mean([0.4, 0.4, 0.4, 0.4, 0.4 + 0.2 + 0.05])
    assert score(case, "comprehensiveness", WEIGHTS).value == pytest.approx(top)
    assert score(case, "sufficiency", WEIGHTS).value == pytest.approx(WEIGHTS.sum() - top)


def test_rationales_are_compared_word_by_word():
    case = explainer(None, "one two three four five", unit="word")
    assert score(case, "token_f1", WEIGHTS) == Score(None, "the text has no rationale")
    case.rationale = [(0, 3), (5, 6)]  # "one", and a part of "two": ranked third and first.
    assert score(case, "token_f1", WEIGHTS).value == 0.5
    assert score(case, "auprc", WEIGHTS).value == pytest.approx((1 + 2 / 3) / 2)
    for metric in ("token_f1", "auprc"):
        assert score(case, metric, np.ones(5)).value == pytest.approx(2 / 5)


def test_a_segments_words_share_its_score():
    case = explainer(None, numbered_text(2))
    case.rationale = [(0, 7)]
    assert score(case, "token_f1", np.array([1.0, -1])).value == 0.5
