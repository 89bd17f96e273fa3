"""The notes that methods add to their scores, and where the zoom goes."""

import numpy as np
import pytest
from scipy.special import expit

from attriscope.xai.declarations import Method
from attriscope.xai.text import doubts
from tests.support.text_cases import explain, explainer, linear, numbered_text, present
from tests.xai.text.methods import test_white_box as white_box

WEIGHTS = np.array([0.1, -0.2, 0.4, 0.0, 0.05])
FIVE = numbered_text(5)


@pytest.mark.parametrize("method", ["gutek", "adaptive", "lime_100", "shap_100"])
def test_a_linear_model_gets_no_note_and_a_saturated_one_does(method):
    assert explain(method, linear(WEIGHTS), FIVE).note == ""
    sure = explain(method, lambda text: expit(linear(WEIGHTS, 12)(text)), FIVE)
    assert doubts.SATURATED in sure.note


@pytest.mark.parametrize("method", ["gutek", "adaptive", "lime", "shap"])
def test_a_budget_that_cannot_separate_the_parts_says_so(method):
    found = explain(method, lambda text: 0.9 * (7 in present(text)), numbered_text(90))
    assert "cannot separate" in found.note


def test_a_sign_that_a_single_removal_contradicts_is_a_poor_fit():
    masks = np.array([[1, 1], [0, 1], [1, 0]], dtype=bool)
    outputs = np.array([0.8, 0.9, 0.3])
    assert doubts.poor_fit(masks, outputs, np.array([-0.1, 0.5])) == ""
    assert doubts.poor_fit(masks, outputs, np.array([0.2, 0.5])) == doubts.POOR_FIT


def test_integrated_gradients_record_their_gap_and_note_a_large_one():
    module = white_box.classifier()
    module.network.get_input_embeddings().weight.data *= 30  # All happens near zero embeddings.
    rough, fine = (white_box.explain(module, f"integrated_gradients_{n}") for n in (3, 200))
    assert (rough.note, fine.note) == (doubts.INCOMPLETE, "")
    missed = abs(rough.scores.sum() - fine.scores.sum())
    assert rough.measures["completeness_gap"].value == pytest.approx(missed, rel=0.05)


def zoomed(scores, model, zoom_at=None):
    case = explainer(model, FIVE)
    case.zoomed, case.zoom_at = True, zoom_at
    found = case.explain(Method("given", lambda case: scores, zooms=True))
    return found.words.spans[-1].of(FIVE) if found.words else found.note


def test_the_zoom_passes_over_a_top_segment_that_does_nothing():
    assert zoomed([0.0, 0, 0.8, 1, 0], linear(WEIGHTS)) == "s2."
    assert zoomed([0.0, 0, 0.8, 1, 0], linear(WEIGHTS), zoom_at=3) == "s3."
    assert zoomed([0.0, -0.2, 0, 1e-9, 0], linear([0, -0.2, 0, 0, 0])) == "s1."
    assert zoomed([0.0, 0, 0, 1, 0], lambda text: 0.5) == doubts.NOTHING_TO_ZOOM
