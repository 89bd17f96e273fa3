"""Applying a saved test's change to a raw clip `[T, 3, H, W]` in 0..255, with no model."""

from collections.abc import Callable, Mapping, Sequence
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from attriscope.errors import InputError
from attriscope.settings.video_data import BAND
from attriscope.xai.audit.test import Test
from attriscope.xai.audit.video import degradations
from attriscope.xai.audit.video.clips import ClipFacts
from attriscope.xai.audit.video.known_pulse import pulse_wave, with_pulse
from attriscope.xai.video import interference
from attriscope.xai.video.traces import NOMINAL_SIDE

Functions = Mapping[str, Callable[[Tensor], Any]]  # The user's tests, by id.
USUAL_RATES = (55.0, 140.0)  # Any pulse model reads these, so a distractor among them can tempt it.
APART_BPM = 24.0  # Of a distractor from the clip's rate; half as much will do from its harmonics.


class Changed(NamedTuple):
    clip: Tensor
    pulse: Tensor | None = None  # [T]: the true pulse wave, where the change gives it a new one.
    bpm: float | None = None  # Its rate.


def change(
    test: Test,
    clip: Tensor,
    fps: float,
    seed: int,
    bpm: float = nan,
    band: tuple[float, float] = BAND,
    functions: Functions | None = None,
) -> Changed | None:
    """None where the test does not apply. `bpm` is the clip's true rate, if that is known."""
    middle = interference.head(clip, size=0.6)
    facts = ClipFacts(interference.head(clip, size=0.8), middle, fps, band, bpm=bpm)
    return apply(test, clip, facts.consult(clip) if isnan(bpm) else facts, seed, functions or {})


def apply(
    test: Test, clip: Tensor, facts: ClipFacts, seed: int, functions: Functions
) -> Changed | None:
    if test.kind == "probe":
        return Changed(probed(test.id, clip, test.spec["strength"], facts, seed))
    if test.kind == "pulse":
        bpm, percent, is_dark = test.spec["bpm"], test.spec["percent"], test.spec.get("dark", False)
        if facts.band[0] < bpm < facts.band[1]:
            changed = with_pulse(clip, facts, bpm, percent, is_dark)
            return Changed(changed, pulse_wave(clip, bpm, facts.fps), bpm)
    if test.kind == "own" and test.id in functions:
        return _own(test.id, functions[test.id], clip, seed)
    return None


def probed(name: str, clip: Tensor, strength: float, facts: ClipFacts, seed: int) -> Tensor:
    wave = interference.rhythm(clip, distractor_rate(facts.bpm, facts.band, seed), facts.fps)
    changes: dict[str, Callable[[], Tensor]] = {
        "flicker": lambda: interference.flicker(clip, wave, strength),
        "face_light": lambda: interference.flicker(clip, wave, strength, interference.head(clip)),
        "coloured_light": lambda: interference.coloured_light(clip, wave, strength),
        "nod": lambda: interference.nod(clip, wave, strength * clip.shape[-2] / NOMINAL_SIDE),
        "shake": lambda: degradations.shaken(
            clip, strength * clip.shape[-2] / NOMINAL_SIDE, facts.fps
        ),
        "lamp": lambda: interference.lamp(clip, wave, strength),
        "second_face": lambda: interference.second_face(clip, wave, strength),
        "no_colour": lambda: degradations.colourless(clip, strength),
        "darkness": lambda: degradations.dark(clip, strength, seed),
        "compression": lambda: _compressed(clip, strength, facts),
        "dropped_frames": lambda: degradations.dropped(clip, strength, seed),
    }
    return changes[name]()


def _compressed(clip: Tensor, crf: float, facts: ClipFacts) -> Tensor:
    if (cropped := facts.recompressed(crf)) is None:
        return degradations.compressed(clip, crf, facts.fps)
    return torch.from_numpy(cropped.copy()).to(clip)


def distractor_rate(own: float, band: Sequence[float], seed: int) -> float:
    """A seeded rate, well away from the clip's own, its multiples and its half."""
    low, high = np.clip(USUAL_RATES, band[0], band[1])
    rates = np.random.default_rng(seed).uniform(low, high, 64)
    harmonics = [2 * abs(rates - 2 * own), 2 * abs(rates - 3 * own), 2 * abs(2 * rates - own)]
    apart = np.min([abs(rates - own), *harmonics], axis=0)
    return float(rates[apart.clip(max=APART_BPM).argmax()])


def _own(name: str, function: Callable[[Tensor], Any], clip: Tensor, seed: int) -> Changed | None:
    remedy = "Take a clip [T, 3, H, W] in 0..255, and return one of that shape, or None to pass"
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            given = function(clip.to("cpu", copy=True))
        if given is None:
            return None
        changed = given if torch.is_tensor(given) else torch.from_numpy(np.array(given, "float32"))
    except Exception as error:  # The user's code may raise anything.
        raise InputError(name, f"it failed ({type(error).__name__}: {error})", remedy) from error
    if changed.shape != clip.shape:
        cause = f"it gave {list(changed.shape)} for a clip of {list(clip.shape)}"
        raise InputError(name, cause, remedy)
    if not changed.isfinite().all():
        raise InputError(name, "it gave NaN or infinite values", remedy)
    changed = changed.detach().to(clip).clamp(0, 255)
    return None if torch.equal(changed, clip) else Changed(changed)
