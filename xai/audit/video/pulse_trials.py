"""Trials in which the rate should become that of a known pulse."""

from collections.abc import Generator
from functools import cache

from torch import Tensor

from attriscope.xai.audit.test import Attempt, Example, Item, Test, Trial
from attriscope.xai.audit.video.catalogue import CLEAR_PULSE
from attriscope.xai.audit.video.clips import (
    REFERENCES,
    Reading,
    Shown,
    is_same_rate,
    is_steady,
    said,
    search,
)
from attriscope.xai.audit.video.known_pulse import with_pulse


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

    def is_there(size: float) -> bool:
        rates = (facts.rate(facts.waveform(name, picture(size))) for name in REFERENCES)
        return any(is_same_rate(one, bpm) for one in rates)

    def reads_clear_pulse() -> Generator[list[Shown], list[Reading], bool]:
        (plain,) = yield [shown(CLEAR_PULSE, False)]
        return is_same_rate(plain.bpm, bpm)

    is_harder = is_dark or percent < CLEAR_PULSE  # Then only what makes it harder is on trial.
    if not is_there(percent) or (is_harder and not (yield from reads_clear_pulse())):
        return None
    readings, missed = yield from search(sizes, percent, shown, bpm)
    after = readings[percent]
    failed = not is_same_rate(after.bpm, bpm)
    changed = f"{item.id} with a pulse of {said(bpm)} and {percent}%"
    changed += " on darkened skin" if is_dark else ""
    example = Example(item.id, changed, said(item.answer.bpm), said(after.bpm)) if failed else None
    measures = {"weakest": [CLEAR_PULSE, *sizes][missed]} if len(sizes) > 1 else {}
    return Trial(failed, False, example=example, measures=measures)
