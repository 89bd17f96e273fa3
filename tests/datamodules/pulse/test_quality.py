import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from attriscope.datamodules.pulse.quality import read_pulse
from tests.support.videos import pulse

TIMES = np.arange(480) / 30


def test_only_the_published_second_harmonics_are_flagged(shared):
    lines = (shared / "known-answers/heart-rate/cases.jsonl").read_text().splitlines()
    for case in map(json.loads, lines):
        reading = read_pulse(case["signal"], case["fps"], (45, 150), "published")
        assert ("second harmonic" in reading.note) == (case["bpm"] > 100)
        assert reading.confident == (case["bpm"] < 100)


@pytest.mark.parametrize("bpm", [40, 60, 90, 120, 165, 195])
def test_an_ordinary_pulse_is_confident(bpm):
    noise = 0.5 * np.random.default_rng(bpm).standard_normal(len(TIMES))
    reading = read_pulse(pulse(TIMES, bpm) + 0.5 * pulse(TIMES, 2 * bpm) + noise, 30)
    assert reading.confident and reading.quality > 0.6
    assert reading.bpm == pytest.approx(bpm, abs=1)


@pytest.mark.parametrize("length", [160, 320, 1920])
def test_noise_is_not_confident(length):
    noise = np.random.default_rng(length).standard_normal((30, length))
    assert not any(read_pulse(one, 30).confident for one in noise)


def test_a_flat_signal_has_no_rate():
    assert read_pulse(np.ones(160), 30)[:3] == (None, 0, False)


@pytest.mark.parametrize("bpm", [40, 180])
def test_a_pulse_outside_the_band_is_named(bpm):
    reading = read_pulse(pulse(TIMES, bpm), 30, (45, 150))
    assert not reading.confident
    assert f"{bpm} bpm, is outside the band" in reading.note


def test_a_slow_pulse_read_at_its_harmonic_is_named():
    reading = read_pulse(pulse(TIMES, 40) + 0.6 * pulse(TIMES, 80), 30, (45, 150))
    assert reading.note == "80 bpm may be the second harmonic of 40 bpm."


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(np.float32, st.integers(0, 400), elements=st.floats(-1e6, 1e6, width=32)))
def test_quality_is_bounded(values):
    assert 0 <= read_pulse(values, 30).quality <= 1
