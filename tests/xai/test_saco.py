from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.xai.faithfulness import salience_agreement as saco
from attriscope.xai.score import Score


def test_perfect_reversed_constant_and_flat():
    assert saco([3, 2, 1], [9, 5, 4]).value == 1
    assert saco([3, 2, 1], [4, 5, 9]).value == -1
    assert saco([3, 2, 1], [7, 7, 7]).value == 0
    assert saco([2, 2, 2], [1, 2, 3]) == Score(None, "the explanation is flat")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), min_size=2, max_size=8))
def test_equals_equation_4_pair_by_pair(groups):
    pairs = list(combinations(sorted(groups, reverse=True), 2))
    total = sum(a[0] - b[0] for a, b in pairs)
    signed = sum((a[0] - b[0]) * ((a[1] > b[1]) - (a[1] < b[1])) for a, b in pairs)
    value = saco(*zip(*groups, strict=True)).value
    assert value == (pytest.approx(signed / total) if total else None)
    assert value is None or -1 <= value <= 1
