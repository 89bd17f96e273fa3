"""The rate and MACC as rPPG-Toolbox scores a video (Liu et al. 2023), with its default band."""

import numpy as np

from attriscope.datamodules.pulse.heart_rate import band_pass, detrend, periodogram

BAND = (36.0, 198.0)  # bpm
LONGEST_LAG = 0.5  # Seconds. A longer one cannot be told from a whole beat.


def filtered(signal: np.ndarray, fps: float) -> np.ndarray:
    """Their detrending has the λ of 30 fps at any frame rate."""
    return band_pass(detrend(signal, 30), fps, BAND)


def rate(signal: np.ndarray, fps: float) -> float:
    """The periodogram's highest peak, of a `filtered` signal."""
    bpm, power = periodogram(signal, fps)
    inside = (bpm >= BAND[0]) & (bpm <= BAND[1])
    return float(bpm[inside][power[inside].argmax()])


def macc(waveform: np.ndarray, label: np.ndarray) -> float:
    """The maximum amplitude of the circular cross-correlation. They leave out the last lag."""
    return float(np.abs(_cross_correlation(waveform, label)[:-1]).max())


def lag(waveform: np.ndarray, label: np.ndarray, fps: float) -> float:
    """Seconds by which the waveform follows the label, where they agree best."""
    reach = min(round(LONGEST_LAG * fps), len(label) // 2)
    lags = np.arange(-reach, reach + 1)
    return float(lags[_cross_correlation(waveform, label)[lags].argmax()] / fps)


def _cross_correlation(waveform: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Pearson's r with the label rolled by each number of frames."""
    ours, theirs = (np.fft.rfft((one - one.mean()) / one.std()) for one in (waveform, label))
    return np.fft.irfft(ours * theirs.conj(), len(label)) / len(label)
