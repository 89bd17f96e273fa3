"""Slices: the samples that share a value of some column, and whether the model does worse there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from attriscope.xai.audit.judging import Result, Status
from attriscope.xai.audit.statistics import FALSE_ALARMS, group_means, rate
from attriscope.xai.audit.test import Test
from attriscope.xai.statistics import MIN_GROUPS, Estimate, group_interval

MOST_VALUES = 20  # Of one column.
DRAWS = 20_000


@dataclass
class Slice:
    column: str
    value: str
    inside: np.ndarray  # The indices of its samples, the worst first.
    error: Estimate
    error_outside: float
    status: Status = "not run"  # Where either side has too few groups to tell.
    p: float = 1.0

    @classmethod
    def of(
        cls, column: str, value: str, mask: np.ndarray, errors: np.ndarray, groups: np.ndarray
    ) -> "Slice":
        inside = np.flatnonzero(mask)
        inside = inside[np.argsort(-errors[inside], kind="stable")]
        error = group_interval(errors[inside], groups[inside])
        return cls(column, value, inside, error, float(errors[~mask].mean()))

    def result(self, wrong: np.ndarray, groups: np.ndarray, shareable: bool = False) -> Result:
        """Its row of `tests.csv`, whose rate is the share of its samples that are `wrong`."""
        test = Test(
            id=f"slice:{self.column}",
            variant=self.value,
            kind="slice",
            change=f"Where {self.column} is {self.value}, the model",
            outcome="is wrong",
            control="the other samples",
            shareable=shareable,
        )
        own = rate(wrong[self.inside], groups[self.inside])
        others = float(np.delete(wrong, self.inside).mean())
        note = "it has too few independent samples to tell" if self.status == "not run" else ""
        return Result(test, self.status, own, others, self.p, "observed", note=note)


def slices(
    errors: np.ndarray, groups: np.ndarray, columns: Mapping[str, Sequence[str]], fewest: int = 1
) -> list[Slice]:
    """Each column's commonest values. One fails if it is worse than chance allows among so many."""
    found = []
    for column, cells in columns.items():
        values, members, counts = np.unique(cells, return_inverse=True, return_counts=True)
        for index in np.argsort(-counts, kind="stable")[:MOST_VALUES]:
            if fewest <= counts[index] < len(errors):
                found.append(Slice.of(column, str(values[index]), members == index, errors, groups))
    judge_slices(found, errors, groups)
    return found


def judge_slices(
    found: Sequence[Slice], errors: np.ndarray, groups: np.ndarray, level: float = FALSE_ALARMS
) -> None:
    """Set each one's status and p. `level` is the chance that any of them fails by luck."""
    testable = [
        one
        for one in found
        if min(one.error.groups, len(set(np.delete(groups, one.inside)))) >= MIN_GROUPS
    ]
    for one in testable:
        if errors[one.inside].mean() > np.delete(errors, one.inside).mean():
            one.p = p_worse(errors, groups, one.inside)
        one.status = "failed" if one.p < level / len(testable) else "passed"


def quarters(cells: Sequence[str], number: Callable[[str], float | None]) -> list[str]:
    """A column of many numbers, cut into quarters. Any other stays as it is."""
    numbers = {cell: number(cell) for cell in cells if cell}
    known = [value for cell in cells if (value := numbers.get(cell)) is not None]
    if len(numbers) <= MOST_VALUES or None in numbers.values():
        return list(cells)
    edges = np.quantile(known, [0, 0.25, 0.5, 0.75, 1])
    names = [f"{edges[quarter]:g} to {edges[quarter + 1]:g}" for quarter in range(4)]
    return [cell and names[np.searchsorted(edges[1:-1], numbers[cell] or 0.0)] for cell in cells]


def p_worse(errors: np.ndarray, groups: np.ndarray, inside: np.ndarray) -> float:
    """A permutation test of the groups' mean errors, since rare errors are far from normal."""
    own = group_means(errors[inside], groups[inside])
    every = np.concatenate([own, group_means(np.delete(errors, inside), np.delete(groups, inside))])
    levels, counts = np.unique(every, return_counts=True)
    generator, step = np.random.default_rng(0), DRAWS // 20
    as_bad = 0
    for _ in range(20):  # In steps, which bound the memory, and end once luck will clearly do.
        sums = generator.multivariate_hypergeometric(counts, len(own), step, "count") @ levels
        if (now := int((sums >= own.sum() - 1e-9).sum())) > 4 * FALSE_ALARMS * step:
            return now / step
        as_bad += now
    return (as_bad + 1) / (DRAWS + 1)
