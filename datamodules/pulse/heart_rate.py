"""A pulse's heart rate, from the peaks of Welch's spectrum.

`published` is the papers' estimator: detrend, band-pass, and take the highest peak. Its filter
favours the middle of the band, and it reads a sharp pulse at a harmonic. `fundamental` has no
band-pass, and steps down from a harmonic to the rate at which the signal repeats.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solveh_banded
from scipy.signal import butter, filtfilt, find_peaks, get_window

from attriscope.settings.video_data import BAND, RateEstimator

SEGMENT = 256  # Welch's, in samples: at any frame rate as published, and otherwise at 30 fps.
STEP = 0.25  # bpm, between the rates of a spectrum.
SHORTEST = 10  # Samples; the band-pass pads by 9.
PEAK_HALF_WIDTH = 6.0  # bpm
HARMONIC_WITHIN = 0.08  # Of the fundamental's rate.
LEAST_HARMONICS = (0.2, 0.2, 0.15, 0.07, 0.03)  # A sharp pulse's, as shares of the highest's power.


def heart_rate(
    signal: ArrayLike,
    fps: float,
    band: Sequence[float] = BAND,
    estimator: RateEstimator = "fundamental",
) -> float:
    """The rate in bpm, or NaN for a signal that is flat, too short or not finite."""
    values = np.asarray(signal, dtype=np.float64)
    if not has_signal(values):
        return float("nan")
    bpm, power, inside = _spectrum(values, fps, band, estimator)
    highest = int(np.argmax(power * inside))
    if estimator == "published":
        return float(bpm[highest])
    return _fundamental(bpm, power / power[highest], bpm[highest], band[0], len(values) / fps)


def spectrum(
    signal: ArrayLike,
    fps: float,
    band: Sequence[float] = BAND,
    estimator: RateEstimator = "fundamental",
) -> tuple[np.ndarray, np.ndarray]:
    """Rates inside the band, and the power at each: zeros where there is no signal."""
    values = np.asarray(signal, dtype=np.float64)
    values = values if has_signal(values) else np.zeros(SHORTEST)
    bpm, power, inside = _spectrum(values, fps, band, estimator)
    return bpm[inside], power[inside]


def snr(signal: ArrayLike, fps: float, true_bpm: float, band: Sequence[float] = BAND) -> float:
    """Power near the true rate and its double over the rest of the band, in dB."""
    values = np.asarray(signal, dtype=np.float64)
    if not has_signal(values):
        return float("nan")
    bpm, power = periodogram(band_pass(detrend(values, fps), fps, band), fps)
    near = near_rate(bpm, true_bpm) | near_rate(bpm, 2 * true_bpm)
    pulse, rest = power[near].sum(), power[~near & (bpm >= band[0]) & (bpm <= band[1])].sum()
    return float(10 * np.log10(pulse / rest)) if pulse > 0 and rest > 0 else float("nan")


def near_rate(bpm: np.ndarray, rate: float, half_width: float = PEAK_HALF_WIDTH) -> np.ndarray:
    return np.abs(bpm - rate) <= half_width


def has_signal(signal: np.ndarray) -> bool:
    """Long enough, finite, and varying by more than float32's rounding."""
    if len(signal) < SHORTEST or not np.isfinite(signal).all():
        return False
    return bool(np.ptp(signal) > 1e-6 * np.abs(signal).max())


def detrend(signal: np.ndarray, fps: float) -> np.ndarray:
    """Smoothness priors (Tarvainen et al. 2002): take away (I + λ² D₂ᵀD₂)⁻¹ signal."""
    smoothing = 100 * (fps / 30) ** 2  # λ: scaled so that the cut-off in Hz is the same.
    rows = np.full(len(signal) - 2, smoothing**2)
    diagonals = np.zeros((3, len(signal)))
    diagonals[0] = 1 + np.convolve(rows, [1, 4, 1])
    diagonals[1, :-1] = np.convolve(rows, [-2, -2])
    diagonals[2, :-2] = rows
    centred = signal - signal.mean()
    return centred - solveh_banded(diagonals, centred, lower=True)


def band_pass(signal: np.ndarray, fps: float, band: Sequence[float]) -> np.ndarray:
    """A first-order Butterworth filter, forwards and backwards."""
    return filtfilt(*_butterworth(fps, *band), signal)


