"""Whether to believe a clip's rate, without a label or a gradient.

The model's own rhythm is looked for in the picture. A pulse colours the skin and little else;
a rival moves the head, whitens the face or beats behind it. The limits were set on real clips
with rivals just strong enough to capture a model.
"""

import torch
from torch import Tensor

from attriscope.datamodules.pulse.quality import HUMAN_RANGE, Reading, least_quality, read_pulse
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.estimators import chrom, pos
from attriscope.xai.video.traces import Beat, Rhythm, Traces, traces

# Coherences: a rhythm's share of a trace's power. Chance gives about 0.1.
PRESENT, CLEAR, UNMISTAKABLE = 0.3, 0.4, 0.7
LEAST_NOD = 0.09  # Pixels of 64. The pulse itself shakes a head by about 0.03.
LEAST_LAMP = 0.4  # Percent.
WHITE_WITHIN = 0.22  # Of green's swing. A pulse has about 0.3 of it in red, and 0.6 in blue.
SAME_RATE = 0.1  # As a share.


def doubts(case: ClipCase, picture: Tensor, waveform: Tensor) -> dict[str, str]:
    """By cause, the foremost first, a sentence on why the rate is not to be trusted."""
    reading = read_pulse(waveform.cpu().numpy(), case.fps, case.band)
    of_waveform = {reading.cause: reading.note} if reading.cause else {}
    if reading.bpm is None or not case.regions:
        return of_waveform
    rhythm, seen = Rhythm(waveform, reading.bpm, case.fps, case.band), traces(picture, case.regions)
    skin = _estimates(seen.face, case.fps)
    support = rhythm.find(skin).coherence
    found = _rivals(rhythm, seen, support, reading.bpm) or _other_pulse(
        case, skin, support, reading
    )
    if reading.cause == "weak" and _is_borne_out(reading, support, len(waveform) / case.fps):
        return found
    return found | of_waveform


def _estimates(face: Tensor, fps: float) -> Tensor:
    """`[3, T]`: POS, CHROM and green, at any rate that a heart can have."""
    colours = (100 + face).T[..., None, None]
    return torch.stack([pos(colours, fps, HUMAN_RANGE), chrom(colours, fps, HUMAN_RANGE), face[1]])


def _is_borne_out(reading: Reading, support: Tensor, seconds: float) -> bool:
    """A peak that is only half as clear as it should be will do, if the skin beats with it."""
    return reading.quality > least_quality(seconds) / 2 and bool(support.max() > CLEAR)


def _rivals(rhythm: Rhythm, seen: Traces, support: Tensor, rate: float) -> dict[str, str]:
    at_rate, face, shifts = (
        f"at the same {rate:.0f} bpm",
        rhythm.find(seen.face),
        rhythm.find(seen.shifts),
    )
    if (nod := _strongest(shifts, CLEAR)) > LEAST_NOD:  # It makes every edge beat as well.
        return {"motion": f"The head moves {at_rate}, by {nod:.2g} pixels of 64."}
    channel = int(face.swing.abs().argmax())
    swing = float(face.swing[channel].abs())
    if len(seen.background):
        scene = rhythm.find(rhythm.in_band(seen.background[:, channel]).median(0).values)
        if _strongest(scene, CLEAR) > swing / 2:
            return {
                "light": f"The light swings {at_rate}, by {float(scene.swing.abs()):.2g}%.",
                "background": "It does so in the background too, which a pulse would not.",
            }
        lamp = _strongest(rhythm.find(seen.background), UNMISTAKABLE)
        if lamp > max(LEAST_LAMP, 2 * swing):
            return {"background": f"Something in the background beats {at_rate}, by {lamp:.2g}%."}
    is_white = (face.swing / face.swing[1]).real.sub(1).abs().max() < WHITE_WITHIN
    has_colour = (seen.face - seen.face[1]).abs().max() > 1e-3  # A grey camera's pulse is white.
    if is_white and has_colour and face.coherence[1] > max(PRESENT, 2 * float(support[0])):
        return {"light": f"The face brightens {at_rate}, by {swing:.2g}%, with no change of hue."}
    return {}


def _strongest(beat: Beat, least_coherence: float) -> float:
    return float((beat.swing.abs() * (beat.coherence > least_coherence)).max())


def _other_pulse(case: ClipCase, skin: Tensor, support: Tensor, reading: Reading) -> dict[str, str]:
    """A clear rhythm in the skin that the model has missed, halved or doubled."""
    rate, (low, high) = reading.bpm or 0.0, case.band
    widest = (min(low, HUMAN_RANGE[0]), min(max(high, HUMAN_RANGE[1]), 29 * case.fps))
    for estimate in skin:
        other = read_pulse(estimate.numpy(), case.fps, widest)
        if other.bpm is None or not other.confident:
            continue
        is_half, is_double = (abs(other.bpm / rate / one - 1) < SAME_RATE for one in (0.5, 2))
        if abs(other.bpm / rate - 1) < SAME_RATE or (support.max() > PRESENT and not is_half):
            return {}
        said = f"The skin's colour beats at {other.bpm:.0f} bpm, where the model reads {rate:.0f}"
        if not low < other.bpm < high:
            return {"out of band": f"{said}; that is outside the band of {low:g} to {high:g}."}
        return {"harmonic" if is_half or is_double else "disagreement": f"{said}."}
    return {}
