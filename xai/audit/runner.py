"""The one loop that tries tests on samples, for video and for text."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from attriscope.xai.audit.asking import Asker
from attriscope.xai.audit.judging import FAILED_CHECK, OUT_OF_BUDGET, is_clear
from attriscope.xai.audit.test import Attempt, Audit, Item, Outcome, StartTrial, Test, Trial
from attriscope.xai.seeds import derive_seed


class Processes(NamedTuple):
    """Every process runs the same loop, on its own share of each step."""

    rank: int = 0
    size: int = 1
    gather: Callable[[Any], list[Any]] = lambda own: [own]


class _Job(NamedTuple):
    outcome: Outcome
    item: Item


class _Ended(NamedTuple):
    trial: Trial | None
    unanswered: bool = False


@dataclass
class Runner:
    """Tries tests in rounds that double in size, so that all get a start before any gets more."""

    items: Sequence[Item]
    start: StartTrial
    asker: Asker
    seed: int = 0
    first: int = 16  # Trials of a test before the first look at its result.
    most: int = 128
    batch: int = 128  # Trials whose inputs go to the model together.
    budget: int | None = None  # For `audit.inputs`.
    audit: Audit = field(default_factory=Audit)  # A saved one is resumed.
    baseline: Audit = field(default_factory=Audit)  # Its tests are replayed on its samples.
    processes: Processes = field(default_factory=Processes)
    after_step: Callable[[Audit], None] = lambda audit: None
    # Spares `start` the samples that a test cannot use. It must not look at the model's answer.
    applies: Callable[[Test, Item], bool] = lambda test, item: True

    def ask(self, inputs: list[Any]) -> list[Any]:
        """Answers outside any test, for every process. They are None if the budget is too small."""
        rank, size, gather = self.processes
        own = inputs[rank::size]
        spare = self.room() / size - self.asker.unknown(own)
        self.asker.begin(spare)
        shares = gather(self.asker(own) if spare >= 0 or not self.asker.unknown(own) else None)
        self.count()
        if any(share is None for share in shares):
            return [None] * len(inputs)
        answers = [shares[index % size][index // size] for index in range(len(inputs))]
        for one, answer in zip(inputs, answers, strict=True):
            self.asker.remember(one, answer)
        return answers

    def count(self) -> None:
        """Add what every process has asked since `asker.begin` to the audit."""
        shares = self.processes.gather((self.asker.tally(), self.asker.last_error))
        counts = sum((share[0] for share in shares), Counter[str]())
        self.audit.inputs += counts["inputs"]
        self.audit.not_a_number += counts["not_a_number"]
        self.audit.errors += counts["errors"]
        self.audit.last_error = max(share[1] for share in shares) or self.audit.last_error

    def spend(self, inputs: int) -> None:
        """Count what this process sent the model outside the runner."""
        self.audit.inputs += sum(self.processes.gather(inputs))

    def run(self, tests: Iterable[Test]) -> list[Outcome]:
        """Try each to its end. It may be called again, with tests that these suggest."""
        asked = {one.key: one for one in tests}
        earlier = (one.test for one in self.baseline.outcomes.values())
        replayed = {one.key: one for one in earlier if one.control}
        distinct = replayed | {key: one for key, one in asked.items() if key not in replayed}
        known = self.audit.outcomes
        outcomes = [known.setdefault(key, Outcome(one)) for key, one in distinct.items()]
        for outcome in outcomes:
            self._leave_out_if_pointless(outcome)
        orders = {one.test.key: self._order(one.test) for one in outcomes if not one.done}
        self.after_step(self.audit)
        wanted = self.first
        while active := [one for one in outcomes if not one.done]:
            while jobs := self._next_jobs(active, orders, wanted):
                self._step(jobs)
                self.after_step(self.audit)
            for one in active:
                self._look(one, len(orders[one.test.key]), wanted)
            wanted *= 2
        self.after_step(self.audit)
        return [known[key] for key in asked]

    def _leave_out_if_pointless(self, outcome: Outcome) -> None:
        """A control shares a model's randomness, so only those tests outlast a failed check."""
        for check in self.audit.failed_checks():
            rule = outcome.test.rule
            if rule in ("reference", "none") or (rule == "control" and check.rule == "all"):
                outcome.done, outcome.note = True, f"{FAILED_CHECK} `{check.id}`"

    def _order(self, test: Test) -> list[Item]:
        """Seeded, with one sample of every group before a second of any."""
        groups: dict[str, list[Item]] = {}
        usable = (one for one in self.items if self.applies(test, one))
        # All tests meet the samples in one order, so that they can share their controls.
        for item in sorted(usable, key=lambda one: derive_seed(self.seed, "order", one.id)):
            groups.setdefault(item.group, []).append(item)
        return [one for turn in zip_longest(*groups.values()) for one in turn if one is not None]

    def _next_jobs(
        self, active: list[Outcome], orders: dict[str, list[Item]], wanted: int
    ) -> list[_Job]:
        jobs: list[_Job] = []
        room = self.room()
        for outcome in active:
            test = outcome.test
            missing = max(0, min(wanted, self._most(test)) - len(outcome.trials))
            for item in orders[test.key][outcome.seen : outcome.seen + missing]:
                if len(jobs) == self.batch * self.processes.size or test.cost > room:
                    break
                jobs.append(_Job(outcome, item))
                room -= test.cost
        return jobs

    def _most(self, test: Test) -> int:
        return min(self.most, test.most or self.most)

    def room(self) -> float:
        return float("inf") if self.budget is None else self.budget - self.audit.inputs

    def _look(self, outcome: Outcome, samples: int, wanted: int) -> None:
        test, trials = outcome.test, len(outcome.trials)
        earlier = self.baseline.outcomes.get(test.key)
        if outcome.seen >= samples or trials >= self._most(test):
            outcome.done = True
        elif trials < min(wanted, self._most(test)):
            outcome.done, outcome.note = True, OUT_OF_BUDGET
        elif trials == wanted:  # A resumed test may be past this round.
            is_paired = earlier is None or outcome.seen >= earlier.seen  # The order is the same.
            outcome.done = is_paired and is_clear(outcome)

    def _step(self, jobs: list[_Job]) -> None:
        rank, size, gather = self.processes
        own = jobs[rank::size]
        spare = (self.room() - sum(one.outcome.test.cost for one in jobs)) / size
        self.asker.begin(spare)
        shares = gather(self._attempt(own))
        for index, (outcome, item) in enumerate(jobs):
            trial, unanswered = shares[index % size][index // size]
            outcome.seen += 1
            outcome.unanswered += unanswered
            if trial:
                alike = (one.group for one in outcome.trials if one.sent == trial.sent)
                group = item.group if trial.sent is None else next(alike, item.group)
                outcome.trials.append(replace(trial, sample=item.id, group=group))
        self.count()

    def _attempt(self, jobs: list[_Job]) -> list[_Ended]:
        """Advance all the trials side by side, so that their inputs share batches."""
        attempts: dict[int, Attempt] = {
            index: self.start(one.test, item, derive_seed(self.seed, one.test.key, item.id))
            for index, (one, item) in enumerate(jobs)
        }
        ended: dict[int, _Ended] = {}
        replies: dict[int, Any] = dict.fromkeys(attempts)
        while replies:
            asked = {}
            for index, reply in replies.items():
                if reply is not None and any(one is None for one in reply):
                    ended[index] = _Ended(None, unanswered=True)
                    continue
                try:
                    asked[index] = attempts[index].send(reply)
                except StopIteration as end:
                    ended[index] = _Ended(end.value)
            answers = iter(self.asker([one for inputs in asked.values() for one in inputs]))
            replies = {index: [next(answers) for _ in inputs] for index, inputs in asked.items()}
        return [ended[index] for index in attempts]
