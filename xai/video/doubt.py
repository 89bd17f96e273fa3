"""Whether to believe a clip's rate, without a label or a gradient.

The model's own rhythm is looked for in the picture. A pulse colours the skin and little else;
interference moves the head, whitens the face or beats behind it. The limits were set on real clips
with interference just strong enough for a model to lock onto it.
"""

import torch
from torch import Tensor

from attriscope.datamodules.pulse.quality import HUMAN_RANGE, RateReading, least_quality, read_pulse
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.estimators import chrom, pos
from attriscope.xai.video.traces import Beat, Rhythm, Traces, traces

# Coherences: a rhythm's share of a trace's power. Chance gives about 0.1.
PRESENT, CLEAR, UNMISTAKABLE = 0.3, 0.4, 0.7
LEAST_NOD = 0.09  # Pixels of 64. The pulse itself shakes a head by about 0.03.
LEAST_LAMP = 0.4  # Percent.
QUIETEST = 0.01  # Percent: a cell that changes less is burnt out, black or held by a codec.
WHITE_WITHIN = 0.22  # Of green's swing. A pulse has about 0.3 of it in red, and 0.6 in blue.
FAST = 140.0  # bpm
SAME_RATE = 0.1  # As a share.


def doubts(case: ClipCase, picture: Tensor, waveform: Tensor) -> dict[str, str]:
    """By cause, the foremost first, a sentence on why the rate is not to be trusted."""
    reading = read_pulse(waveform.cpu().numpy(), case.fps, case.band, case.estimator)
    of_waveform = {reading.cause: reading.note} if reading.cause else {}
    if reading.bpm is None or not case.regions:
        return of_waveform
    rhythm, seen = Rhythm(waveform, reading.bpm, case.fps, case.band), traces(picture, case.regions)
    skin = _estimates(seen.face, case.fps)
    support = rhythm.find(skin).coherence
    found = _interference(rhythm, seen, support, reading.bpm)
    found |= _other_pulse(case, skin, support, reading.bpm)
    unclear = reading.cause in ("weak", "harmonic")
    if unclear and _is_borne_out(reading, support, len(waveform) / case.fps):
        return found
    return found | of_waveform


def _estimates(face: Tensor, fps: float) -> Tensor:
    """`[3, T]`: POS, CHROM and green, at any rate that a heart can have."""
    colours = (100 + face).T[..., None, None]
    return torch.stack([pos(colours, fps, HUMAN_RANGE), chrom(colours, fps, HUMAN_RANGE), face[1]])


def _is_borne_out(reading: RateReading, support: Tensor, seconds: float) -> bool:
    """An unclear peak will do, if the skin beats with it clearly enough to make up for that."""
    clear = least_quality(seconds)
    quality = min(reading.quality, clear)
    return quality > 0.4 * clear and quality + float(support.max()) > 1.5 * clear


def _interference(rhythm: Rhythm, seen: Traces, support: Tensor, rate: float) -> dict[str, str]:
    at_rate, face = f"at the same {rate:.0f} bpm", rhythm.find(seen.face)
    # Motion comes first, as it makes every edge beat too.
    if (nod := _nod(rhythm.find(seen.shifts))) > LEAST_NOD:
        return {"motion": f"The head moves {at_rate}, by {nod:.2g} pixels of 64."}
    channel = int(face.swing.abs().argmax())
    swing = float(face.swing[channel].abs())
    if len(seen.background):
        lamp = _strongest(rhythm.find(seen.background), UNMISTAKABLE)
        if lamp > max(LEAST_LAMP, 3 * swing):
            return {"background": f"Something in the background beats {at_rate}, by {lamp:.2g}%."}
        light = _strongest(rhythm.find(_shared(rhythm, seen.background[:, channel])), CLEAR)
        if light > swing / 2:
            return {
                "light": f"The light swings {at_rate}, by {light:.2g}%.",
                "background": "It does so in the background too, which a pulse would not.",
            }
    is_white = (face.swing / face.swing[1]).real.sub(1).abs().max() < WHITE_WITHIN
    has_colour = (seen.face - seen.face[1]).abs().max() > 1e-3  # A grey camera's pulse is white.
    if is_white and has_colour and face.coherence[1] > max(PRESENT, 2 * float(support[0])):
        return {"light": f"The face brightens {at_rate}, by {swing:.2g}%, with no change of hue."}
    return {}


def _nod(shifts: Beat) -> float:
    """A shift of the surroundings counts only if the face has it too, as a lamp can feign one."""
    (face, around), (of_face, of_around) = shifts.swing.abs(), shifts.coherence
    shaken = (of_around > CLEAR) & (face > around / 2) & (around > face / 2)
    return float((face * ((of_face > CLEAR) | shaken)).max())


def _strongest(beat: Beat, least_coherence: float) -> float:
    return float((beat.swing.abs() * (beat.coherence > least_coherence)).max())


def _shared(rhythm: Rhythm, cells: Tensor) -> Tensor:
    """What `[cells, T]` have in common. Quiet cells tell most, and burnt-out ones nothing."""
    power = rhythm.in_band(cells).var(-1, keepdim=True)
    weights = power / (power + QUIETEST**2).square()
    return (weights * cells).sum(0) / weights.sum().clamp_min(1e-12)


def _other_pulse(case: ClipCase, skin: Tensor, support: Tensor, rate: float) -> dict[str, str]:
    """A clear rhythm in the skin that the model has missed, halved or doubled."""
    low, high = case.band
    widest = (min(low, HUMAN_RANGE[0]), min(max(high, HUMAN_RANGE[1]), 29 * case.fps))
    # Slow changes of shading pass for a pulse in green alone, so there it counts only if fast.
    for estimate, slowest in zip(skin, (0, 0, FAST), strict=True):
        other = read_pulse(estimate.numpy(), case.fps, widest)
        if other.bpm is None or not other.confident or other.bpm < slowest:
            continue
        same, half, double = (abs(other.bpm / rate / one - 1) < SAME_RATE for one in (1, 0.5, 2))
        if same or (support.max() > PRESENT and not half and not double):
            return {}
        said = f"The skin beats at {other.bpm:.0f} bpm, where the model reads {rate:.0f}"
        if not low < other.bpm < high:
            return {"out of band": f"{said}; that is outside the band of {low:g} to {high:g}."}
        return {"harmonic" if half or double else "disagreement": f"{said}."}
    return {}
