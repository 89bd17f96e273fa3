import json

import numpy as np
import pytest
from scipy import signal

from attriscope.datamodules.pulse.heart_rate import detrend, heart_rate, snr, welch
from tests.support.videos import pulse

NOISE = np.random.default_rng(0).standard_normal(900)
PUBLISHED = (45, 150), "published"


def test_published_rates(shared):
    lines = (shared / "known-answers/heart-rate/cases.jsonl").read_text().splitlines()
    for case in map(json.loads, lines):
        assert heart_rate(case["signal"], case["fps"], *PUBLISHED) == pytest.approx(
            case["bpm"], abs=1e-3
        )


def test_published_rate_of_the_known_waveform(shared):
    expected = np.load(shared / "known-answers/rhythmformer/expected.npz")
    assert heart_rate(expected["waveform"], 30, *PUBLISHED) == pytest.approx(
        expected["hr_pred"], abs=1e-3
    )


def test_detrending_equals_the_dense_formula():
    values, identity = NOISE[:200] + np.arange(200), np.eye(200)
    second = np.diff(identity, 2, axis=0)
    trend = np.linalg.solve(identity + 100**2 * second.T @ second, values)
    np.testing.assert_allclose(detrend(values, 30), values - trend, atol=1e-7)


@pytest.mark.parametrize("length", [160, 257, 900])
def test_welch_equals_scipys_up_to_scale(length):
    _, ours = welch(NOISE[:length], 30, 256)
    _, theirs = signal.welch(NOISE[:length], 30, nperseg=min(length - 1, 256), nfft=3333)
    np.testing.assert_allclose(ours[1:] / ours[1:].sum(), theirs[1:] / theirs[1:].sum())


@pytest.mark.parametrize("fps", [20, 25, 30, 60])
def test_a_slow_pulse_is_not_read_at_its_harmonic_at_any_frame_rate(fps):
    times = np.arange(30 * fps) / fps
    assert heart_rate(pulse(times, 52) + 0.5 * pulse(times, 104), fps) == pytest.approx(52, abs=2)


def test_a_sharp_real_pulse_is_read_at_its_fundamental(shared):
    lines = (shared / "known-answers/heart-rate/cases.jsonl").read_text().splitlines()
    for case in map(json.loads, lines):
        values = np.array(case["signal"])
        beats = signal.find_peaks(values, prominence=np.ptp(values) / 3, distance=15)[0]
        counted = 60 * case["fps"] / np.median(np.diff(beats))
        assert heart_rate(values, case["fps"]) == pytest.approx(counted, abs=5)


@pytest.mark.parametrize("bpm", [36, 40, 52, 80, 120, 165, 200])
@pytest.mark.parametrize("harmonics", [(), (0.5, 0.2), (1.3,), (1, 1.2, 0.5)])
def test_any_rate_of_the_band_is_read_as_it_is(bpm, harmonics):
    for fps, seconds in [(30, 16 / 3), (30, 30), (60, 10)]:
        times = np.arange(round(seconds * fps)) / fps
        wave = pulse(times, bpm) + 0.1 * np.resize(NOISE, len(times))
        wave += sum(size * pulse(times + 0.1, n * bpm) for n, size in enumerate(harmonics, 2))
        assert heart_rate(wave, fps) == pytest.approx(bpm, abs=1.5)


def test_slow_noise_is_not_taken_for_the_fundamental():
    times, random = np.arange(160) / 30, np.random.default_rng(0)
    drifts = 0.15 * random.standard_normal((50, 160)).cumsum(axis=1)
    rates = [heart_rate(pulse(times, 150) + drift, 30) for drift in drifts]
    assert rates == pytest.approx([150] * 50, abs=2)


def test_two_slow_peaks_do_not_make_a_fast_pulse_a_third_harmonic():
    times = np.arange(160) / 30
    wave = pulse(times, 126) + 0.7 * pulse(times, 44) + 0.55 * pulse(times + 0.3, 80)
    assert heart_rate(wave + 0.8 * NOISE[:160], 30) == pytest.approx(126, abs=3)


@pytest.mark.parametrize("breaths", [45, 60])
def test_a_runners_breathing_is_not_the_fundamental(breaths):
    times = np.arange(600) / 30
    assert heart_rate(pulse(times, 180) + 0.7 * pulse(times, breaths), 30) == pytest.approx(180)


def test_the_band_is_a_setting():
    assert heart_rate(pulse(np.arange(600) / 30, 230), 30, (45, 250)) == pytest.approx(230, abs=1)


@pytest.mark.parametrize("values", [np.zeros(160), np.full(160, 0.1), [np.nan] * 160, [1, 2], []])
def test_no_signal_has_no_rate(values):
    assert np.isnan(heart_rate(values, 30))
    assert np.isnan(snr(values, 30, 72))


def test_snr_is_the_ratio_of_powers():
    times = np.arange(1024) / 30
    rate, other = np.array([44, 50]) * 1800 / 1024  # On the periodogram's grid.
    mixed = pulse(times, rate) + 0.5 * pulse(times, other)
    assert snr(mixed, 30, rate) == pytest.approx(10 * np.log10(4), abs=0.3)
