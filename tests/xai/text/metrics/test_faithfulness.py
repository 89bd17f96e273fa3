import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.xai.score import Score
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
