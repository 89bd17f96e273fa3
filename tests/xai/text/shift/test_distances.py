import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from attriscope.xai.text.shift.distances import wasserstein, wasserstein_between_halves


def test_wasserstein_is_the_cheapest_matching():
    first, second = np.random.default_rng(0).normal(size=(2, 200, 6))
    cost = np.linalg.norm(first[:, None] - second, axis=-1)
    assert wasserstein(first, second) == pytest.approx(cost[linear_sum_assignment(cost)].mean())
    assert wasserstein(first, first + np.array([3, 4, 0, 0, 0, 0])) == pytest.approx(5)


def test_between_halves_only_a_real_shift_exceeds_the_floor():
    originals, same_law = np.random.default_rng(0).normal(size=(2, 400, 3))
    floor = wasserstein_between_halves(originals, originals, 0)
    assert wasserstein_between_halves(same_law, originals, 0) == pytest.approx(floor, rel=0.2)
    assert wasserstein_between_halves(originals + 1, originals, 0) > 2 * floor > 0
