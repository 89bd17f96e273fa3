"""Trials in which the rate should stay: our probes, and the user's own changes."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from math import inf, log
from typing import Any

import torch
from torch import Tensor

from attriscope.datamodules.pulse.heart_rate import near_rate, spectrum
from attriscope.xai.audit.test import Attempt, Item, Test, Trial
from attriscope.xai.audit.video.catalogue import PROBES, RIGHT_BPM
from attriscope.xai.audit.video.changes import APART_BPM, Functions, apply, distractor_rate, probed
from attriscope.xai.audit.video.clips import (
    ClipFacts,
    Shown,
    example,
    is_read_rightly,
    is_same_rate,
    said,
    search,
)
from attriscope.xai.video.doubt import doubts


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
        locked = [
            strength for strength, one in readings.items() if is_same_rate(one.bpm, distractor)
        ]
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


def _of_reference(name: str, test: Test, picture: Any, facts: ClipFacts) -> float | None:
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
