"""How each test's result has changed between two models, on the same samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from attriscope.xai.audit.judging import Result, strongest
from attriscope.xai.audit.statistics import FALSE_ALARMS, LARGE, paired_rates
from attriscope.xai.audit.test import Example, Trial
from attriscope.xai.statistics import Estimate

# The most telling first. A test is `not run` here if it ran on the old model alone.
Verdict = Literal["new", "worse", "not run", "better", "fixed", "same"]
REGRESSIONS = ("new", "worse", "not run")


@dataclass
class Change:
    old: Result | None  # None for a test that only the new model's explanations suggested.
    new: Result
    verdict: Verdict
    difference: Estimate  # In the share of the paired samples that fail.
    example: Example | None = None  # One that failed on one side only.


def changes(old: Sequence[Result], new: Sequence[Result]) -> list[Change]:
    """One for each test's id, by its most telling variant, and the regressions first."""
    before = {one.test.key: one for one in old if one.test.kind != "slice"}
    after = {one.test.key: one for one in new if one.test.kind != "slice"}
    for key, one in before.items():
        after.setdefault(
            key, replace(one, status="not run", trials=(), note="it was not tried: use --baseline")
        )
    failing = sum(one.status == "failed" for one in after.values())
    variants: dict[str, list[Change]] = {}
    for key, one in after.items():
        change = _change(before.get(key), one, failing)
        if change.verdict == "new" and not change.difference.n and _may_be_old(one, old):
            change.verdict = "same"
        variants.setdefault(one.test.id, []).append(change)
    return sorted(map(_of_whole_test, variants.values()), key=_order)


def _may_be_old(new: Result, old: Sequence[Result]) -> bool:
    """For a failure that the old model was not tried on, and that its audit could have missed.

    It is no larger than the smallest failure that counts, or than the test's old variants.
    """
    kin = [(one.rate.value or 0) - (one.control or 0) for one in old if one.test.id == new.test.id]
    return new.test.rule == "control" and new.excess <= max([LARGE, *kin])


def _order(change: Change) -> tuple[int, bool, float]:
    size = abs(change.difference.value or 0.0) if change.verdict != "same" else change.new.excess
    return get_args(Verdict).index(change.verdict), change.new.status != "failed", -size


def _of_whole_test(variants: list[Change]) -> Change:
    first = min(variants, key=_order)
    (now,) = strongest([one.new for one in variants])
    if first.verdict == "same":
        return next(one for one in variants if one.new is now)
    if first.verdict == "fixed" and now.status == "failed":
        return replace(first, verdict="better")
    if first.verdict == "new" and any(one.old and one.old.status == "failed" for one in variants):
        return replace(first, verdict="worse")
    return first


def _change(old: Result | None, new: Result, failing: int) -> Change:
    earlier = {one.sample: one for one in old.trials} if old else {}
    pairs = [(earlier[one.sample], one) for one in new.trials if one.sample in earlier]
    steps = [after.failed - before.failed for before, after in pairs]
    # Only a failing test can be a regression, so the level is corrected for those.
    confidence = 1 - 2 * FALSE_ALARMS / max(1, failing if new.status == "failed" else 1)
    difference = paired_rates(steps, [after.group for _, after in pairs], confidence)
    verdict = _verdict(old, new, difference)
    return Change(old, new, verdict, difference, _example(verdict, new, pairs))


def _verdict(old: Result | None, new: Result, difference: Estimate) -> Verdict:
    is_failing = new.status == "failed"
    if old is None or (old.status == "not run" and not difference.n):
        return "new" if is_failing else "same"
    is_lost = new.is_cut_short or difference.n < len(old.trials) / 2
    if old.status != "not run" and new.status == "not run" and is_lost:
        return "not run"
    was_failing, step = old.status == "failed", difference.value or 0.0
    # A few people give no interval that excludes 0. A turn of the status counts for one or two,
    # and for more where half of their clips turn too.
    has_turned = new.test.rule != "control" and is_failing != was_failing
    is_few = has_turned and (difference.groups < 3 or (step if is_failing else -step) >= 0.5)
    if is_failing and (is_few or not difference.n or (step >= LARGE and (difference.low or 0) > 0)):
        return "worse" if was_failing else "new"
    if was_failing and (is_few or (step <= -LARGE and (difference.high or 0) < 0)):
        return "fixed" if new.status == "passed" else "better"
    return "same"


def _example(verdict: Verdict, new: Result, pairs: list[tuple[Trial, Trial]]) -> Example | None:
    if verdict in ("fixed", "better"):
        trials = [before for before, after in pairs if before.failed and not after.failed]
    else:
        trials = [after for before, after in pairs if after.failed and not before.failed]
        trials += [one for one in new.trials if one.failed]
    return next((one.example for one in trials if one.example), None)
