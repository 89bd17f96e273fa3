"""`--require`: what a run must show for its exit status to be 0."""

import re
from operator import eq, ge, gt, le, lt
from typing import NamedTuple

from attriscope.errors import InputError

NO_REGRESSION = "no-regression"
SIGNS = {"<=": le, ">=": ge, "==": eq, "<": lt, ">": gt}
BOUND = re.compile(
    rf"\s*(.+?)\s*({'|'.join(SIGNS)})\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", re.IGNORECASE
)


class Bound(NamedTuple):
    key: str  # Of summary.json.
    sign: str
    limit: float

    @classmethod
    def of(cls, requirement: str) -> "Bound":
        if not (parts := BOUND.fullmatch(requirement)):
            remedy = f'Give {NO_REGRESSION}, or a key of summary.json with a bound: "hr/mae<=3"'
            raise InputError("--require", f"{requirement!r} is no requirement", remedy)
        return cls(parts[1], parts[2], float(parts[3]))

    def holds(self, value: float) -> bool:
        return SIGNS[self.sign](value, self.limit)


def bounds(requirements: list[str] | None) -> list[Bound]:
    return [Bound.of(one) for one in requirements or () if one != NO_REGRESSION]
