"""Whether a run meets its requirements. What was not measured never does."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from attriscope.analysis.scores import Results
from attriscope.settings.requirements import NO_REGRESSION, Bound
from attriscope.xai.audit.changes import REGRESSIONS, Change


class Requirement(NamedTuple):
    text: str
    is_met: bool
    reason: str


def requirements(
    results: Results, summary: Mapping[str, Any], changes: list[Change]
) -> list[Requirement]:
    return [
        Requirement(one, *_check(one, results, summary, changes))
        for one in results.config.get("require") or ()
    ]


def _check(
    text: str, results: Results, summary: Mapping[str, Any], changes: list[Change]
) -> tuple[bool, str]:
    if results.unfinished:
        return False, "the run is unfinished"
    if text == NO_REGRESSION:
        verdicts = [one.verdict for one in changes]
        counts = [f"{verdicts.count(one)} {one}" for one in REGRESSIONS if one in verdicts]
        if not any(one.difference.n for one in changes):
            return False, "no test was replayed"
        return not counts, f"tests: {', '.join(counts)}" if counts else "no test is worse or new"
    bound = Bound.of(text)
    value = summary.get(bound.key)
    if not isinstance(value, int | float) or not math.isfinite(value):
        return False, "this run has no such value"
    if bound.key.startswith("tests/") and any(one.is_cut_short for one in results.tests):
        return False, "some tests could not be run to their end"
    return bound.holds(value), f"it is {value:.4g}"
