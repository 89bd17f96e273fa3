"""Each method against the best control, and the sanity checks that it passes."""

from typing import Any, NamedTuple

from attriscope.analysis.scores import Scores, summary_keys
from attriscope.runs.folder import Manifest
from attriscope.xai.statistics import MIN_GROUPS, Estimate

BETTER, NO_BETTER, WORSE = "better", "no better", "worse"
TOO_FEW, NO_CONTROL = "too few", "no control"


class Contest(NamedTuple):
    """One method against the best control, on one metric."""

    method: str
    metric: str
    value: float | None
    control: str | None
    margin: Estimate

    @property
    def outcome(self) -> str:
        if self.control is None:
            return NO_CONTROL
        if self.margin.low is None or self.margin.high is None:
            return TOO_FEW
        return BETTER if self.margin.low > 0 else WORSE if self.margin.high < 0 else NO_BETTER


class Verdict:
    fewest_groups = MIN_GROUPS

    def __init__(self, manifest: Manifest, scores: Scores) -> None:
        self.contests = _contests(manifest, scores)
        self.headline = [one for one in self.contests if one.metric == self.contests[0].metric]
        # A method that lacks the headline metric is judged on the first one that it has.
        self.deciding: dict[str, Contest] = {}
        for contest in self.contests:
            self.deciding.setdefault(contest.method, contest)
        self.checks = {method: _checks(manifest, scores, method) for method in self.deciding}

    def summary(self) -> dict[str, Any]:
        best = self.headline[0]
        summary: dict[str, Any] = {
            "verdict/metric": best.metric,
            "verdict/control": best.control,
            "verdict/best": best.method,
        }
        for one in self.contests:
            if one.control:
                summary |= summary_keys(f"{one.method}/{one.metric}_margin", one.margin)
        for method, contest in self.deciding.items():
            summary[f"{method}/verdict"] = contest.outcome
            if checks := self.checks[method]:
                summary[f"{method}/checks_passed"] = sum(checks.values())
                summary[f"{method}/checks_run"] = len(checks)
        return summary


def _contests(manifest: Manifest, scores: Scores) -> list[Contest]:
    """In the order of the metrics, and within each from the best average to the worst."""
    contests, no_margin = [], Estimate(None, None, None, 0, 0)
    for metric in scores.contested():
        control = scores.best(manifest.controls, metric)
        for method in scores.ranked(manifest.without_controls(), metric):
            value = scores.average(method, metric)
            margin = scores.margin(method, control, metric) if control else no_margin
            contests.append(Contest(method, metric, value, control, margin))
    return contests


def _checks(manifest: Manifest, scores: Scores, method: str) -> dict[str, bool]:
    """Whether the method passes, by the title of each check that it took."""
    passed = {}
    for metric, info in manifest.metrics.items():
        if info.kind != "check" or info.threshold is None:
            continue
        value = scores.average(method, metric)
        if value is not None:
            beyond = value - info.threshold
            passed[info.title] = beyond >= 0 if info.higher_is_better else beyond <= 0
    return passed
