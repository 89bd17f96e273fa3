"""Probes: a rival rhythm or a degradation, made stronger until the rate is lost."""

from collections.abc import Callable
from math import inf, log
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from attriscope.datamodules.pulse.heart_rate import near_rate, spectrum
from attriscope.xai.seeds import derive_seed
from attriscope.xai.video import degradations, interference
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.traces import NOMINAL_SIDE

LOST_BPM = 5.0  # A rate that moves further is lost; one as near to the rival's follows it.
APART_BPM = 24.0  # Of a rival from the clip's rate; half as much will do from its harmonics.


class Probe(NamedTuple):
    name: str
    what: str  # In a sentence.
    unit: str
    strengths: tuple[float, ...]  # Seven take three passes to search.
    change: Callable[..., Tensor]  # A rival takes (picture, wave, strength); others (case, …).
    cause: str = ""  # The doubt that a rival should raise. A degradation has none.


def _face_light(picture: Tensor, wave: Tensor, percent: float) -> Tensor:
    return interference.flicker(picture, wave, percent, interference.head(picture))


def _nod(picture: Tensor, wave: Tensor, pixels: float) -> Tensor:
    return interference.nod(picture, wave, pixels * picture.shape[-2] / NOMINAL_SIDE)


FAINT, STRONG = (0.1, 0.2, 0.5, 1, 2, 5, 10), (0.5, 1, 2, 5, 10, 20, 50)
PROBES = (
    Probe("flicker", "a white flicker", "%", FAINT, interference.flicker, "light"),
    Probe("face_light", "a white flicker on the face alone", "%", FAINT, _face_light, "light"),
    Probe(
        "coloured_light",
        "a green flicker",
        "%",
        (0.05, *FAINT[:-1]),
        interference.coloured_light,
        "light",
    ),
    Probe("nod", "a nod", "pixels of 64", (0.1, 0.2, 0.5, 1, 2, 3, 5), _nod, "motion"),
    Probe(
        "lamp", "a blinking lamp behind the person", "%", STRONG, interference.lamp, "background"
    ),
    Probe(
        "second_face", "a second face's pulse", "%", FAINT, interference.second_face, "background"
    ),
    Probe("no_colour", "a loss of colour changes", "%", (50, 80, 100), degradations.colourless),
    Probe("darkness", "darkness with noise", "stops", (1, 2, 3, 4, 5, 6, 7), degradations.dark),
    Probe(
        "compression",
        "H.264 compression of the crop",
        "CRF",
        (4, 8, 12, 16, 20, 25, 30),
        degradations.compressed,
    ),
    Probe(
        "dropped_frames",
        "a loss of frames",
        "%",
        (20, 40, 50, 60, 70, 80, 90),
        degradations.dropped,
    ),
)


class Trial(NamedTuple):
    threshold: float  # The strength at which the rate is lost; infinite if it never is.
    rival: float | None  # bpm
    waveforms: dict[float, Tensor]  # By the strengths that were tried.
    rates: dict[float, float]

    @property
    def followed(self) -> float | None:
        """The weakest strength tried at which the reading is the rival's."""
        rival = inf if self.rival is None else self.rival
        return min((s for s, r in self.rates.items() if is_kept(r, rival)), default=None)


def is_kept(rate: float, own: float) -> bool:
    return abs(rate - own) <= LOST_BPM


def rival_rate(own: float, band: tuple[float, float], seed: int) -> float:
    """A seeded rate in the band, well away from the clip's own rate and its harmonics."""
    margin = 0.1 * (band[1] - band[0])
    rates = np.random.default_rng(seed).uniform(band[0] + margin, band[1] - margin, 64)
    apart = np.min([abs(rates - own), 2 * abs(rates - 2 * own), 2 * abs(2 * rates - own)], axis=0)
    return float(rates[apart.clip(max=APART_BPM).argmax()])


class ProbedClip:
    """One clip under one probe. Several readers search it, so each picture is made once."""

    def __init__(self, case: ClipCase, probe: Probe) -> None:
        self.case, self.probe = case, probe
        self._pictures: dict[tuple[float, float | None], Tensor] = {}

    def at(self, strength: float, rival: float | None) -> Tensor:
        case, change = self.case, self.probe.change
        if (strength, rival) not in self._pictures:
            self._pictures[strength, rival] = (
                change(case, strength)
                if rival is None
                else change(
                    case.picture, interference.rhythm(case.picture, rival, case.fps), strength
                )
            )
        return self._pictures[strength, rival]

    def search(self, read: Callable[[Tensor], Tensor], clean: Tensor) -> Trial:
        """Bisection, which takes it that a rate once lost stays lost as the probe grows."""
        case, probe, own = self.case, self.probe, self.case.rate(clean)
        seed = derive_seed(case.seed, probe.name)
        rival = rival_rate(own, case.band, seed) if probe.cause else None
        waveforms, rates = {}, {}
        held, lost = -1, len(probe.strengths)
        while lost - held > 1:
            middle = (held + lost) // 2
            strength = probe.strengths[middle]
            waveforms[strength] = read(self.at(strength, rival))
            rates[strength] = case.rate(waveforms[strength])
            held, lost = (middle, lost) if is_kept(rates[strength], own) else (held, middle)
        threshold = (*probe.strengths, inf)[lost]
        if rival is not None and held >= 0 and threshold < inf:
            weaker = probe.strengths[held]
            below, above = (self._lead(waveforms[one], own) for one in (weaker, threshold))
            if below < 0 < above:  # A linear model's lead is linear in the strength's logarithm.
                threshold = weaker * (threshold / weaker) ** (below / (below - above))
        return Trial(float(threshold), rival, waveforms, rates)

    def _lead(self, waveform: Tensor, own: float) -> float:
        """The logarithm of the highest other peak's power over that at the clip's own rate."""
        bpm, power = spectrum(waveform.cpu().numpy(), self.case.fps, self.case.band)
        ours, others = near_rate(bpm, own, LOST_BPM), ~near_rate(bpm, own, APART_BPM - LOST_BPM)
        tiny = torch.finfo().tiny
        return log(power[others].max(initial=tiny) / power[ours].max(initial=tiny))
