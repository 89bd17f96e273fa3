"""The video tests, on models whose workings are known."""

import json
from dataclasses import asdict

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.callbacks.video_audit import video_runner
from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.errors import InputError
from attriscope.lightning_modules.video.own_clips import own_clip
from attriscope.settings.video_data import VideoSettings
from attriscope.xai.audit.judging import judge
from attriscope.xai.audit.test import Test
from attriscope.xai.audit.video import degradations
from attriscope.xai.audit.video.catalogue import PROBES, our_tests, own_test, probe_test
from attriscope.xai.audit.video.changes import change, distractor_rate
from attriscope.xai.audit.video.running import run_tests
from attriscope.xai.video.estimators import Estimator
from attriscope.xai.video.interference import rhythm
from attriscope.xai.video.models import PulseNetwork
from benchmarks.false_video_findings import false_audits
from tests.support.pulses import REGIONS, SKIN, Mixture, face

ON_SKIN = Mixture(SKIN.float())


def audited(network, tests, picture=None, label=None, functions=None):
    model, picture = PulseNetwork(network), face() if picture is None else picture
    clip = own_clip(picture, model, True)
    if label:
        clip = clip._replace(label=rhythm(picture, label, 30))
    runner = video_runner(model, [clip], VideoSettings(), functions)
    run_tests(runner, tests)
    return {one.test.key: one for one in judge(runner.audit)}


def measured(network, name, percent=0.3):
    (trial,) = audited(network, [probe_test(name)], face(percent=percent))[name].trials
    return trial.measures


@pytest.mark.parametrize("percent", [0.3, 1.4])
def test_the_green_channel_follows_a_flicker_once_that_is_as_strong_as_the_pulse(percent):
    found = measured(ON_SKIN, "flicker", percent)
    assert found["threshold"] == pytest.approx(percent, rel=0.3)
    assert (found["references"]["pos"] or 10) > 5


def test_a_test_fails_only_where_the_reference_does_better():
    found = audited(ON_SKIN, map(probe_test, ["flicker", "coloured_light", "lamp"]))
    assert (found["flicker"].status, found["flicker"].control) == ("failed", 0)
    assert (found["coloured_light"].status, found["coloured_light"].shared) == ("passed", True)
    assert (found["lamp"].status, found["lamp"].rate.value) == ("passed", 0)
    assert measured(Estimator("green", 30), "lamp")["threshold"] < 10


@pytest.mark.parametrize(("label", "trials"), [(72, 1), (100, 0)])
def test_a_clip_that_the_model_misread_is_no_trial(label, trials):
    assert audited(ON_SKIN, [probe_test("flicker")], label=label)["flicker"].rate.n == trials


@pytest.mark.parametrize("name", [name for name, one in PROBES.items() if one.cause])
def test_a_reading_that_locks_on_is_doubted_for_the_right_cause(name):
    upper = Mixture((torch.arange(32) < 12).float()[:, None])  # So that a nod shows.
    assert measured(upper, name)["doubt"][0] == PROBES[name].cause


def test_freezing_tells_a_needed_region_from_one_that_is_not_seen():
    tests = our_tests(["region:left_cheek", "region:nose"], REGIONS, True)
    found = audited(Mixture(REGIONS["left_cheek"].float()), tests)
    for name, needed in (("left_cheek", 1), ("nose", 0)):
        (trial,) = found[f"region:{name}"].trials
        values = trial.measures
        assert values["only_keeps_rate"] == 1 - values["without_keeps_rate"] == needed
        assert values["only"] == pytest.approx(needed, abs=0.01)


@pytest.mark.parametrize("clips", [1, 6])
def test_a_model_that_hashes_the_clip_is_seldom_blamed_for_a_test(clips):
    assert false_audits(20, clips, is_labelled=True) <= 1


@pytest.mark.parametrize("name", PROBES)
def test_a_saved_test_changes_a_clip_with_no_model(name):
    saved = Test(**json.loads(json.dumps(asdict(probe_test(name)))))
    clip = face()[:24]
    first, again = (change(saved, clip, 30, seed=1).clip for _ in "12")
    assert torch.equal(first, again) and first.shape == clip.shape and not torch.equal(first, clip)


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda clip: clip[1:], "it gave"), (lambda clip: clip / 0, "NaN"), (lambda: 0, "TypeError")],
)
def test_a_faulty_function_is_named_and_not_blamed_on_the_model(function, cause):
    with pytest.raises(InputError, match=f"mine.*{cause}"):
        audited(ON_SKIN, [own_test("mine")], functions={"mine": function})


@settings(derandomize=True, deadline=None)
@given(st.floats(40, 180), st.integers(0, 2**32 - 1))
def test_a_distractor_is_clear_of_the_rate_and_its_harmonics(own, seed):
    other = distractor_rate(own, (36, 200), seed)
    assert 55 <= other <= 140 and abs(other - own) > 18
    assert min(abs(other - 2 * own), abs(other - 3 * own), abs(2 * other - own)) > 9


def test_degradations_do_what_they_say():
    clip = face()
    hueless = degradations.colourless(clip, 100)
    assert (hueless[:, 0] / hueless[:, 1]).std(0).max() < 1e-5
    torch.testing.assert_close(hueless.sum(1), clip.sum(1))
    assert float(degradations.dark(clip, 2, 0).mean() / clip.mean()) == pytest.approx(
        0.25, rel=0.01
    )
    held = (degradations.dropped(clip, 40, 0).diff(dim=0) == 0).flatten(1).all(1)
    assert held.numpy().mean() == pytest.approx(0.4, abs=0.1)
    odd = clip[:16, :, :31, :25]
    fine, coarse = (degradations.compressed(odd, crf, 30) - odd for crf in (4, 30))
    assert fine.abs().mean() < coarse.abs().mean() < 8


class Blind(torch.nn.Module):
    """Green on the skin, and a steady 110 bpm wherever `is_blind`."""

    def __init__(self, is_blind):
        super().__init__()
        self.is_blind = is_blind

    def forward(self, video):
        waveform = ON_SKIN(video)
        return rhythm(video[0], 110, 30)[None] if self.is_blind(video[0], waveform[0]) else waveform


@pytest.mark.parametrize(
    ("is_blind", "failed"),
    [
        (lambda clip, wave: False, set()),
        (
            lambda clip, wave: heart_rate(wave, 30) < 55,
            {"known_pulse/42 bpm", "known_pulse/50 bpm"},
        ),
        (lambda clip, wave: clip[:, 0, SKIN].mean() < 120, {"known_pulse:dark_skin"}),
        (lambda clip, wave: wave.std() / wave.mean() < 0.001, {"known_pulse:weak"}),
    ],
)
def test_a_known_pulse_finds_the_blind_spot_that_was_built_in_with_no_label(is_blind, failed):
    found = audited(Blind(is_blind), our_tests(["known_pulse"], REGIONS, True))
    assert {key for key, one in found.items() if one.status != "passed"} == failed


def test_a_known_pulse_replaces_the_clips_own_and_is_its_new_label():
    (test,) = [one for one in our_tests(["known_pulse"], [], True) if one.variant == "125 bpm"]
    changed = change(test, face(72, percent=2), 30, seed=0)
    green = changed.clip[:, 1, 12:20, 12:20].mean((1, 2))
    assert changed.bpm == 125 and torch.corrcoef(torch.stack([-green, changed.pulse]))[0, 1] > 0.95
    assert float(green.std() / green.mean()) == pytest.approx(0.003 / 2**0.5, rel=0.1)
