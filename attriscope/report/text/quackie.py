"""QUACKIE's Tables 1 and 3 to 5 for the data sets of a run, with the paper's values."""

from attriscope.analysis.formatting import interval_text
from attriscope.analysis.scores import Results
from attriscope.analysis.text.quackie import DataSet, published, read_data_sets, summary
from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.runs.folder import Manifest

TABLES = {"iou": 3, "hpd": 4, "snr": 5}
PAPER_MODELS = {"Classif": "RoBERTa-large classifier", "QA": "ALBERT question-answering model"}


def analyse(results: Results) -> Analysis:
    run, manifest = results.run, results.manifest
    if not (metrics := [metric for metric in TABLES if metric in manifest.metrics]):
        return Analysis()
    data_sets = read_data_sets(run, manifest)
    squads = [one for one in data_sets if one.in_paper == "SQuAD"]
    blocks: list[Block] = [_table_1(manifest, metrics, one) for one in squads[:1]]
    if data_sets:
        blocks += [_by_data_set(manifest, metric, data_sets) for metric in metrics]
    if any(one.in_paper for one in data_sets):
        model = PAPER_MODELS[manifest.facts["model/kind"]]
        blocks.insert(0, f"The paper's values are for its {model}, over whole data sets.")
    return Analysis(summary(data_sets), [Section("QUACKIE", blocks, "papers")])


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
    caption = f"QUACKIE on {squad.source}, {squad.scores.count:,} questions (GUTEK's Table 1)."
    parts = [(manifest.metrics[metric].title, metric, squad) for metric in metrics]
    return _table(manifest, "table_1", caption, parts)


def _by_data_set(manifest: Manifest, metric: str, data_sets: list[DataSet]) -> Table:
    caption = f"{manifest.metrics[metric].title} by data set (GUTEK's Table {TABLES[metric]})."
    parts = [(f"{one.source} (n = {one.scores.count:,})", metric, one) for one in data_sets]
    table = _table(manifest, f"table_{TABLES[metric]}", caption, parts)
    table.in_terminal = metric == "iou" and any(one.in_paper for one in data_sets)
    # Alone, such a data set's values already stand in Table 1 or among the scores.
    table.folded = len(data_sets) == 1 and data_sets[0].in_paper in ("SQuAD", None)
    return table
