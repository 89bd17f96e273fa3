import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.text_cases import cost, explain, linear, numbered_text, present


@pytest.mark.parametrize(
    ("n", "method"), [(n, "adaptive") for n in range(1, 8)] + [(40, "adaptive_50")]
)
def test_signed_weights_are_exact_where_the_budget_reaches_every_sentence(n, method):
    weights = np.random.default_rng(n).normal(size=n)
    found = explain(method, linear(weights), numbered_text(n))
    np.testing.assert_allclose(found.scores, weights, atol=1e-10)


@pytest.mark.parametrize("n", [8, 10, 17, 27])
def test_ten_calls_find_the_one_sentence_that_matters_for_under_60_percent_of_guteks_tokens(n):
    text = numbered_text(n)
    for key in range(n):
        model = linear(0.6 * (np.arange(n) == key))
        found = explain("adaptive", model, text)
        np.testing.assert_allclose(found.scores, 0.6 * (np.arange(n) == key), atol=1e-10)
        assert cost(found)[0] <= 10
        assert cost(found)[1] <= 0.6 * cost(explain("gutek", model, text))[1]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 300), st.integers(3, 30), st.integers(0, 99))
def test_every_sentence_is_covered_within_the_budget(n, budget, seed):
    weights = np.random.default_rng(seed).normal(size=n)
    found = explain(f"adaptive_{budget}", linear(weights), numbered_text(n))
    assert cost(found)[0] <= budget
    assert found.scores.all() and not found.unprobed
    assert found.scores.sum() == pytest.approx(weights.sum())


def test_of_two_sufficient_sentences_the_one_that_would_be_missed_wins():
    def model(text):
        kept = present(text)
        return 0.9 if 3 in kept else 0.95 if kept == [1] else 0.1

    assert explain("adaptive", model, numbered_text(5)).scores.argsort()[-2:].tolist() == [1, 3]
