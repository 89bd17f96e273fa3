import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import find_peaks

from attriscope.datamodules.render.signals import Timeline


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.floats(48, 147), st.sampled_from([25.0, 30.0, 60.0]), st.integers(0, 1000))
def test_the_pulse_beats_at_its_rate_and_rises_faster_than_it_falls(bpm, fps, seed):
    pulse = Timeline(int(60 * fps), fps, np.random.default_rng(seed)).pulse(bpm).contact
    beats, _ = find_peaks(pulse, prominence=1.2)
    assert len(beats) == pytest.approx(bpm, abs=2)
    assert np.diff(pulse).max() > -np.diff(pulse).min()


@pytest.mark.parametrize("seconds", [0.05, 0.5])
def test_wandering_has_unit_deviation_at_any_speed(seconds):
    course = Timeline(60_000, 30.0, np.random.default_rng(0)).wander(seconds)
    assert course.std() == pytest.approx(1, abs=0.06)
