"""A heart rate with how far it can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import find_peaks, periodogram

from attriscope.datamodules.pulse.heart_rate import (
    PEAK_HALF_WIDTH,
    detrend,
    heart_rate,
    near_rate,
    spectrum,
)
from attriscope.settings.video_data import BAND, RateEstimator

HUMAN_RANGE = (30.0, 240.0)  # bpm
SLOWEST_HALF = 36.0  # bpm; below it, slow drift would pass for a pulse at half the rate.
WINDOW = 16 / 3  # Seconds: the paper's clip, over which a heart keeps nearly one rate.
DRIFTS = np.linspace(0.9, 1.1, 11)  # A window's own rate, as a share of the whole signal's.
MULTIPLES = np.arange(1, 5)
RATE_WINDOW = 10.0  # Seconds, for the rate over time.
MOST_WINDOWS = 300
SECOND_PEAK = 2 / 3  # Of the highest peak's power.
STILL = "the picture does not change, so it has no pulse to read"


class RateReading(NamedTuple):
    bpm: float | None  # Given even where it is in doubt.
    quality: float  # 0 for a flat spectrum, 1 if all power is at the rate and its multiples.
    confident: bool
    note: str  # Why not.
    cause: str = ""  # The same in a word: "weak", "harmonic" or "out of band".


class Spectra:
    """Short windows' spectra. No band-pass: it shapes noise into a peak, and hides the rest."""

    def __init__(self, signal: np.ndarray, fps: float, band: Sequence[float]) -> None:
        length = min(len(signal), round(WINDOW * fps))
        starts = np.linspace(0, len(signal) - length, 1 + round(2 * (len(signal) / length - 1)))
        windows = detrend(signal, fps)[starts.astype(int)[:, None] + np.arange(length)]
        hertz, power = periodogram(windows, fps, ("tukey", 0.25), round(60 * fps))
        low, high = min(band[0], HUMAN_RANGE[0]), max(band[1], HUMAN_RANGE[1])
        inside = (60 * hertz >= low) & (60 * hertz <= high)
        self.bpm = 60 * hertz[inside]
        self.power = power[:, inside] / power[:, inside].sum(axis=1, keepdims=True).clip(1e-300)
        self.half_width = 45 * fps / length  # Of a steady rhythm's peak.

    def share(self, rate: float) -> float:
        return float(self.power[:, near_rate(self.bpm, rate, self.half_width)].sum(axis=1).mean())

    def quality(self, rate: float) -> float:
        """The share of the power at the rate and its multiples, above what chance puts there."""
        peaks = rate * DRIFTS[:, None, None] * MULTIPLES[:, None]
        combs = (np.abs(self.bpm - peaks) <= self.half_width).any(axis=1)
        chance = combs.mean(axis=1)
        excess = (np.einsum("wb,cb->wc", self.power, combs) - chance) / (1 - chance).clip(1e-6)
        # Multiples alone are some other rhythm, so the rate itself must hold a fifth.
        return float(excess.max(axis=1).mean().clip(0, min(1, 5 * self.share(rate))))


def read_pulse(
    signal: ArrayLike,
    fps: float,
    band: Sequence[float] = BAND,
    estimator: RateEstimator = "fundamental",
) -> RateReading:
    rate = heart_rate(signal, fps, band, estimator)
    if np.isnan(rate):
        return RateReading(
            None, 0.0, False, "The signal is flat or missing, so it has no rate.", "weak"
        )
    values = np.asarray(signal, dtype=np.float64)
    spectra = Spectra(values, fps, band)
    cause, note = _doubt(rate, spectra, band, least_quality(len(values) / fps))
    return RateReading(rate, spectra.quality(rate), not cause, note, cause)


def rate_over_time(
    signal: np.ndarray, fps: float, band: Sequence[float], estimator: RateEstimator
) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each window in seconds, and its rate."""
    length = min(len(signal), round(RATE_WINDOW * fps))
    count = min(MOST_WINDOWS, 1 + round((len(signal) - length) / fps))
    starts = np.linspace(0, len(signal) - length, count).astype(int)
    rates = [heart_rate(signal[start : start + length], fps, band, estimator) for start in starts]
    return (starts + length / 2) / fps, np.array(rates)


def is_steady(
    signal: np.ndarray,
    rates: np.ndarray,
    fps: float,
    band: Sequence[float],
    estimator: RateEstimator,
) -> bool:
    """Whether one rate stands for a signal that has these rates over time."""
    rate, rates = heart_rate(signal, fps, band, estimator), rates[np.isfinite(rates)]
    if len(rates) < 2 or near_rate(rates, rate).all():
        return True
    bpm, power = spectrum(signal, fps, band, estimator)
    peaks = bpm[find_peaks(power, height=SECOND_PEAK * power.max())[0]]
    is_harmonic = (abs(peaks[:, None] / MULTIPLES - rate) <= PEAK_HALF_WIDTH).any(axis=1)
    return bool(is_harmonic.all() and near_rate(rates, rate).mean() >= 0.5)


def least_quality(seconds: float) -> float:
    """What noise seldom reaches. The shorter the signal, the more of it a chance peak holds."""
    return 0.25 + 0.25 * (WINDOW / seconds) ** (0.5 if seconds > WINDOW else 1)


def _doubt(rate: float, spectra: Spectra, band: Sequence[float], clear: float) -> tuple[str, str]:
    share, quality = spectra.share, spectra.quality
    half = rate / 2
    half_is_real = half > SLOWEST_HALF and share(half) > share(rate) / 5
    if half_is_real and quality(half) > max(0.8 * clear, quality(rate) + 0.1):
        return "harmonic", f"{rate:.0f} bpm may be the second harmonic of {half:.0f} bpm."
    strongest = float(spectra.bpm[spectra.power.mean(axis=0).argmax()])
    # A sharp pulse has strong multiples, and they may lie above the band.
    is_multiple = share(rate) > share(strongest) / 4 and any(
        abs(strongest / (multiple * rate) - 1) < 0.1 for multiple in MULTIPLES[1:]
    )
    if not band[0] < strongest < band[1] and not is_multiple and quality(strongest) > clear:
        return "out of band", (
            f"The strongest rhythm, {strongest:.0f} bpm, is outside the band of {band[0]:g} to "
            f"{band[1]:g}; widen --video.band if it is the pulse."
        )
    return ("weak", "The spectrum has no clear peak.") if quality(rate) < clear else ("", "")
