"""What stands behind each finding and test: its samples, and the change that was made to them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Any

from attriscope.analysis.formatting import counted
from attriscope.direction import isolated
from attriscope.xai.audit.finding import Finding
from attriscope.xai.audit.judging import Result, strongest
from attriscope.xai.audit.test import Example, Test, Trial

TOKEN = re.compile(r"\w+|.", re.DOTALL)


class Evidence:
    """A sample is named by its rank in the list, which is short and tells nothing of the user's."""

    def __init__(self, tests: Iterable[Result], ranks: Mapping[str, int], private: bool) -> None:
        self.ranks = ranks
        self.tests = {
            one.test.key: one
            for one in tests
            if one.trials
            and all(trial.sample in ranks for trial in one.trials)
            and (one.test.shareable or not private)
        }
        self.trials: dict[str, list[tuple[Test, Trial]]] = defaultdict(list)  # By sample.
        for one in self.tests.values():
            for trial in one.trials:
                self.trials[trial.sample].append((one.test, trial))

    def counted_by(self, finding: Finding) -> Result | None:
        """The test whose trials are the ones that the finding counts."""
        found = self.tests.get(finding.test.key) if finding.test else None
        return found if found and found.rate == finding.rate else None

    def example_of(self, finding: Finding) -> tuple[str, int] | None:
        """The test and the sample that its example is from."""
        if finding.example is None:
            return None
        found = (
            (key, self.ranks[trial.sample])
            for key, one in self.tests.items()
            for trial in one.trials
            if trial.example == finding.example
        )
        return next(found, None)

    def link_text(self, finding: Finding, noun: str) -> str:
        if result := self.counted_by(finding):
            return _failures(result, counted(len(result.trials), noun))
        return counted(len(finding.samples), noun) if finding.samples else ""

    def leading_variants(self) -> dict[str, str]:
        """By a test's id, the key of the variant that stands for it in tables."""
        return {one.test.id: one.test.key for one in strongest([*self.tests.values()])}

    def listed_tests(self) -> list[dict[str, Any]]:
        return [*map(self._listed, self.tests.values())]

    def _listed(self, result: Result) -> dict[str, Any]:
        test = result.test
        count = _failures(result, f"{len(result.trials):,} {test.of}")
        return {
            "key": test.key,
            "id": test.id,
            "variant": test.variant,
            "control": isolated(test.control),
            "result": isolated(f"{test.change} {test.outcome} in {count}."),
            "words": ("changes", "holds") if test.rule == "none" else ("fails", "passes"),
            "isFailed": result.status == "failed" or result.shared,
            "failed": [self.ranks[name] for name in Finding.of(result, "").samples],
            "passed": [self.ranks[one.sample] for one in result.trials if not one.failed],
        }


def _failures(result: Result, of: str) -> str:
    return f"{sum(one.failed for one in result.trials):,} of {of}"


def marked(example: Example, context: int | None = None) -> tuple[list[str], list[str]]:
    """Each text as pieces that are unchanged and changed by turns.

    With `context`, a long piece keeps only so many characters beside each of its neighbours.
    """
    old, new = TOKEN.findall(example.before), TOKEN.findall(example.after)
    # Without what they begin with, an inserted sentence is marked with its own full stop.
    start = sum(takewhile(bool, map(eq, old, new)))
    opening, old, new = "".join(old[:start]), old[start:], new[start:]
    before, after = [opening], [opening]
    for kind, *ends in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        was, now = "".join(old[ends[0] : ends[1]]), "".join(new[ends[2] : ends[3]])
        if kind == "equal":
            before[-1], after[-1] = before[-1] + was, after[-1] + now
        elif len(before) > 1 and before[-1] == " ":  # Changed words side by side are one change.
            before[-2:], after[-2:] = [f"{before[-2]} {was}", ""], [f"{after[-2]} {now}", ""]
        else:
            before, after = [*before, was, ""], [*after, now, ""]
    if context:
        return _shortened(before, context), _shortened(after, context)
    return before, after


def _shortened(pieces: list[str], context: int) -> list[str]:
    shortened = []
    for place, piece in enumerate(pieces):
        is_last = place == len(pieces) - 1
        head = f"{piece[:context].rsplit(' ', 1)[0]} " if place or is_last else ""
        tail = "" if is_last else f" {piece[-context:].split(' ', 1)[-1]}"
        shortened.append(piece if len(piece) <= 2 * context else f"{head}…{tail}")
    return shortened
