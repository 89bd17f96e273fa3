import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.xai.gutek import fit_effects, neighbourhood, probed


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 12), st.integers(1, 90), st.integers(0, 99))
def test_the_neighbourhood_is_the_most_local_one(n, budget, seed):
    masks = neighbourhood(n, budget, seed)
    every_size = sorted(number.bit_count() for number in range(2**n))
    assert (~masks).sum(axis=1).tolist() == every_size[:budget]
    assert len(np.unique(masks, axis=0)) == len(masks)


def test_the_seed_decides_who_is_probed():
    chosen = [tuple(probed(neighbourhood(30, 10, seed))) for seed in (0, 0, 1)]
    assert chosen[0] == chosen[1] != chosen[2]
    assert sum(chosen[0]) == 9


@pytest.mark.parametrize(("n", "budget"), [(1, 10), (3, 10), (9, 10), (14, 10), (40, 100)])
def test_a_linear_function_is_recovered_and_unprobed_parts_are_exactly_zero(n, budget):
    weights = np.random.default_rng(n).normal(size=n)
    masks = neighbourhood(n, budget, 0)
    effects = fit_effects(masks, masks @ weights + 0.7)
    tried = ~masks.all(axis=0)
    np.testing.assert_allclose(effects[tried], weights[tried], atol=1e-12)
    assert not effects[~tried].any()
