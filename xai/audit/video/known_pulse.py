"""Giving any clip a label: its own pulse is taken out, and one of a known rate and size put in.

The face, the light, the noise and the movement stay real. The pulse is added after the video's
compression and moves nothing, so this finds a model's limits, and is no estimate of its accuracy.
"""

from collections.abc import Sequence
from math import isfinite

import torch
from torch import Tensor

from attriscope.xai.audit.video.clips import ClipFacts
from attriscope.xai.audit.video.degradations import sensor_noise
from attriscope.xai.video.interference import BLOOD, coloured_light, rhythm

WANDER = (-6.0, 0.0, 6.0)  # bpm: a heart's rate is not quite steady.
OVERTONE = 0.15  # A real pulse rises faster than it falls.
DARK_SKIN = (0.45, 0.36, 0.31)  # The red, green and blue that it returns, against light skin.


def without_pulse(clip: Tensor, rates: Sequence[float], fps: float) -> Tensor:
    """Each pixel's course, less its projection on the waves near these rates and their doubles."""
    near = [k * rate + off for rate in rates if isfinite(rate) for k in (1, 2) for off in WANDER]
    if not near:
        return clip
    seconds = torch.arange(len(clip), dtype=torch.float64) / fps
    angles = 2 * torch.pi / 60 * seconds[:, None] * torch.tensor(near)
    waves = torch.cat([angles.sin(), angles.cos()], 1)
    basis, sizes, _ = torch.linalg.svd(waves - waves.mean(0), full_matrices=False)
    basis = basis[:, sizes > 0.1 * sizes[0]].to(clip)  # Near rates give nearly the same wave.
    with torch.autocast(clip.device.type, enabled=False):
        beating = basis @ (basis.T @ (clip - clip.mean(0)).flatten(1))
    return clip - beating.view_as(clip)


def pulse_wave(clip: Tensor, bpm: float, fps: float) -> Tensor:
    return rhythm(clip, bpm, fps) + OVERTONE * rhythm(clip, 2 * bpm, fps)


def with_pulse(clip: Tensor, facts: ClipFacts, bpm: float, percent: float, is_dark: bool) -> Tensor:
    """`percent` is the swing of the skin's green, either way."""
    skin, wave = facts.skin.to(clip), pulse_wave(clip, bpm, facts.fps)
    still = without_pulse(clip, facts.likely_rates or [facts.bpm], facts.fps)
    beating = coloured_light(still, wave, percent, BLOOD, skin)
    if not is_dark:
        return beating
    # The pulse shrinks with the light that the skin returns, and the sensor's noise does not.
    returned = 1 - skin * (1 - clip.new_tensor(DARK_SKIN)[:, None, None])
    return (beating * returned + (1 - returned) * sensor_noise(clip, seed=0)).clamp(0, 255)
