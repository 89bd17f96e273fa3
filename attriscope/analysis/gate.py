"""Whether a run meets its requirements. What was not measured never does."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from attriscope.analysis.replay import Replay
from attriscope.analysis.scores import Results
from attriscope.settings.requirements import NO_REGRESSION, Bound
from attriscope.xai.audit.changes import REGRESSIONS


class Requirement(NamedTuple):
    text: str
    is_met: bool
    reason: str


def requirements(
    results: Results, summary: Mapping[str, Any], replayed: Replay | None
) -> list[Requirement]:
    return [
        Requirement(one, *_check(one, results, summary, replayed))
        for one in results.config.get("require") or ()
    ]


def _check(
    text: str, results: Results, summary: Mapping[str, Any], replayed: Replay | None
) -> tuple[bool, str]:
    if results.unfinished:
        return False, "the run is unfinished"
    if text == NO_REGRESSION:
        reason = _regression(results, replayed)
        return not reason, reason or "no test is worse or new"
    bound = Bound.of(text)
    value = summary.get(bound.key)
    if not isinstance(value, int | float) or not math.isfinite(value):
        return False, "this run has no such value"
    if bound.key.startswith("tests/") and any(one.is_cut_short for one in results.tests):
        return False, "some tests could not be run to their end"
    return bound.holds(value), f"it is {value:.4g}"


def _regression(results: Results, replayed: Replay | None) -> str:
    """Why `no-regression` is not met, if it is not. A fault of the baseline excuses none of it."""
    if results.audit and (checks := results.audit.failed_checks()):
        return f"the model failed the check {checks[0].id}"
    if replayed is None or not any(one.difference.n for one in replayed.changes):
        return "no test was replayed"
    if replayed.has_collapsed:
        return "the model gives every text the same class, and the baseline did not"
    if counts := [f"{n} {one}" for one in REGRESSIONS if (n := replayed.counts()[one])]:
        return f"tests: {', '.join(counts)}"
    if replayed.unanswered:
        return f"the model has no answer for {replayed.unanswered:,} of the baseline's samples"
    if cut := [one for one in results.tests if one.is_cut_short]:
        return f"some tests could not be run to their end, since {cut[0].note}"
    return ""
