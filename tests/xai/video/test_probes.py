"""Probes and doubt, with the classical estimators as glass boxes."""

import re
from math import inf

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.xai.video import degradations, interference
from attriscope.xai.video.doubt import doubts
from attriscope.xai.video.estimators import Estimator
from attriscope.xai.video.probes import PROBES, ProbedClip, rival_rate
from tests.support.pulses import SKIN, Mixture, case_of, face, still_face

BY_NAME = {probe.name: probe for probe in PROBES}
ON_SKIN = Mixture(SKIN.float())


def trial(network, name, percent=0.3):
    case = case_of(network, face(percent=percent))
    return ProbedClip(case, BY_NAME[name]).search(lambda one: case.read([one])[0], case.waveform)


def doubts_of(network, picture):
    case = case_of(network, picture)
    return doubts(case, picture, case.waveform)


@pytest.mark.parametrize("percent", [0.3, 1.4])
def test_the_green_channel_follows_a_flicker_once_that_is_as_strong_as_the_pulse(percent):
    found = trial(ON_SKIN, "flicker", percent)
    assert found.threshold == pytest.approx(percent, rel=0.3)  # The band-pass tilts the two.
    assert found.followed is not None and len(found.rates) == 3


def test_pos_reads_through_white_light_but_not_green_and_nothing_unseen_fools_a_model():
    assert trial(Estimator("pos", 30), "flicker").threshold > 5
    assert trial(Estimator("pos", 30), "coloured_light").threshold < 0.3
    assert trial(ON_SKIN, "lamp").threshold == inf
    assert trial(Estimator("green", 30), "lamp").threshold < 10


@settings(derandomize=True, deadline=None)
@given(st.floats(45, 150), st.integers(0, 2**32 - 1))
def test_a_rival_is_in_the_band_and_clear_of_the_rate_and_its_harmonics(own, seed):
    rival = rival_rate(own, (45, 150), seed)
    assert 50 < rival < 145 and abs(rival - own) > 18
    assert min(abs(rival - 2 * own), abs(2 * rival - own)) > 9


def test_degradations_do_what_they_say():
    case = case_of(ON_SKIN, face())
    hueless = degradations.colourless(case, 100)
    assert (hueless[:, 0] / hueless[:, 1]).std(0).max() < 1e-5
    torch.testing.assert_close(hueless.sum(1), case.picture.sum(1))
    assert degradations.dark(case, 2).mean().item() == pytest.approx(
        case.picture.mean().item() / 4, rel=0.01
    )
    held = (degradations.dropped(case, 40).diff(dim=0) == 0).flatten(1).all(1)
    assert held.numpy().mean() == pytest.approx(0.4, abs=0.1)
    odd = case_of(ON_SKIN, face()[:32, :, :31, :25])
    fine, coarse = (degradations.compressed(odd, crf) - odd.picture for crf in (4, 30))
    assert fine.abs().mean() < coarse.abs().mean() < 8


def test_a_clean_pulse_is_not_doubted_even_from_a_grey_camera():
    assert doubts_of(ON_SKIN, face()) == {}
    assert doubts_of(ON_SKIN, face()[:, 1:2].expand(-1, 3, -1, -1)) == {}


@pytest.mark.parametrize("probe", [one for one in PROBES if one.cause], ids=lambda one: one.name)
def test_a_captured_reading_is_doubted_for_the_right_cause(probe):
    upper = Mixture((torch.arange(32) < 12).float()[:, None])  # So that a nod shows.
    case = case_of(upper, face())
    probed = ProbedClip(case, probe)
    found = probed.search(lambda one: case.read([one])[0], case.waveform)
    picture = probed.at(found.followed, found.rival)
    assert next(iter(doubts(case, picture, found.waveforms[found.followed]))) == probe.cause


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
