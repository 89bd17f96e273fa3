"""What a metric returns and declares, and how a sample keeps it."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, Any]  # NumPy arrays or tensors, by name. None stands for none.


@dataclass(frozen=True)
class Score:
    """A metric's value, or None with the reason why there is none."""

    value: float | None
    note: str = ""
    curve: np.ndarray | None = field(default=None, compare=False)  # The values behind it.


class MetricInfo(NamedTuple):
    """How to read a metric. It is saved with a run, so that the report needs no model."""

    title: str
    meaning: str  # One or two plain sentences.
    higher_is_better: bool | None  # None where neither direction is better.
    average: str = "median"  # Or "mean": how `summary.json` pools the samples.
    kind: str = "score"  # A "score" is compared with the controls; or a "check"; or a "cost".
    threshold: float | None = None  # A check passes where its average is on the better side.


class Record(NamedTuple):
    """One row of `records.csv`, less the sample and group that hold it."""

    method: str
    metric: str
    value: float | None
    note: str = ""

    @classmethod
    def of(cls, method: str, metric: str, score: Score) -> "Record":
        if score.value is None or not math.isfinite(score.value):
            return cls(method, metric, None, score.note or "not a finite number")
        value = score.value if type(score.value) is int else float(score.value)
        return cls(method, metric, value, score.note)


@dataclass
class Sample:
    """One clip or text, less its arrays. `samples.py` adds what is particular to each."""

    id: str
    group: str
    records: list[Record] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # By method; varies between runs.
    skipped: str = ""  # Why it was not explained.
    failures: dict[str, str] = field(default_factory=dict)  # By method, why it gave no scores.

    def value(self, method: str, metric: str) -> float | None:
        return next((one.value for one in self.records if one[:2] == (method, metric)), None)

    def has_wrong_label(self) -> bool:
        return self.value("model", "accuracy") == 0

    def as_json(self) -> dict[str, Any]:
        content = {name: value for name, value in vars(self).items() if value is not None}
        return content | {"records": [record._asdict() for record in self.records]}
