"""A run against its baseline: what became of each test, and at what price."""

from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np

from attriscope.analysis.formatting import percent
from attriscope.analysis.scores import summary_keys
from attriscope.runs.baseline import Baseline
from attriscope.xai.audit.changes import Change, Verdict, changes
from attriscope.xai.audit.finding import FIX, Finding
from attriscope.xai.audit.judging import judge
from attriscope.xai.statistics import Estimate, paired_margin

# By record: its name, its values' form, and that of a difference with its factor.
MEASURES = {
    "accuracy": ("Accuracy", "{:.1%}", "points", 100),
    "f1": ("F1", "{:.1%}", "points", 100),
    "error": ("The mean error", "{:.3g}", "", 1),
    "hr_error": ("The mean error a clip", "{:.1f} bpm", "bpm", 1),
}


class Price(NamedTuple):
    measure: str
    before: float
    after: float
    difference: Estimate

    def sentence(self) -> str:
        name, form, unit, factor = MEASURES[self.measure]
        value, low, high = (one and factor * one for one in self.difference[:3])
        step = f"{value:+.2g} {unit}".strip()
        if low is not None:
            step += f", 95% interval {low:+.2g} to {high:+.2g}"
        before, after = form.format(self.before), form.format(self.after)
        return f"{name} goes from {before} to {after} ({step}) on the same samples."


class Replay(NamedTuple):
    changes: list[Change]
    price: Price | None  # None without labels.
    unanswered: int  # Samples that only the baseline answered.
    has_collapsed: bool  # It now gives one class to all, and so withstands any change.

    def counts(self) -> dict[str, int]:
        verdicts = [one.verdict for one in self.changes]
        return {one: verdicts.count(one) for one in get_args(Verdict)}

    def summary(self) -> dict[str, Any]:
        counts = {f"change/{name.replace(' ', '_')}": n for name, n in self.counts().items()}
        price = self.price
        return counts | (summary_keys(f"change/{price.measure}", price.difference) if price else {})

    def findings(self, own: list[Finding]) -> list[Finding]:
        """The overview, each test that changed, and then the rest of the run's `own` findings."""
        counts = ", ".join(f"{count} {name}" for name, count in self.counts().items() if count)
        price = self.price.sentence() if self.price else "Without labels, its price is not known."
        overview = Finding(
            claim=f"The tests, against the baseline: {counts}.",
            kind="replay",
            evidence=[price],
            shareable=True,
        )
        by_test = {one.test.id: one for one in reversed(own) if one.test and one.harm != "broken"}
        changed = [one for one in self.changes if one.verdict != "same"]
        told = [by_test.get(one.new.test.id) for one in changed]
        first = [overview, *map(_finding, changed, told)]
        rest = [one for one in own if not any(one is other for other in told)]
        return [*(replace(one, harm="change") for one in first), *rest]


def replay(old: Baseline, new: Baseline) -> Replay:
    return Replay(
        changes(judge(old.audit), judge(new.audit)),
        _price(old, new),
        unanswered=len(old.groups.keys() - new.groups.keys()),
        has_collapsed=new.classes == 1 < old.classes,
    )


def _price(old: Baseline, new: Baseline) -> Price | None:
    shared = [name for name in new.scores if name in old.scores]
    if not shared or old.measure != new.measure:
        return None
    before, after = (np.array([one.scores[name] for name in shared]) for one in (old, new))
    difference = paired_margin(after, before, [new.groups[name] for name in shared])
    return Price(new.measure, float(before.mean()), float(after.mean()), difference)


def _finding(change: Change, own: Finding | None) -> Finding:
    """In the words of the run's own finding, where the test still fails."""
    old, new, test = change.old, change.new, change.new.test
    if change.verdict == "not run":
        claim = f"Not run: the test `{test.id}` ran on the baseline, but {new.note}."
        return Finding(claim=claim, kind=test.kind, test=test)  # A note may quote anything.
    verdict, now = change.verdict.capitalize(), percent(new.rate.value or 0)
    was = None if old is None or old.rate.value is None else percent(old.rate.value)
    evidence = []
    if change.difference.groups > 1:
        value, low, high = (100 * (one or 0) for one in change.difference[:3])
        step = f"{value:+.0f} points (95% interval {low:+.0f} to {high:+.0f})"
        both = f"the {change.difference.n:,} samples where the test applies to both models"
        evidence.append(f"On {both}, the rate changes by {step}.")
    if own and new.status == "failed":
        untried = "This very change was not tried on the baseline."
        earlier = f"The baseline failed in {was}." if was else untried
        evidence = [earlier, *evidence, *own.evidence]
        return replace(own, claim=f"{verdict}: {own.claim}", evidence=evidence)
    claim = f"{verdict}: the test `{test.id}` fails in {now} of its samples"
    claim += f", where the baseline failed in {was}." if was else "."
    if (example := change.example) and change.verdict in ("fixed", "better"):
        evidence.append("The example shows the baseline's answers. This model passes it.")
        example = replace(example, answer_after=f"{example.answer_after}, by the baseline")
    remedy = FIX if new.status == "failed" and test.control else ""
    return Finding.of(new, claim, evidence=evidence, example=example, importance=0.0, remedy=remedy)