def periodogram(signal: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
    """Power by bpm, of the signal padded to a power of two."""
    points = 1 << (len(signal) - 1).bit_length()
    return 60 * np.fft.rfftfreq(points, 1 / fps), np.abs(np.fft.rfft(signal, points)) ** 2


def welch(signal: np.ndarray, fps: float, segment: int) -> tuple[np.ndarray, np.ndarray]:
    """Welch's power by bpm, on the published grid. SciPy's own costs more to set up than to run."""
    length = min(len(signal) - 1, segment)
    starts = np.arange(0, len(signal) - length + 1, length - length // 2)
    return _mean_power(signal, fps, starts, length, max(int(1e5 / fps), length))


def _spectrum(
    signal: np.ndarray, fps: float, band: Sequence[float], estimator: RateEstimator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All rates, their power, and which of them are inside the band."""
    signal = detrend(signal, fps)
    if estimator == "published":
        bpm, power = welch(band_pass(signal, fps, band), fps, SEGMENT)
        return bpm, power, (bpm > band[0]) & (bpm < band[1])
    length = min(len(signal), round(SEGMENT * fps / 30))
    spare = len(signal) - length  # The segments are spread so that the last one reaches the end.
    starts = np.linspace(0, spare, 1 + ceil(2 * spare / length)).astype(int)
    bpm, power = _mean_power(signal, fps, starts, length, round(60 * fps / STEP))
    bpm = bpm.round(6)
    return bpm, power, (bpm >= band[0]) & (bpm <= band[1])


def _mean_power(
    signal: np.ndarray, fps: float, starts: np.ndarray, length: int, points: int
) -> tuple[np.ndarray, np.ndarray]:
    pieces = signal[starts[:, None] + np.arange(length)]
    pieces = (pieces - pieces.mean(axis=1, keepdims=True)) * get_window("hann", length)
    power = np.abs(np.fft.rfft(pieces, points)) ** 2
    return 60 * np.fft.rfftfreq(points, 1 / fps), power.mean(axis=0)


def _fundamental(
    bpm: np.ndarray, power: np.ndarray, highest: float, slowest: float, seconds: float
) -> float:
    """The peak that the highest is a harmonic of, or the highest. Its power is 1.

    Slow noise or breathing often has a peak at a fraction of the rate, so that is not enough. The
    signal must repeat far better at the longer period, with an unbroken row of harmonics that goes
    on past the highest; or else almost exactly, at half the rate.
    """
    segment = min(seconds, SEGMENT / 30)
    peaks = find_peaks(power, height=min(LEAST_HARMONICS))[0]

    def peaks_near(rate: float, multiple: int) -> np.ndarray:
        reach = HARMONIC_WITHIN * rate * multiple**0.5
        return peaks[near_rate(bpm[peaks], multiple * rate, reach)]

    rate = highest
    for order in (2, 3, 4):
        guess = highest / order
        row = [peaks_near(guess, multiple) for multiple in range(1, order + 2)]
        if not len(row[0]) or 60 / guess > segment / 2:
            continue
        peak = bpm[row[0][power[row[0]].argmax()]]
        before, after = (_autocorrelation(bpm, power, one, segment) for one in (rate, guess))
        heights = [power[one].max(initial=0) for one in row]
        has_row = np.all(np.greater(heights, LEAST_HARMONICS[: len(row)]))
        is_half = order == 2 and abs(peak / guess - 1) < HARMONIC_WITHIN / 2
        is_exact = is_half and after > max(0.9, before + 0.15)
        if peak >= slowest - 1 and (is_exact or (has_row and after > max(0.4, before + 0.4))):
            rate = max(slowest, peak)
    return float(rate)


def _autocorrelation(bpm: np.ndarray, power: np.ndarray, rate: float, segment: float) -> float:
    """At the lag of one beat, over that of the Hann window (Boersma 1993)."""
    lag = 60 / rate / segment
    turn = 2 * np.pi * lag
    of_window = (1 - lag) * (2 + np.cos(turn)) / 3 + np.sin(turn) / (2 * np.pi)
    return float(np.average(np.cos(2 * np.pi * bpm / rate), weights=power) / of_window)


@lru_cache
def _butterworth(fps: float, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    return butter(1, [low / 60, high / 60], btype="bandpass", fs=fps)
