import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.xai.text.metrics.quackie import hpd, hpd_rank, iou, snr, snr_scores
from attriscope.xai.text.segments import segments_at, split


@pytest.mark.parametrize(
    ("scores", "gold", "expected"),
    [
        ([0.1, 0.9, 0.2, 0.3], [1], (100, 100, None, 100)),
        ([0.1, 0.9, 0.2, 0.3], [3], (0, 25, 50, 50)),
        ([0.1, 0.9, 0.2, 0.3], [0, 1], (100, 100, None, 100)),
        ([0.9, 0.9 + 1e-15, 0.2, 0.3], [0], (50, 50, 200, 50)),
        ([0, 0, 0, 0], [2], (25, 25, None, 25)),
        ([-1e-9, -2e-9], [1], (0, 50, None, 50)),
        ([0.4], [0], (100, 100, None, 100)),
    ],
)
def test_worked_cases(scores, gold, expected):
    values = [metric(np.array(scores), gold).value for metric in (iou, hpd, snr, hpd_rank)]
    assert values == pytest.approx(expected)


def test_snr_of_scores():
    assert snr_scores(np.array([1.0, 3.0, 6.0]), [2]).value == pytest.approx(1600)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-5, 5), min_size=1, max_size=12), st.data())
def test_bounds(scores, data):
    gold = data.draw(st.lists(st.integers(0, len(scores) - 1), min_size=1, max_size=3))
    values = [metric(np.array(scores), gold).value for metric in (iou, hpd, hpd_rank)]
    assert 0 <= values[0] <= values[1] <= values[2] <= 100
    assert values[1] >= 100 / len(scores)
    assert (snr_scores(np.array(scores), gold).value or 0) >= 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("squad-dev-v2.0", (24.9, 40.3, 37.6)),
        ("squadshifts-new-wiki", (27.0, 42.7, 40.5)),
        ("squadshifts-reddit", (16.5, 27.5, 19.4)),
    ],
)
def test_a_random_rankings_expectation_is_the_papers(shared, name, expected):
    shapes = Counter()
    for article in json.loads((shared / "data/qa" / f"{name}.json").read_bytes())["data"]:
        for paragraph in article["paragraphs"]:
            spans = split(paragraph["context"])
            for question in paragraph["qas"]:
                if gold := segments_at(spans, [one["answer_start"] for one in question["answers"]]):
                    shapes[len(spans), len(gold)] += 1
    for metric, value in zip((iou, hpd, snr), expected, strict=True):
        outcomes = [  # Each sentence is on top with equal chance.
            (metric(top, range(golds)).value, count / n)
            for (n, golds), count in shapes.items()
            for top in np.eye(n)
        ]
        values, weights = zip(*(one for one in outcomes if one[0] is not None), strict=True)
        assert np.average(values, weights=weights) == pytest.approx(value, abs=1)
