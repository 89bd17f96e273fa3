"""Doubt, with the classical estimators as glass boxes."""

import re

import pytest
import torch

from attriscope.xai.video import interference
from attriscope.xai.video.doubt import doubts
from attriscope.xai.video.estimators import Estimator
from tests.support.pulses import SKIN, Mixture, case_of, face, still_face

ON_SKIN = Mixture(SKIN.float())


def doubts_of(network, picture):
    case = case_of(network, picture)
    return doubts(case, picture, case.waveform)


def test_a_clean_pulse_is_not_doubted_even_from_a_grey_camera():
    assert doubts_of(ON_SKIN, face()) == {}
    assert doubts_of(ON_SKIN, face()[:, 1:2].expand(-1, 3, -1, -1)) == {}


def test_a_model_that_reads_through_a_flicker_is_not_doubted():
    picture = interference.flicker(face(), interference.rhythm(face(), 110, 30), 1)
    assert doubts_of(Estimator("pos", 30), picture) == {}


@pytest.mark.parametrize(
    ("true", "read", "cause"),
    [
        (220, 110, "out of band"),
        (185, 92.5, "harmonic"),
        (40, 80, "harmonic"),
        (130, 65, "harmonic"),
        (55, 110, "harmonic"),
        (70, 100, "disagreement"),
    ],
)
def test_a_clean_waveform_at_a_rate_that_the_skin_lacks_is_doubted(true, read, cause):
    case = case_of(ON_SKIN, face(true))
    found = doubts(case, case.picture, interference.rhythm(case.picture, read, 30))
    assert list(found) == [cause]
    assert int(re.search(r"(\d+) bpm", found[cause])[1]) == pytest.approx(true, abs=1)


@pytest.mark.parametrize("picture", [face(percent=0), torch.zeros_like(still_face())])
def test_no_pulse_is_weak(picture):
    assert "weak" in doubts_of(ON_SKIN, picture)
