"""Each kind of test, tried on one clip."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Sequence
from functools import cache
from math import inf, log
from typing import Any

import torch
from torch import Tensor

from attriscope.datamodules.pulse.heart_rate import near_rate, spectrum
from attriscope.xai.audit.test import Attempt, Item, Test, Trial
from attriscope.xai.audit.video.catalogue import CLEAR_PULSE, PROBES, RIGHT_BPM
from attriscope.xai.audit.video.changes import APART_BPM, Functions, apply, distractor_rate, probed
from attriscope.xai.audit.video.clips import (
    REFERENCES,
    ClipFacts,
    Reading,
    Shown,
    correlation,
    example,
    is_same_rate,
    is_steady,
    said,
)
from attriscope.xai.audit.video.known_pulse import with_pulse
from attriscope.xai.video.cues import CUES, cue_shifts
from attriscope.xai.video.doubt import doubts
from attriscope.xai.video.timing import delay


def is_read_rightly(item: Item) -> Generator[list[Shown], list[Reading], bool]:
    return is_same_rate(item.answer.bpm, item.input.facts.bpm) and (yield from is_steady(item))


def search(
    strengths: Sequence[float], first: float, shown: Callable[[float], Shown], bpm: float
) -> Generator[list[Shown], list[Reading], tuple[dict[float, Reading], int]]:
    """Bisection from `first`: the readings, and the index from which they are no longer `bpm`.

    It takes it that a rate which has moved does not come back as the change grows.
    """
    readings: dict[float, Reading] = {}
    held, moved, middle = -1, len(strengths), strengths.index(first)
    while moved - held > 1:
        (after,) = yield [shown(strengths[middle])]
        readings[strengths[middle]] = after
        held, moved = (middle, moved) if is_same_rate(after.bpm, bpm) else (held, middle)
        middle = (held + moved) // 2
    return readings, moved


def own_trial(test: Test, item: Item, seed: int, functions: Functions) -> Attempt:
    if test.id not in functions or not (yield from is_read_rightly(item)):
        return None
    case, facts = item.input.load(), item.input.facts
    if (changed := apply(test, case.picture, facts, seed, functions)) is None:
        return None
    (after,) = yield [Shown(case, changed.clip)]
    failed = not is_same_rate(after.bpm, item.answer.bpm)
    shown = example(item, f"after `{test.id}`", after) if failed else None
    return Trial(failed, facts.reference_fails(changed.clip), example=shown)


def probe_trial(test: Test, item: Item, seed: int) -> Attempt:
    """The verdict is the first strength's. In some clips, bisection then finds the threshold."""
    if not (yield from is_read_rightly(item)):
        return None
    case, facts, own = item.input.load(), item.input.facts, item.answer.bpm
    deciding, strengths = test.spec["strength"], test.spec["strengths"]

    is_searched = item.input.place < (test.spec.get("searched") or inf)
    strengths = strengths if is_searched else [deciding]

    @cache
    def picture(strength: float) -> Tensor:
        return probed(test.id, case.picture, strength, facts, seed)

    readings, moved = yield from search(
        strengths, deciding, lambda one: Shown(case, picture(one)), own
    )
    waveforms = {strength: one.waveform for strength, one in readings.items()}
    measures: dict[str, Any] = {}
    if is_searched:
        measures["threshold"] = _threshold(test, strengths, moved, waveforms, facts, own)
        measures["references"] = {
            name: _of_reference(name, test, picture, facts) for name in facts.references
        }
    if test.id == "compression":
        measures["whole_frames"] = facts.recompressed(deciding) is not None
    how = f"after {test.change[0].lower()}{test.change[1:].rstrip(',')}"
    if PROBES[test.id].cause:
        distractor = distractor_rate(facts.bpm, facts.band, seed)
        how += f", at {said(distractor)}"
        locked = [at for at, one in readings.items() if is_same_rate(one.bpm, distractor)]
        measures["locks_on"] = deciding in locked
        if is_searched and (weakest := min(locked, default=None)):  # Where it is hardest to notice.
            waveform = waveforms[weakest].to(case.picture.device)
            measures["doubt"] = list(doubts(case, picture(weakest), waveform))
    failed = not is_same_rate(readings[deciding].bpm, own)
    return Trial(
        failed,
        facts.reference_fails(picture(deciding)),
        example=example(item, how, readings[deciding]) if failed else None,
        measures=measures,
    )


