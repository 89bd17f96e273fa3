from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.datamodules.pulse.alignment import align
from attriscope.datamodules.pulse.labels import Pulse
from attriscope.datamodules.pulse.resampling import resampling_weights
from attriscope.errors import InputError
from tests.support.videos import pulse

FRAMES = np.arange(600) / 30


def aligned(values, times=None, **options):
    return align(Pulse(Path("label.csv"), values, times, **options), FRAMES, FRAMES)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    fps=st.floats(20, 60),
    rate=st.floats(25, 1000),
    clock_start=st.floats(0, 1.7e9),
    seconds=st.floats(6, 30),
    bpm=st.floats(45, 150),
)
def test_timestamps_keep_the_phase_at_any_rates(fps, rate, clock_start, seconds, bpm):
    frames, times = np.arange(0, seconds, 1 / fps), np.arange(0, seconds, 1 / rate)
    wanted = np.arange(0.1, seconds - 0.1, 1 / 30)
    label = Pulse(Path("label.csv"), pulse(times, bpm), clock_start + times)
    np.testing.assert_allclose(align(label, frames, wanted).values, pulse(wanted, bpm), atol=0.06)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(1e-3, 0.2), min_size=2, max_size=200))
def test_resampling_takes_weighted_means(steps):
    weights = resampling_weights(np.cumsum(steps), np.arange(100) / 30)
    assert weights.min() >= 0
    np.testing.assert_allclose(weights.sum(axis=1), 1)


def test_a_faster_source_is_averaged_not_aliased():
    times = np.arange(2400) / 120
    flicker = np.sin(2 * np.pi * 31 * times)  # Picking every fourth sample would give 60 bpm.
    assert np.abs(resampling_weights(times, FRAMES) @ flicker)[1:].max() < 0.05


@pytest.mark.parametrize("extra", [-2, -1, 1, 2])
def test_a_label_a_frame_or_two_off_is_not_stretched(extra):
    result = aligned(pulse(np.arange(600 + extra) / 30))
    np.testing.assert_allclose(result.values[:598], pulse(FRAMES[:598]), atol=1e-9)
    assert np.isfinite(result.values).all()


def test_without_times_the_duration_gives_the_rate():
    result = aligned(pulse(np.arange(1282) / 64))
    np.testing.assert_allclose(result.values[1:], pulse(FRAMES[1:]), atol=0.02)
    assert "64 Hz was inferred" in result.notes[0]


def test_a_label_that_starts_late_keeps_its_place():
    result = aligned(pulse(FRAMES[75:]), FRAMES[75:])
    assert np.isnan(result.values[:75]).all()
    np.testing.assert_allclose(result.values[76:], pulse(FRAMES[76:]))


@pytest.mark.parametrize(
    ("count", "timed"), [(300, True), (1200, True), (300, False), (550, False)]
)
def test_a_real_mismatch_is_refused(count, timed):
    times = np.arange(count) / 30
    with pytest.raises(InputError, match="match"):
        aligned(pulse(times), times if timed else None)


def test_short_gaps_are_bridged_and_long_ones_are_not():
    values = pulse(FRAMES)
    values[[0, 50, 51]] = values[300:340] = np.nan
    result = aligned(values)
    np.testing.assert_allclose(result.values[1:299], pulse(FRAMES[1:299]), atol=0.1)
    assert np.isnan(result.values[300:340]).all() and np.isfinite(result.values[341:]).all()
    assert result.notes[0] == "3 missing label values were bridged."


def test_a_flat_label_gives_no_values():
    result = aligned(np.full(600, 5.0))
    assert np.isnan(result.values).all() and "flat" in result.notes[0]


@pytest.mark.parametrize("values", [np.round(72 + 3 * np.sin(FRAMES / 2)), FRAMES])
def test_heart_rates_and_times_are_not_taken_for_a_waveform(values):
    with pytest.raises(InputError, match="may hold heart rates"):
        aligned(values)
