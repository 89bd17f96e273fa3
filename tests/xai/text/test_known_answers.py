"""Values from the published GUTEK on `deepset/tinyroberta-squad2`."""

import json

import numpy as np
import pytest

from attriscope.lightning_modules.text.access import black_box
from attriscope.lightning_modules.text.loading import load_text_module
from attriscope.settings.text_explaining import ClassifierSettings
from attriscope.xai.gutek import fit_effects, neighbourhood
from attriscope.xai.text.metrics.quackie import hpd, iou
from attriscope.xai.text.segments import join, split


@pytest.fixture(scope="module")
def cases(shared):
    lines = (shared / "known-answers/quackie/tinyroberta.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def test_the_fit(cases):
    for case in cases:
        masks = np.array(case["masks"], dtype=bool)
        np.testing.assert_allclose(fit_effects(masks, case["p_masked"]), case["scores"], atol=1e-3)


def test_the_neighbourhood_removes_as_many_sentences(cases):
    for case in cases:
        ours = neighbourhood(len(case["sentences"]), 10, 0)
        assert ours.sum(axis=1).tolist() == np.sum(case["masks"], axis=1).tolist()


def test_the_metrics(cases):
    # In one case the published fit breaks a tie of 7 unprobed sentences, the gold one among them,
    # by a score of 5e-20. It counts as a miss there, and as a shared hit here.
    for metric, expected in [(iou, 85.0 + 1 / 7), (hpd, 87.6 + 1 / 7 - 1 / 16)]:
        values = [metric(np.array(case["scores"]), case["gold"]).value for case in cases]
        assert np.mean(values) == pytest.approx(expected, abs=0.05)


def test_probabilities_from_our_spans_and_joins(cases):
    module = load_text_module("deepset/tinyroberta-squad2", ClassifierSettings())
    alike = [
        case
        for case in cases
        if [span.of(case["context"]) for span in split(case["context"], splitter="punkt")]
        == case["sentences"]
    ]
    assert len(alike) >= 90
    for case in sorted(alike, key=lambda case: len(case["context"]))[:4]:
        text = case["context"]
        texts = [text, *(join(text, split(text, splitter="punkt"), mask) for mask in case["masks"])]
        ours = black_box(module, case["question"])(texts)[:, 1]
        np.testing.assert_allclose(ours, [case["p_answerable"], *case["p_masked"]], atol=1e-3)
