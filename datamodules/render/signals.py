"""What changes with time: the pulse, and the random courses of motion and light."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

SKIN_DELAY = 0.025  # Seconds by which the face's colour follows the contact sensor's record.


class RenderedPulse(NamedTuple):
    """Blood volume with unit deviation. It rises as the skin darkens."""

    contact: np.ndarray
    skin: np.ndarray


class Timeline:
    """Random courses over the frames of one recording."""

    def __init__(self, frames: int, fps: float, rng: np.random.Generator) -> None:
        self.seconds = np.arange(frames) / fps
        self.fps, self.rng = fps, rng

    def wander(self, seconds: float) -> np.ndarray:
        """Smooth noise with unit deviation that changes over about this long."""
        width = seconds * self.fps
        margin = int(4 * width) + 1
        noise = self.rng.standard_normal(len(self.seconds) + 2 * margin)
        return gaussian_filter1d(noise, width)[margin:-margin] * np.sqrt(2 * np.sqrt(np.pi) * width)

    def events(self, per_second: float, seconds: float) -> np.ndarray:
        """Brief rises from 0 to 1 and back, such as blinks."""
        onsets = self._onsets(per_second)
        return np.exp(-(((self.seconds[:, None] - onsets) / seconds) ** 2)).sum(axis=1).clip(0, 1)

    def shifts(self, per_second: float) -> np.ndarray:
        """Sudden moves from one rest to another, such as glances."""
        onsets = self._onsets(per_second)
        moves = np.diff(self.rng.standard_normal(len(onsets)), prepend=0)
        durations = self.rng.uniform(0.08, 0.5, len(onsets))
        return (moves * (1 + np.tanh((self.seconds[:, None] - onsets) / durations)) / 2).sum(axis=1)

    def sway(self, slowest: float, fastest: float) -> np.ndarray:
        """A sine at some rate between these two, in Hz."""
        rate = self.rng.uniform(slowest, fastest)
        return np.sin(2 * np.pi * (rate * self.seconds + self.rng.random()))

    def pulse(self, bpm: float) -> RenderedPulse:
        """Beats with a quick rise and a reflected wave, whose rate and size follow the breath."""
        breath = self.sway(0.15, 0.4)
        variation = self.rng.uniform(0.005, 0.05) * breath + 0.02 * self.wander(1.0)
        rate = bpm / 60 * (1 + variation - variation.mean())
        beats = self.rng.random() + np.cumsum(rate) / self.fps
        size = 1 + self.rng.uniform(0, 0.15) * breath + 0.08 * self.wander(0.7)
        reflection, lateness = self.rng.uniform(0.3, 0.6), self.rng.uniform(0.24, 0.32)

        def volume(phase: np.ndarray) -> np.ndarray:
            wave = size * (_bump(phase, 0.12) + reflection * _bump(phase - lateness, 0.17))
            return (wave - wave.mean()) / wave.std()

        return RenderedPulse(volume(beats), volume(beats - SKIN_DELAY * rate))

    def _onsets(self, per_second: float) -> np.ndarray:
        end = self.seconds[-1]
        return np.sort(self.rng.uniform(0, end, self.rng.poisson(per_second * end)))


def _bump(phase: np.ndarray, width: float) -> np.ndarray:
    """A smooth peak at every whole phase."""
    return np.exp((np.cos(2 * np.pi * phase) - 1) / (2 * np.pi * width) ** 2)


def log_uniform(rng: np.random.Generator, lowest: float, highest: float) -> float:
    return float(np.exp(rng.uniform(np.log(lowest), np.log(highest))))
