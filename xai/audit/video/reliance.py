"""Trials that describe what the model relies on: which cue, and which region."""

import torch

from attriscope.xai.audit.test import Attempt, Item, Test, Trial
from attriscope.xai.audit.video.clips import Shown, correlation, example, is_same_rate, is_steady
from attriscope.xai.video.cues import CUES, cue_shifts
from attriscope.xai.video.timing import delay


def cue_trial(test: Test, item: Item, seed: int) -> Attempt:
    """Each cue's share of the timing, from the clip with that cue a frame ahead, and one behind."""
    if not (yield from is_steady(item)):
        return None
    case = item.input.load()
    readings = yield [Shown(case, one) for pair in cue_shifts(case.picture) for one in pair]
    waveforms = torch.stack([one.waveform for one in readings]).to(case.picture.device)
    delays = delay(case, (waveforms[::2] - waveforms[1::2]) / 2)
    shares = dict(zip(CUES, delays.tolist(), strict=True))
    return Trial(shares["motion"] == max(shares.values()), measures=shares)


def region_trial(test: Test, item: Item, seed: int) -> Attempt:
    """With the region frozen at its mean over time, and with all else frozen."""
    mask = item.input.facts.regions.get(test.spec["region"])
    if mask is None or not mask.any() or not (yield from is_steady(item)):
        return None
    case = item.input.load()
    mask, frozen = mask.to(case.picture.device), case.picture.mean(0)
    only, without = yield [Shown(case, case.picture.where(live, frozen)) for live in (mask, ~mask)]
    measures = {}
    for name, one in {"only": only, "without": without}.items():
        measures[name] = correlation(one.waveform, item.answer.waveform)
        measures[f"{name}_keeps_rate"] = int(is_same_rate(one.bpm, item.answer.bpm))
    shown = example(item, f"after {test.change.lower()}", without)
    return Trial(not measures["without_keeps_rate"], example=shown, measures=measures)
