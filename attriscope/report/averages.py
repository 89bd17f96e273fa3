"""Every method's average on every metric, and what those mean."""

from attriscope.report.blocks import Analysis, Block, Cell, Section, Table
from attriscope.report.scores import Scores, summary_keys
from attriscope.report.templating import render
from attriscope.runs.folder import Manifest


def averages(manifest: Manifest, scores: Scores) -> Analysis:
    summary: dict[str, float | None] = {}
    rows: list[list[Cell]] = []
    for method, metric in scores.columns:
        estimate = scores.estimate(method, metric)
        summary |= summary_keys(f"{method}/{metric}", estimate)
        rows.append([method, metric, scores.averaged_by(metric), *estimate[:-1]])

    blocks: list[Block] = []
    for kind, name, caption in [
        ("score", "scores", "Each method's average scores."),
        ("check", "checks", "Each method's average on the sanity checks."),
    ]:
        table = methods_by_metrics(manifest, scores, kind, name, caption)
        if table.rows:
            # With one score, the verdict has said it all.
            table.in_terminal = kind == "score" and len(table.columns) > 2
            blocks.append(table)
    if rows:
        columns = ["Method", "Metric", "Pooled by", "Value", "Low", "High", "Samples", "Groups"]
        caption = "Every average with its 95% interval."
        blocks.append(Table("averages", caption, columns, rows, folded=True))
    return Analysis(summary, [Section("Scores", blocks)])


def methods_by_metrics(
    manifest: Manifest, scores: Scores, kind: str, name: str, caption: str
) -> Table:
    metrics = [metric for metric, info in manifest.metrics.items() if info.kind == kind]
    arrows = {True: " ↑", False: " ↓", None: ""}
    titles = [
        manifest.metrics[metric].title + arrows[manifest.metrics[metric].higher_is_better]
        for metric in metrics
    ]
    rows: list[list[Cell]] = [
        [method, *(scores.average(method, metric) for metric in metrics)]
        for method in scores.having(manifest.methods, *metrics)
    ]
    return Table(name, caption, ["Method", *titles], rows).without_empty_columns()


def glossary(manifest: Manifest, scores: Scores) -> Analysis:
    used = {metric for _, metric in scores.columns}
    metrics = [info for metric, info in manifest.metrics.items() if metric in used]
    if not manifest.methods:
        return Analysis()
    page = render("glossary.html", manifest=manifest, metrics=metrics)
    return Analysis(sections=[Section("Methods and metrics", [page])])
