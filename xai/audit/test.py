"""A test: a change to the input, what should then happen, and what that is held against."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

# What a failure is held against:
#   control    another edit of the same size, given to the same model
#   reference  another estimator, given the same change
#   none       nothing: the test only describes the model, and cannot fail
#   any, most, all   nothing: a check of the model, which fails if so many of its trials do
Rule = Literal["control", "reference", "none", "any", "most", "all"]
CHECK_RULES: dict[str, Callable[[list[bool]], bool]] = {
    "any": any,
    "most": lambda failed: 2 * sum(failed) > len(failed),
    "all": all,
}


class Item(NamedTuple):
    """A text or a clip, with the model's answer to it."""

    id: str
    group: str  # Copies of a text and clips of one person are one piece of evidence.
    input: Any
    answer: Any


@dataclass(frozen=True, kw_only=True)
class Test:
    """Plain data, so that a saved test can be replayed, watched and trained against.

    Its words make a sentence: "{change} {outcome} in 9 of 12 {of}, against 1 for {control}."
    """

    __test__ = False  # Not for pytest to collect.

    id: str  # The same in every run, such as `digits` or `phrase:reuters`.
    variant: str = ""  # Tests of one id that differ in class, direction or rate.
    kind: str  # Its family, such as "form", "phrase" or "probe".
    change: str  # "Removing the digits"
    outcome: str = "changes the answer"
    of: str = "samples"  # "texts that it calls spam"
    control: str = ""  # "removing as many other characters"
    rule: Rule = "control"
    cost: int = 2  # The most inputs that one trial sends.
    most: int | None = None  # Trials, for one too costly to get the runner's number.
    spec: dict[str, Any] = field(default_factory=dict, hash=False)  # JSON that defines the change.
    expected: str = ""  # Why it is no fault if the answer changes, as for a fair cue.
    shareable: bool = False  # Neither its id nor its words quote the user's data.

    @property
    def key(self) -> str:
        return f"{self.id}/{self.variant}" if self.variant else self.id


@dataclass(frozen=True)
class Example:
    """One input and its answer before a change and after it, in words."""

    before: str
    after: str
    answer_before: str
    answer_after: str


@dataclass
class Trial:
    """One test on one sample. The runner fills in which sample."""

    failed: bool
    control_failed: bool | None = None  # None where the reference misread the unchanged clip.
    effect: float | None = None  # How far the answer moved towards failing, on a finer scale.
    control_effect: float | None = None
    example: Example | None = None
    measures: dict[str, Any] = field(default_factory=dict)  # JSON, such as a probe's threshold.
    sent: int | None = None  # A hash of the changed input. Trials that share it are one group.
    sample: str = ""
    group: str = ""


# A trial in progress yields a list of inputs, as often as it needs, and is sent the model's
# answers. It returns None, before it yields, for a sample that the test does not apply to.
Attempt = Generator[list[Any], list[Any], Trial | None]
StartTrial = Callable[[Test, Item, int], Attempt]  # With a seed for this test and sample.


@dataclass
class Outcome:
    """A test with its trials so far."""

    test: Test
    trials: list[Trial] = field(default_factory=list)
    seen: int = 0  # Samples taken up, in the test's own order.
    unanswered: int = 0  # Trials that were lost to NaN or to an error.
    done: bool = False
    note: str = ""  # Why it was cut short or left out.
    judged_failed: bool | None = None  # In a run folder of format 2, which keeps its verdicts.


@dataclass
class Audit:
    """All that an audit has measured: `audit.json`."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)  # By `Test.key`.
    samples: int | None = None  # The size of the run that it was made for.
    inputs: int = 0  # All that the model was sent.
    not_a_number: int = 0  # Inputs whose answer was NaN, or no answer at all.
    errors: int = 0  # Calls that raised.
    last_error: str = ""  # Its type alone, since a message may quote the input.
    finished: bool = False

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Audit":
        def trial(one: dict[str, Any]) -> Trial:
            example = one["example"] and Example(**one["example"])
            return replace(Trial(**one), example=example)

        def outcome(one: dict[str, Any]) -> Outcome:
            test, trials = Test(**one["test"]), [*map(trial, one["trials"])]
            return replace(Outcome(**one), test=test, trials=trials)

        outcomes = {key: outcome(one) for key, one in saved["outcomes"].items()}
        return replace(cls(**saved), outcomes=outcomes)

    def failed_checks(self) -> list[Test]:
        """Those that say that the model ignores its input, or is not repeatable."""
        return [
            one.test
            for one in self.outcomes.values()
            if one.test.rule in CHECK_RULES
            and one.trials
            and CHECK_RULES[one.test.rule]([trial.failed for trial in one.trials])
        ]
