import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.xai.statistics import group_interval, paired_margin, spearman, wilcoxon

samples = st.lists(st.tuples(st.floats(-1e3, 1e3), st.integers(0, 7)), min_size=1, max_size=30)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(samples, st.sampled_from(["mean", "median"]))
def test_the_average_is_numpys_and_the_interval_stays_within_the_data(pairs, average):
    values, groups = zip(*pairs, strict=True)
    found = group_interval(values, groups, average)
    assert found.value == pytest.approx(getattr(np, average)(values), abs=1e-9)
    assert (found.n, found.groups) == (len(values), len(set(groups)))
    assert (found.low is None) == (len(set(groups)) < 5)
    if found.low is not None:
        assert min(values) - 1e-9 <= found.low <= found.high <= max(values) + 1e-9


def test_too_few_groups_give_a_reason_however_many_samples():
    found = group_interval(np.arange(33.0), np.arange(33) % 3)
    assert (found.value, found.low, found.high) == (16, None, None)
    assert "too few groups" in found.note


def test_missing_values_are_left_out():
    assert group_interval([1, None, np.nan, 3], list("abcd"))[:4] == (2, None, None, 2)
    assert group_interval([np.nan], ["a"]).value is None


def test_many_groups_give_the_normal_interval():
    values = np.random.default_rng(0).normal(size=400)
    found = group_interval(values, np.arange(400))
    assert found.high - found.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.08)


@pytest.mark.parametrize("average", ["mean", "median"])
def test_copies_within_a_group_do_not_narrow_the_interval(average):
    values = np.random.default_rng(0).normal(size=12)
    once = group_interval(values, np.arange(12), average)
    copied = group_interval(values.repeat(10), np.arange(12).repeat(10), average)
    assert copied[:3] == pytest.approx(once[:3])


def test_the_interval_covers_the_truth_with_six_correlated_subjects():
    generator, groups = np.random.default_rng(1), np.arange(6).repeat(5)
    draws = [generator.normal(size=6)[groups] + 0.3 * generator.normal(size=30) for _ in range(300)]
    intervals = [group_interval(values, groups) for values in draws]
    assert 0.90 <= np.mean([one.low <= 0 <= one.high for one in intervals]) <= 0.98


def test_pairing_finds_a_small_margin_under_a_large_shared_spread():
    shared = np.random.default_rng(0).normal(scale=10, size=20)
    found = paired_margin([*(shared + 0.1), 99], [*shared, None], np.arange(21))
    assert found[:4] == pytest.approx((0.1, 0.1, 0.1, 20))


@pytest.mark.parametrize("gains", [[1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 1, 1]])
def test_six_gains_in_six_pairs_are_two_sign_patterns_in_64(gains):
    assert wilcoxon([*gains, 7, np.nan], [0] * 6 + [7, 1]) == pytest.approx(2 / 64)


def test_equal_pairs_have_no_test():
    assert wilcoxon([1, 2, 3], [1, 2, 3]) is None


def test_spearman_by_the_sum_of_squared_rank_differences():
    found = spearman([1, 2, 3, 4, 5, np.nan], [10, 300, 20, 5000, 400, 1])
    assert (found.rho, found.n) == (pytest.approx(1 - 6 * 4 / (5 * 24)), 5)
    assert spearman([1, 2, 3], [4, 4, 4]).rho is None
