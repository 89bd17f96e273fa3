from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.datamodules.pulse.alignment import align, true_frame_times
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


RATES = 72 + 3 * np.sin(FRAMES / 2)
NOISE = np.random.default_rng(0).normal(0, 0.3, 600)


@pytest.mark.parametrize("name", ["hr", "pulse", None])
@pytest.mark.parametrize(
    ("values", "times"),
    [
        (RATES.round(), None),
        (RATES + NOISE, FRAMES),
        (RATES[::30], None),
        (RATES[::60], FRAMES[::60]),
        (np.where(np.arange(600) % 100 == 50, 0, RATES), None),
        (np.where(np.arange(600) % 100 == 50, 511, RATES), None),
    ],
    ids=["whole", "noisy", "one a second", "seldom", "dropouts", "error codes"],
)
def test_heart_rates_give_rates_and_no_waveform(values, times, name):
    result = aligned(values, times, words=frozenset([name] if name else []))
    np.testing.assert_allclose(result.rates[:540], RATES[:540], atol=1.2)
    assert np.isnan(result.values).all() and "holds heart rates" in result.notes[-1]


@pytest.mark.parametrize(
    ("values", "words"),
    [(120 + pulse(FRAMES) / 2 + NOISE, []), (120 + 60 * pulse(FRAMES), ["hr"])],
)
def test_a_waveform_in_the_range_of_rates_stays_a_waveform(values, words):
    assert aligned(values, words=frozenset(words)).rates is None


@pytest.mark.parametrize(
    ("values", "words"), [(FRAMES, []), (RATES + 24, []), (RATES, ["ppg"]), (RATES, ["spo"])]
)
def test_what_is_slow_and_no_rate_is_refused(values, words):
    with pytest.raises(InputError, match="may hold heart rates"):
        aligned(values, words=frozenset(words))


@pytest.mark.parametrize("seconds", [1 / 60, 1 / 86_400, 1e3])
def test_the_video_tells_what_unnamed_times_count(seconds):
    times = np.arange(1280) / 64
    result = aligned(pulse(times), times * seconds, guessed_unit=1.0)
    np.testing.assert_allclose(result.values[1:], pulse(FRAMES[1:]), atol=0.02)
    assert "fits the video's duration" in result.notes[0]


@pytest.mark.parametrize(
    "times",
    [np.delete(np.arange(620) / 30, np.arange(10, 610, 30)), np.arange(600) / 20, FRAMES[1:] * 1.1],
    ids=["dropped frames", "wrong header", "one short"],
)
def test_a_time_for_each_frame_corrects_the_video(times):
    label = Pulse(Path("label.csv"), pulse(times), 1e9 + times)
    found, notes = true_frame_times(label, FRAMES)
    np.testing.assert_allclose(found[: len(times)], times - times[0], atol=1e-6)
    np.testing.assert_allclose(
        align(label, found, found).values[:599], pulse(times)[:599], atol=0.01
    )
    assert "The label's times were used" in notes[0]


@pytest.mark.parametrize(
    ("times", "frames"),
    [
        (np.arange(602) / 30.1, FRAMES),
        (np.arange(1280) / 64, FRAMES),
        (FRAMES, np.delete(np.arange(620) / 30, np.arange(10, 610, 30))),
    ],
    ids=["a sensor near the frame rate", "a faster sensor", "a video with true times"],
)
def test_other_labels_leave_the_video_its_times(times, frames):
    found, notes = true_frame_times(Pulse(Path("label.csv"), pulse(times), times), frames)
    assert found is frames and not notes
