"""Failed tests as augmentation: a model that meets a change in training learns to ignore it."""

import random
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from attriscope.errors import InputError
from attriscope.xai.audit.judging import Result, judge
from attriscope.xai.audit.test import Audit, Test


def failed_tests(audit: Audit) -> list[Test]:
    """Every variant of each test that has a failed one, the largest failure first.

    A fair cue passes, so it is never among them.
    """
    results = sorted((one for one in judge(audit) if one.test.control), key=lambda one: -one.excess)
    ids = dict.fromkeys(one.test.id for one in results if one.status == "failed")
    tests = [_as_shown(one) for one in results if not one.test.expected]
    return [one for name in ids for one in tests if one.id == name]


def require_own_named(tests: Iterable[Test], functions: Container[str], source: str) -> None:
    """A run folder never names code to import, so its own tests must be given again."""
    if missing := [one.id for one in tests if one.kind == "own" and one.id not in functions]:
        cause = f"the audit failed your own test {missing[0]}"
        raise InputError(source, cause, "Name that function again, with --tests or `tests=`")


def _as_shown(result: Result) -> Test:
    """Moved words that do far more than their neighbours are a header, and not fair evidence."""
    test = result.test
    if test.kind == "position" and result.status == "failed":
        return replace(test, spec=test.spec | {"keeps_label": True})
    return test


@dataclass
class Augmentation:
    tests: list[Test]
    functions: Mapping[str, Callable[..., object]] = field(default_factory=dict)

    def __call__(self, *given: Any, **options: Any) -> Any:
        """The input with a fresh draw of the changes. Each domain says what it takes."""
        raise NotImplementedError

    def by_id(self) -> list[list[Test]]:
        ids = dict.fromkeys(one.id for one in self.tests)
        return [[one for one in self.tests if one.id == name] for name in ids]

    @staticmethod
    def chooser(seed: int | None) -> random.Random:
        """By default from Python's own generator, which a DataLoader seeds in each worker."""
        return random.Random(random.getrandbits(64) if seed is None else seed)
