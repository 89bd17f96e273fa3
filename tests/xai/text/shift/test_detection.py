import numpy as np
import pytest

from attriscope.xai.text.shift import distances as detection
from attriscope.xai.text.shift.distances import detect

ORIGINALS = np.random.default_rng(0).normal(size=(80, 5))


@pytest.fixture(autouse=True)
def two_depths(monkeypatch):
    monkeypatch.setattr(detection, "DEPTHS", (1, 10))


def test_a_shift_is_detected_at_the_depth_that_it_needs():
    inside, outside = np.random.default_rng(1).uniform(size=(2, 80, 1))
    found = detect(inside, outside + np.resize([-2, 2], (80, 1)), "paired", 0)
    assert (found.accuracy.value, found.accuracy.n, found.depth) == (1, 40, 10)


def test_unchanged_texts_are_at_chance_only_under_the_paired_split():
    assert detect(ORIGINALS, ORIGINALS, "paired", 0).accuracy.value == 0.5
    assert detect(ORIGINALS, ORIGINALS, "random", 0).accuracy.value < 0.4
