"""What a trial has of a clip: facts that need no model, and the model's readings."""

from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from math import isnan, nan
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from attriscope.datamodules.pulse.heart_rate import has_signal, heart_rate
from attriscope.datamodules.pulse.quality import read_pulse
from attriscope.settings.video_data import BAND, RateEstimator
from attriscope.xai.audit.test import Example, Item
from attriscope.xai.audit.video.catalogue import RIGHT_BPM
from attriscope.xai.video.case import ClipCase, standardise
from attriscope.xai.video.estimators import ESTIMATORS

REFERENCES = ("pos", "chrom")
FAINT_NOISE = 0.02  # Grey levels: far below a pulse, and below any camera's own noise.
STEADY = 0.99  # The correlation of the waveforms with and without that noise.


def is_same_rate(one: float, other: float) -> bool:
    return abs(one - other) <= RIGHT_BPM


@dataclass
class ClipFacts:
    """The same whichever model is audited, so that two models get the same changes."""

    skin: Tensor  # [H, W], in 0..1
    weights: Tensor  # [H, W]: where the references read.
    fps: float
    band: tuple[float, float] = BAND
    estimator: RateEstimator = "fundamental"
    regions: dict[str, Tensor] = field(default_factory=dict)
    bpm: float = nan  # The label's rate. Without one, `consult` takes the clearest reference's.
    references: dict[str, float] = field(default_factory=dict)  # Those that read it, best first.
    likely_rates: list[float] = field(default_factory=list)  # Without a label: each estimator's.
    recompressed: Callable[[float], np.ndarray | None] = lambda crf: None  # From whole frames.

    def consult(self, picture: Tensor) -> "ClipFacts":
        """Find which of the classical estimators read the unchanged clip rightly."""
        waveforms = {name: self.waveform(name, picture).cpu().numpy() for name in REFERENCES}
        read = {
            name: read_pulse(one, self.fps, self.band, self.estimator)
            for name, one in waveforms.items()
        }
        clearest_first = sorted(read, key=lambda name: -read[name].quality)
        rates = {name: read[name].bpm or nan for name in clearest_first}
        if isnan(self.bpm):
            self.bpm = rates[clearest_first[0]]
            self.likely_rates = [*rates.values(), self.rate(self.waveform("green", picture))]
        self.references = {name: bpm for name, bpm in rates.items() if is_same_rate(bpm, self.bpm)}
        return self

    def waveform(self, reference: str, picture: Tensor) -> Tensor:
        with torch.autocast(picture.device.type, enabled=False):
            return ESTIMATORS[reference](picture, self.fps, self.band, self.weights)

    def rate(self, waveform: Tensor) -> float:
        return heart_rate(waveform.cpu().numpy(), self.fps, self.band, self.estimator)

    def reference_fails(self, changed: Tensor) -> bool | None:
        """Whether the best reference loses its rate; None if none had read it."""
        for name, bpm in self.references.items():
            return not is_same_rate(self.rate(self.waveform(name, changed)), bpm)
        return None


@dataclass
class Original:
    """An item's input."""

    load: Callable[[], ClipCase]
    facts: ClipFacts
    place: int = 0  # Among the clips that were read rightly, with one of each subject first.


class Reading(NamedTuple):
    """An item's answer."""

    waveform: Tensor
    bpm: float  # NaN for a flat waveform.


class Shown(NamedTuple):
    """An input to the model."""

    case: ClipCase
    picture: Tensor
    key: Hashable = None  # Names a picture that several tests show, so that it is sent once.


def read(shown: Shown) -> Reading | None:
    waveform = shown.case.read([shown.picture])[0].cpu()
    return Reading(waveform, shown.case.rate(waveform)) if waveform.isfinite().all() else None


def correlation(one: Tensor, other: Tensor) -> float:
    if not (has_signal(one.numpy()) and has_signal(other.numpy())):
        return 0.0
    return float(standardise(one) @ standardise(other)) / (len(one) - 1)


@lru_cache(maxsize=1)
def unit_noise(shape: torch.Size) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def with_faint_noise(item: Item) -> Shown:
    case = item.input.load()
    noise = unit_noise(case.picture.shape).to(case.picture)
    return Shown(case, case.picture.add(noise, alpha=FAINT_NOISE).clamp(0, 255), (item.id, "noise"))


def is_steady(item: Item) -> Generator[list[Shown], list[Reading], bool]:
    """An answer that any change at all would move can say nothing of one particular change."""
    if isnan(item.answer.bpm):
        return False
    (again,) = yield [with_faint_noise(item)]
    is_alike = correlation(again.waveform, item.answer.waveform) > STEADY
    return is_alike and is_same_rate(again.bpm, item.answer.bpm)


def example(item: Item, how: str, after: Reading) -> Example:
    return Example(item.id, f"{item.id} {how}", said(item.answer.bpm), said(after.bpm))


def said(bpm: float) -> str:
    return "no rate" if isnan(bpm) else f"{bpm:.0f} bpm"