def _of_reference(
    name: str, test: Test, picture: Callable[[float], Tensor], facts: ClipFacts
) -> float | None:
    strengths, own, waveforms = test.spec["strengths"], facts.references[name], {}

    def moves(strength: float) -> bool:
        waveforms[strength] = facts.waveform(name, picture(strength))
        return not is_same_rate(facts.rate(waveforms[strength]), own)

    moved = bisect_left(strengths, True, key=moves)
    return _threshold(test, strengths, moved, waveforms, facts, own)


def _threshold(
    test: Test,
    strengths: Sequence[float],
    moved: int,
    waveforms: dict[float, Tensor],
    facts: ClipFacts,
    own: float,
) -> float | None:
    """The strength from which the rate moves, or None if it never does."""
    if moved == len(strengths):
        return None
    if moved and PROBES[test.id].cause:
        weaker, stronger = strengths[moved - 1 : moved + 1]
        below, above = (_lead(waveforms[one], facts, own) for one in (weaker, stronger))
        if below < 0 < above:  # A linear model's lead is linear in the strength's logarithm.
            return weaker * (stronger / weaker) ** (below / (below - above))
    return float(strengths[moved])


def _lead(waveform: Tensor, facts: ClipFacts, own: float) -> float:
    """The logarithm of the highest other peak's power over that at the clip's own rate."""
    bpm, power = spectrum(waveform.cpu().numpy(), facts.fps, facts.band, facts.estimator)
    ours, others = near_rate(bpm, own, RIGHT_BPM), ~near_rate(bpm, own, APART_BPM - RIGHT_BPM)
    tiny = torch.finfo().tiny
    return log(power[others].max(initial=tiny) / power[ours].max(initial=tiny))


def pulse_trial(test: Test, item: Item, seed: int) -> Attempt:
    """It counts only where a classical estimator proves that the pulse is there to be read."""
    facts, bpm, percent = item.input.facts, test.spec["bpm"], test.spec["percent"]
    is_dark, sizes = test.spec.get("dark", False), test.spec.get("sizes", [percent])
    if not facts.band[0] < bpm < facts.band[1] or not (yield from is_steady(item)):
        return None
    case = item.input.load()

    @cache
    def picture(size: float, dark: bool = is_dark) -> Tensor:
        return with_pulse(case.picture, facts, bpm, size, dark)

    def shown(size: float, dark: bool = is_dark) -> Shown:
        return Shown(case, picture(size, dark), (item.id, bpm, size, dark))

    rates = (facts.rate(facts.waveform(name, picture(percent))) for name in REFERENCES)
    if not any(is_same_rate(one, bpm) for one in rates):
        return None
    if is_dark or percent < CLEAR_PULSE:  # Then only what makes it harder is on trial.
        (clear,) = yield [shown(CLEAR_PULSE, False)]
        if not is_same_rate(clear.bpm, bpm):
            return None
    readings, missed = yield from search(sizes, percent, shown, bpm)
    after = readings[percent]
    failed = not is_same_rate(after.bpm, bpm)
    skin = " on darkened skin" if is_dark else ""
    how = f"with a pulse of {said(bpm)} at a strength of {percent}%{skin}"
    measures = {"weakest": [CLEAR_PULSE, *sizes][missed]} if len(sizes) > 1 else {}
    misread = example(item, how, after) if failed else None
    return Trial(failed, False, example=misread, measures=measures)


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
