"""A run as its analyses read it, with its records as columns: small enough for any run."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from attriscope.analysis.stand_ins import StandIns
from attriscope.runs.folder import RunFolder
from attriscope.runs.samples import Sample
from attriscope.settings.reporting import ReportSettings
from attriscope.xai.audit.judging import judge
from attriscope.xai.score import MetricInfo
from attriscope.xai.statistics import Estimate, group_interval, paired_margin, wilcoxon

LEADING_METHODS = ("auto", "presence", "surrogate")


class Difference(NamedTuple):
    """One column less another, sample by sample."""

    median: float | None
    low: float | None
    high: float | None
    higher: int  # The samples in which the first is the higher.
    n: int
    p: float | None  # Of Wilcoxon's test, which treats the samples as independent.

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> "Difference":
        margin = paired_margin(first, second, groups, "median")
        return cls(*margin[:3], int((first > second).sum()), margin.n, wilcoxon(first, second))


class Scores:
    """Each column has a place for every sample, which is NaN where it has no value."""

    def __init__(self, samples: Iterable[Sample], metrics: dict[str, MetricInfo]) -> None:
        self.metrics = metrics
        self.skipped: Counter[str] = Counter()  # By reason.
        self.gaps: Counter[tuple[str, str, str]] = Counter()  # By method, metric and reason.
        self.remarks: Counter[tuple[str, str]] = Counter()  # On values: by method and note.
        group_numbers: dict[str, int] = {}
        groups = array("q")
        self.ids: list[str] = []
        values: dict[tuple[str, str], array] = defaultdict(partial(array, "d"))
        seconds: dict[str, array] = defaultdict(partial(array, "d"))
        for index, sample in enumerate(samples):
            groups.append(group_numbers.setdefault(sample.group, len(group_numbers)))
            self.ids.append(sample.id)
            if sample.skipped:
                self.skipped[sample.skipped] += 1
            for method, metric, value, note in sample.records:
                column = _padded(values[method, metric], index + 1)
                if value is None:
                    self.gaps[method, metric, note] += 1
                else:
                    column[index] = value
            self.remarks.update(
                {(one.method, one.note) for one in sample.records if one.value is not None}
            )
            for method, spent in sample.seconds.items():
                seconds[method].append(spent)
        self.count = len(groups)
        self.groups = np.asarray(groups)
        self.group_names = list(group_numbers)
        self.columns = {key: np.asarray(_padded(one, self.count)) for key, one in values.items()}
        self.seconds = {method: float(np.median(one)) for method, one in seconds.items()}
        self._estimates: dict[tuple[str, str], Estimate] = {}

    def values(self, method: str, metric: str) -> np.ndarray:
        column = self.columns.get((method, metric))
        return np.full(self.count, np.nan) if column is None else column

    def has(self, method: str, metric: str) -> bool:
        return bool(np.isfinite(self.values(method, metric)).any())

    def having(self, methods: Iterable[str], *metrics: str) -> list[str]:
        """Those of the methods that have a value for any of the metrics."""
        return [one for one in methods if any(self.has(one, metric) for metric in metrics)]

    def _lower_is_better(self, metric: str) -> bool:
        return metric in self.metrics and self.metrics[metric].higher_is_better is False

    def averaged_by(self, metric: str) -> str:
        return self.metrics[metric].average if metric in self.metrics else "mean"

    def estimate(self, method: str, metric: str) -> Estimate:
        if (method, metric) not in self._estimates:
            self._estimates[method, metric] = group_interval(
                self.values(method, metric), self.groups, self.averaged_by(metric)
            )
        return self._estimates[method, metric]

    def estimate_among(self, chosen: np.ndarray, method: str, metric: str) -> Estimate:
        values = self.values(method, metric)[chosen]
        return group_interval(values, self.groups[chosen], self.averaged_by(metric))

    def average(self, method: str, metric: str) -> float | None:
        return self.estimate(method, metric).value

    def margin(self, method: str, other: str, metric: str) -> Estimate:
        """By how much `method` is the better of the two, sample by sample."""
        ours, theirs = self.values(method, metric), self.values(other, metric)
        if self._lower_is_better(metric):
            ours, theirs = theirs, ours
        return paired_margin(ours, theirs, self.groups, self.averaged_by(metric))

    def difference(self, method: str, other: str, metric: str) -> Difference:
        return Difference.of(self.values(method, metric), self.values(other, metric), self.groups)

    def summary(self, prefix: str = "") -> dict[str, float | None]:
        keys: dict[str, float | None] = {}
        for method, metric in self.columns:
            keys |= summary_keys(f"{prefix}{method}/{metric}", self.estimate(method, metric))
        return keys

    def contested(self) -> list[str]:
        """The metrics by which one method can beat another."""
        scores = {name: one for name, one in self.metrics.items() if one.kind == "score"}
        return [name for name, one in scores.items() if one.higher_is_better is not None]

    def ranked(self, methods: Iterable[str], metric: str) -> list[str]:
        """Those that have a value for the metric, from the best average to the worst."""
        sign = 1 if self._lower_is_better(metric) else -1
        scored = self.having(methods, metric)
        return sorted(scored, key=lambda one: sign * (self.average(one, metric) or 0.0))

    def best(self, methods: Iterable[str], metric: str) -> str | None:
        return next(iter(self.ranked(methods, metric)), None)


class Results:
    """A run folder, read once for all of its analyses."""

    def __init__(self, run: RunFolder, **chosen: Any) -> None:
        """The keywords replace the run's own `ReportSettings`."""
        self.run, self.manifest, self.config = run, run.manifest(), run.config()
        self.settings = ReportSettings(**{**self.config.get("report", {}), **chosen})
        self.scores = Scores(run.samples, self.manifest.metrics)
        self.audit = run.audit()
        self.tests = judge(self.audit) if self.audit else []  # Every variant of each.
        self.stand_ins = StandIns(self.manifest, self.scores.ids, self.scores.group_names)
        self.unfinished = ""  # How much is done, where that is not all.

    def best_methods(self) -> list[str]:
        """All but the controls, in the order to show them.

        For texts, that which `auto` chooses leads: on a few texts, one that gets signs wrong may
        score better by chance. The rest follow by the score that leads the verdict.
        """
        methods = self.manifest.without_controls()
        rankings = (self.scores.ranked(methods, one) for one in self.scores.contested())
        by_score = dict.fromkeys([*next(filter(None, rankings), []), *methods])
        return sorted(by_score, key=lambda one: one not in LEADING_METHODS)

    def counts(self) -> dict[str, int]:
        skipped = self.scores.skipped.total()
        return {
            "samples/done": self.scores.count - skipped,
            "samples/skipped": skipped,
            "samples/groups": len(self.scores.group_names),
            "inputs/skipped": len(self.manifest.skipped_inputs),
        }

    def is_finished(self) -> bool:
        if self.audit and not self.audit.finished:
            return False
        if self.manifest.planned:
            return self.scores.count >= self.manifest.planned
        # In format 1, and in training, only a finished run has a summary.
        return self.run.summary_path.exists() and not self.run.summary().get("run/unfinished")


def summary_keys(key: str, estimate: Estimate) -> dict[str, float | None]:
    """An estimate as it stands in `summary.json`."""
    return {
        key: estimate.value,
        f"{key}_low": estimate.low,
        f"{key}_high": estimate.high,
        f"{key}_n": estimate.n,
    }


def _padded(column: array, length: int) -> array:
    column.extend([math.nan] * (length - len(column)))
    return column
