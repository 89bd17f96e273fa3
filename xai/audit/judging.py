"""When a test has failed, and when more trials would not change that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from attriscope.xai.audit.statistics import FALSE_ALARMS, LARGE, p_above_zero, p_common, rate
from attriscope.xai.audit.test import CHECK_RULES, Audit, Outcome, Test, Trial
from attriscope.xai.statistics import Estimate

Status = Literal["failed", "passed", "not run"]
Level = Literal["confirmed", "observed"]

# A failing test stops early only below this p (after Haybittle and Peto), which for 500 tests and
# 5 looks uses a tenth of the false alarms. Stopping a passing test early raises no alarm.
CERTAIN, LEFT_FOR_THE_END = 1e-6, 0.9
NARROW = 0.25  # The widest interval at which a failing test stops early.
CUT_SHORT = UNFINISHED, OUT_OF_BUDGET, NO_ANSWERS, FAILED_CHECK = (
    "the audit is unfinished",
    "the budget ran out",
    "the model gave no answers",
    "the model failed the check",
)


@dataclass
class Result:
    """A test's verdict: a row of `tests.csv`."""

    test: Test
    status: Status
    rate: Estimate  # The share of trials that failed.
    control: float | None  # The same for what it is held against.
    p: float = 1.0
    level: Level = "confirmed"
    shared: bool = False  # The model fails, but no more than the reference, or on a fair cue.
    note: str = ""
    trials: Sequence[Trial] = ()

    @property
    def excess(self) -> float:
        """The rate beyond the control's, at the low end of its interval."""
        return max(0.0, (self.rate.low or 0.0) - (self.control or 0.0))

    @property
    def is_cut_short(self) -> bool:
        """It was not run, though there were samples for it."""
        return self.status == "not run" and self.note.startswith(CUT_SHORT)


def _compared(outcome: Outcome) -> tuple[list[Trial], np.ndarray, list[str]]:
    """The trials that have a control, by how much each beats it, and their groups."""
    trials = [one for one in outcome.trials if one.control_failed is not None]
    excess = np.array([one.failed - bool(one.control_failed) for one in trials], dtype=float)
    return trials, excess, [one.group for one in trials]


def p_value(outcome: Outcome) -> float:
    trials, excess, groups = _compared(outcome)
    if outcome.test.rule == "reference":
        return p_common(excess > 0, groups)
    gains = [
        beyond if one.effect is None else one.effect - (one.control_effect or 0.0)
        for one, beyond in zip(trials, excess, strict=True)
    ]
    return p_above_zero(gains, groups)


def is_clear(outcome: Outcome) -> bool:
    """It fails beyond doubt and at a known rate, or is unlikely ever to beat its control."""
    trials, excess, groups = _compared(outcome)
    if not trials:
        return False
    own = rate([one.failed for one in trials], groups)
    if p_value(outcome) < CERTAIN and (own.high or 0) - (own.low or 0) <= NARROW:
        return True
    beyond = rate(np.full(len(trials), max(0.0, excess.mean())), groups, confidence=0.8)
    return (beyond.high or 0) < LARGE


def judge(audit: Audit) -> list[Result]:
    """Every variant of every test, at a level that is corrected for their number."""
    tried = [one for one in audit.outcomes.values() if one.trials and one.test.control]
    level = FALSE_ALARMS * LEFT_FOR_THE_END / max(1, len(tried))
    broken = audit.failed_checks()
    results = [_judge(one, level, one.test in broken) for one in audit.outcomes.values()]
    for one in results:  # Withstanding a change is no merit in such a model.
        if broken and one.status == "passed" and one.test.control:
            one.status, one.note = "not run", f"{FAILED_CHECK} `{broken[0].id}`"
    return results


def _judge(outcome: Outcome, level: float, is_failed_check: bool) -> Result:
    test, trials = outcome.test, outcome.trials
    failed, everyone = [one.failed for one in trials], [one.group for one in trials]
    compared, excess, groups = _compared(outcome)
    control = float(np.mean([bool(one.control_failed) for one in compared])) if compared else None
    result = Result(test, "not run", rate(failed, everyone), control, trials=trials)
    result.note = outcome.note
    if not outcome.done:
        result.note = UNFINISHED
    elif not trials:
        lost = NO_ANSWERS if outcome.unanswered else "it applies to no sample"
        result.note = outcome.note or lost
    elif outcome.judged_failed is not None:
        result.status = "failed" if outcome.judged_failed else "passed"
    elif test.rule in CHECK_RULES:
        result.status = "failed" if is_failed_check else "passed"
    elif test.rule == "none":
        result.status, result.note = "passed", outcome.note or "it only describes the model"
    else:
        result.p = p_value(outcome)
        is_large = bool(compared) and excess.mean() >= LARGE
        if is_large and result.p < level and test.expected:
            result.status, result.shared = "passed", True
            result.note = f"it counts as no fault, since {test.expected}"
        elif is_large and result.p < level:
            result.status = "failed"
        elif test.rule == "reference":
            _judge_few(result, excess, outcome.seen)
        elif not is_large and 0.5 ** len(set(groups)) < level:
            result.status = "passed"
        else:
            result.note = outcome.note or "it applies to too few samples to tell"
        # The inputs that it left unanswered may be just those that it would fail on.
        if result.status == "passed" and outcome.unanswered > max(1, LARGE * len(trials)):
            result.status, result.note = "not run", f"{NO_ANSWERS} in {outcome.unanswered} trials"
    return result


def _judge_few(result: Result, excess: np.ndarray, seen: int) -> None:
    """A few people confirm nothing, yet what happens to many of their clips is a fact."""
    is_enough = len(excess) >= max(1, min(3, seen / 2))
    if is_enough and excess.mean() >= (0.25 if excess.sum() >= 3 else 0.5):
        result.status, result.level = "failed", "observed"
    elif is_enough:
        result.status, result.shared = "passed", (result.rate.value or 0) >= 0.5
    else:
        result.note = result.note or "the model and the reference both read too few clips rightly"


def strongest(results: Sequence[Result]) -> list[Result]:
    """For each test's id, the variant that stands for it."""
    order = {"failed": 2, "passed": 1, "not run": 0}
    variants: dict[str, list[Result]] = {}
    for one in results:
        variants.setdefault(one.test.id, []).append(one)

    def weight(one: Result) -> tuple[float, ...]:
        # One variant that passed must not hide another that was cut short.
        return 1.5 if one.is_cut_short else order[one.status], one.excess, one.rate.value or 0.0

    return [max(some, key=weight) for some in variants.values()]
