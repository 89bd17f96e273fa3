"""QUACKIE's Tables 1 and 3 to 5 for the data sets of a run, with the paper's values."""

import csv
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from attriscope.analysis.scores import Results, Scores, summary_keys
from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.formatting import interval_text
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.xai.catalogue import VARIANT

TABLES = {"iou": 3, "hpd": 4, "snr": 5}
PAPER_MODELS = {"Classif": "RoBERTa-large classifier", "QA": "ALBERT question-answering model"}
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


def analyse(results: Results) -> Analysis:
    run, manifest = results.run, results.manifest
    if not (metrics := [metric for metric in TABLES if metric in manifest.metrics]):
        return Analysis()
    data_sets = _data_sets(run, manifest)
    squads = [one for one in data_sets if one.in_paper == "SQuAD"]
    blocks: list[Block] = [_table_1(manifest, metrics, one) for one in squads[:1]]
    if data_sets:
        blocks += [_by_data_set(manifest, metric, data_sets) for metric in metrics]
    if any(one.in_paper for one in data_sets):
        model = PAPER_MODELS[manifest.facts["model/kind"]]
        blocks.insert(0, f"The paper's values are for its {model}, over whole data sets.")

    summary: dict[str, float | None] = {}
    for source, _, scores in data_sets if len(data_sets) > 1 else []:
        for method, metric in scores.columns:
            summary |= summary_keys(f"{source}/{method}/{metric}", scores.estimate(method, metric))
    return Analysis(summary, [Section("QUACKIE", blocks, "papers")])


def _data_sets(run: RunFolder, manifest: Manifest) -> list[DataSet]:
    segments = run.config()["segments"]
    comparable = segments["unit"] == "sentence" and segments["at_least"] <= 1
    data_sets = []
    for source in sorted({one.source for one in run.samples if not one.skipped}):
        own = (one for one in run.samples if not one.skipped and one.source == source)
        in_paper = paper_data_set(source) if comparable else None
        data_sets.append(DataSet(source, in_paper, Scores(own, manifest.metrics)))
    return data_sets


def _cells(manifest: Manifest, method: str, metric: str, data_set: DataSet) -> list[Cell]:
    estimate = data_set.scores.estimate(method, metric)
    paper = published(metric, method, data_set.in_paper, manifest.facts["model/kind"])
    return [estimate.value, None if estimate.low is None else interval_text(estimate), paper]


def _table(
    manifest: Manifest, name: str, caption: str, parts: list[tuple[str, str, DataSet]]
) -> Table:
    """A row a method, and three columns for each titled pair of a metric and a data set."""
    columns = [one for title, _, _ in parts for one in (title, "95% interval", "Paper")]
    rows: list[list[Cell]] = [
        [method, *(cell for part in parts for cell in _cells(manifest, method, *part[1:]))]
        for method in manifest.methods
    ]
    return Table(name, caption, ["Method", *columns], rows).without_empty_columns()


def _table_1(manifest: Manifest, metrics: list[str], squad: DataSet) -> Table:
    caption = f"Table 1: QUACKIE on {squad.source}, {squad.scores.count:,} questions."
    parts = [(manifest.metrics[metric].title, metric, squad) for metric in metrics]
    return _table(manifest, "table_1", caption, parts)


def _by_data_set(manifest: Manifest, metric: str, data_sets: list[DataSet]) -> Table:
    caption = f"Table {TABLES[metric]}: {manifest.metrics[metric].title} by data set."
    parts = [(f"{one.source} (n = {one.scores.count:,})", metric, one) for one in data_sets]
    table = _table(manifest, f"table_{TABLES[metric]}", caption, parts)
    table.in_terminal = metric == "iou" and any(one.in_paper for one in data_sets)
    # Alone, such a data set's values already stand in Table 1 or among the scores.
    table.folded = len(data_sets) == 1 and data_sets[0].in_paper in ("SQuAD", None)
    return table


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
