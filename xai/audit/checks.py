"""Checks of the model itself, without which no other test means anything."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from attriscope.xai.audit.runner import Runner
from attriscope.xai.audit.test import Attempt, Audit, Example, Item, Test, Trial

REPEATABLE = Test(
    id="repeatable",
    kind="check",
    change="Sending the same input again",
    outcome="gives another answer",
    rule="any",
    cost=1,
    shareable=True,
)
READS_INPUT = Test(
    id="reads_input",
    kind="check",
    change="Sending an unrelated input",
    outcome="gives the very same answer",
    rule="all",
    cost=1,
    shareable=True,
)


def check_model(
    runner: Runner,
    own: Callable[[Item], Any],
    unrelated: Callable[[Item], Any],
    same: Callable[[Any, Any], bool],
    example: Callable[[Item, Any, Any], Example],
    trials: int,
    repeats: Callable[[Any, Any], bool] | None = None,
) -> None:
    """Ask again for some samples' `own` inputs, and for an `unrelated` one in place of each.

    `same` compares two answers, allowing for rounding. `example` words a sample beside another
    input and its answer. `repeats` may be more lenient than `same` to an input's second answer.
    """
    first = runner.items[0].answer if runner.items else None
    is_constant = all(same(first, one.answer) for one in runner.items)

    def start(test: Test, item: Item, seed: int) -> Attempt:
        sent = own(item) if test == REPEATABLE else unrelated(item)
        (answer,) = yield [sent]
        if test == REPEATABLE:
            failed = not (repeats or same)(item.answer, answer)
        else:
            failed = is_constant and same(item.answer, answer)
        return Trial(failed, example=example(item, sent, answer) if failed else None)

    checking = replace(runner, start=start, first=trials, most=trials, baseline=Audit())
    checking.run([REPEATABLE, READS_INPUT])
