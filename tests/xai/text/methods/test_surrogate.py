import numpy as np
import pytest
from scipy.special import expit

from attriscope.xai.text import doubts
from attriscope.xai.text.catalogue import TEXT
from tests.support.text_cases import cost, explain, explainer, linear, numbered_text, present


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 9, 20])
def test_a_saturated_logistic_model_is_recovered(n):
    weights = np.random.default_rng(n).normal(size=n)
    found = explain("auto", lambda text: expit(linear(weights, 12)(text)), numbered_text(n))
    np.testing.assert_allclose(found.scores, weights, atol=1e-3)
    assert (found.scale, found.note) == ("log-odds", "")


@pytest.mark.parametrize("seed", range(8))
def test_one_word_of_two_hundred_is_found_among_weak_ones(seed):
    weights = np.random.default_rng(seed).normal(scale=0.1, size=50)
    weights[planted := 6 * seed] = 3
    case = explainer(lambda text: expit(linear(weights)(text)), numbered_text(50), seed=seed)
    case.by_word = True
    found = case.explain(TEXT.find_method("surrogate"))
    assert found.words.spans[found.words.scores.argmax()].of(case.text) == f"s{planted}."
    assert found.scores.argmax() == planted


@pytest.mark.parametrize(
    ("name", "n", "calls"),
    [
        ("surrogate", 3, 8),
        ("surrogate", 12, 32),
        ("surrogate", 100, 80),
        ("surrogate", 400, 128),
        ("surrogate_32", 100, 32),
        ("surrogate_600", 12, 600),
    ],
)
def test_the_budget_follows_the_segments_unless_it_is_named(name, n, calls):
    found = explain(name, lambda text: 0.9 if "s1." in text else 0.1, numbered_text(n))
    assert cost(found)[0] == calls
    assert found.scores.argmax() == 1 and not found.note


@pytest.mark.parametrize("n", [4, 5, 6, 12])
def test_it_never_sees_a_held_out_half(n):
    seen = []
    case = explainer(lambda text: seen.append(text) or 0.5, numbered_text(n))
    assert not case.explain(TEXT.find_method("surrogate_100")).scores.any()
    assert len(case.held_out) and not set(seen) & set(case.joined(case.held_out))


def test_it_says_when_effects_do_not_add_up_or_calls_are_too_few():
    def one_or_other(text):
        return 0.9 if len({0, 1} & set(present(text))) == 1 else 0.1

    assert explain("surrogate", one_or_other, numbered_text(8)).note == doubts.POOR_FIT
    dense = linear(np.random.default_rng(0).normal(size=60))
    assert "cannot separate" in explain("surrogate_8", dense, numbered_text(60), scale="score").note
