"""Tables 3 to 5 of Rychener et al., "On the Granularity of Explanations"."""

import csv
import re
from functools import cache
from pathlib import Path

from attriscope.xai.text.methods.registry import parse_method

# The paper's data sets, by what their files and hub names contain.
DATA_SETS = {
    "New Wiki": r"new[-_ ]?wiki",
    "NYT": r"(?<![a-z])nyt(?![a-z])",
    "Reddit": "reddit",
    "Amazon": "amazon",
    "SQuAD": r"^(?!.*(train|shift)).*(squad|dev-v2\.0)",
}


def paper_data_set(source: str) -> str | None:
    return next((name for name, mark in DATA_SETS.items() if re.search(mark, source.lower())), None)


def published(metric: str, name: str, data_set: str | None, model_kind: str) -> float | None:
    """The paper's value for a method of ours, with its "Classif" or "QA" model."""
    method = parse_method(name)
    row = _rows().get((metric, method.family_name, str(method.samples), method.pooling))
    return float(row[f"{data_set} {model_kind}"]) if row and data_set else None


@cache
def _rows() -> dict[tuple[str, ...], dict[str, str]]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        return {tuple(row.values())[:4]: row for row in csv.DictReader(file)}
