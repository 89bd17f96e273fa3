import numpy as np

from attriscope.xai.text.shift import distances
from benchmarks.shift_curve import cross_validated


def test_the_curve_tests_every_text_and_never_one_that_it_learned_from(monkeypatch):
    monkeypatch.setattr(distances, "DEPTHS", (10,))
    originals, unrelated = np.random.default_rng(0).normal(size=(2, 80, 3))
    shifted = cross_validated(originals, originals + 20, 10)
    assert (shifted.value, shifted.n) == (1, 80)
    assert cross_validated(originals, unrelated, 60).value < 0.65
