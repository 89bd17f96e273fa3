"""A run's QUACKIE scores by data set, and the GUTEK paper's values for them."""

import csv
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from attriscope.analysis.scores import Scores
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.xai.catalogue import VARIANT

# The paper's data sets, by what their files and hub names contain.
DATA_SETS = {
    "New Wiki": r"new[-_ ]?wiki",
    "NYT": r"(?<![a-z])nyt(?![a-z])",
    "Reddit": "reddit",
    "Amazon": "amazon",
    "SQuAD": r"^(?!.*(train|shift)).*(squad|dev-v2\.0)",
}


class DataSet(NamedTuple):
    source: str
    in_paper: str | None
    scores: Scores


def read_data_sets(run: RunFolder, manifest: Manifest) -> list[DataSet]:
    segments = run.config()["segments"]
    comparable = segments["unit"] == "sentence" and segments["at_least"] <= 1
    data_sets = []
    for source in sorted({one.source for one in run.samples if not one.skipped}):
        own = (one for one in run.samples if not one.skipped and one.source == source)
        in_paper = paper_data_set(source) if comparable else None
        data_sets.append(DataSet(source, in_paper, Scores(own, manifest.metrics)))
    return data_sets


def summary(data_sets: list[DataSet]) -> dict[str, float | None]:
    """One data set's scores are the run's own, and are not given twice."""
    keys: dict[str, float | None] = {}
    for source, _, scores in data_sets if len(data_sets) > 1 else []:
        keys |= scores.summary(f"{source}/")
    return keys


def paper_data_set(source: str) -> str | None:
    return next((name for name, mark in DATA_SETS.items() if re.search(mark, source.lower())), None)


def published(metric: str, name: str, data_set: str | None, model_kind: str) -> float | None:
    """The paper's value for a method of ours, with its "Classif" or "QA" model."""
    if (asked := VARIANT.fullmatch(name)) is None:
        return None
    matching = [
        row
        for (of, family, samples, pooling), row in _rows().items()
        if (of, family) == (metric, asked["family"])
        and asked["samples"] in (None, samples)
        and asked["pooling"] in (None, pooling)
    ]
    # A name that says no more has the smaller budget, and sums.
    row = min(
        matching, key=lambda row: (int(row["samples"]), row["pooling"] == "max"), default=None
    )
    return float(row[f"{data_set} {model_kind}"]) if row and data_set else None


@cache
def _rows() -> dict[tuple[str, ...], dict[str, str]]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        return {tuple(row.values())[:4]: row for row in csv.DictReader(file)}
