"""What every run has: its averages, what was left out of them, and what the names mean."""

from attriscope.analysis.formatting import counted
from attriscope.analysis.scores import Results, Scores
from attriscope.report.blocks import Analysis, Block, Cell, Chapter, Section, Table
from attriscope.report.csv_files import write_csv
from attriscope.report.page import fill
from attriscope.runs.folder import Manifest

MOST_REASONS = 20


def averages(manifest: Manifest, scores: Scores) -> Analysis:
    rows: list[list[Cell]] = [
        [method, metric, scores.averaged_by(metric), *scores.estimate(method, metric)[:-1]]
        for method, metric in scores.columns
    ]
    blocks: list[Block] = [
        *_by_method(manifest, scores, "score", "Each method's average scores."),
        *_by_method(manifest, scores, "check", "Each method's average on the sanity checks."),
    ]
    if rows:
        columns = ["Method", "Metric", "Pooled by", "Value", "Low", "High", "Samples", "Groups"]
        caption = "Every measure, averaged over the samples. Its interval resamples whole groups."
        table = Table("averages", caption, columns, rows, folded=True, shareable=True)
        table.words = ["Pooled by"]
        blocks.append(table)
    is_judged = scores.having(manifest.methods, *_directed(manifest))
    chapter: Chapter = "methods" if is_judged else "notes"
    return Analysis(scores.summary(), [Section("Scores", blocks, chapter, shareable=True)])


def _directed(manifest: Manifest) -> list[str]:
    """The scores and checks that have a better and a worse end."""
    return [
        metric
        for metric, info in manifest.metrics.items()
        if info.kind != "cost" and info.higher_is_better is not None
    ]


def _by_method(manifest: Manifest, scores: Scores, kind: str, caption: str) -> list[Table]:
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
    if set(metrics) & set(_directed(manifest)):
        caption += " An arrow points to the better end."
    scored = [metric for metric in metrics if scores.having(manifest.methods, metric)]
    in_terminal = kind == "score" and len(scored) > 1  # With one, the verdict has said it all.
    return Table.shared(f"{kind}s", caption, ["Method", *titles], rows, in_terminal=in_terminal)


def glossary(manifest: Manifest, scores: Scores) -> Analysis:
    used = {metric for _, metric in scores.columns}
    metrics = [info for metric, info in manifest.metrics.items() if metric in used]
    if not manifest.methods:
        return Analysis()
    page = fill("glossary.html", manifest=manifest, metrics=metrics)
    return Analysis(sections=[Section("Methods and metrics", [page], "notes", shareable=True)])


def note_if_unfinished(results: Results) -> None:
    if not results.is_finished():
        done, planned = results.scores.count, results.manifest.planned
        count = f"{done:,} of {counted(planned, 'sample')}" if planned else counted(done, "sample")
        results.unfinished = (
            f"This run is unfinished, with {count} done. To finish it, repeat its command "
            "with the same --out."
        )


def caveats(results: Results) -> Analysis:
    run, manifest, scores = results.run, results.manifest, results.scores
    skipped = scores.skipped.total()
    summary = results.counts()
    if results.unfinished:
        summary["run/unfinished"] = True
    blocks: list[Block] = [fill("notes.html", notes=manifest.notes)] if manifest.notes else []
    if manifest.skipped_inputs:
        caption = f"{counted(len(manifest.skipped_inputs), 'input')} could not be used, and why."
        inputs: list[list[Cell]] = [list(pair) for pair in manifest.skipped_inputs.items()]
        blocks.append(Table("skipped_inputs", caption, ["Input", "Reason"], inputs))
    if skipped:
        each = ([one.id, one.group, one.skipped] for one in run.samples if one.skipped)
        write_csv(run.path / "skipped.csv", ["sample", "group", "reason"], each)
        caption = f"{counted(skipped, 'sample')} could not be explained, by reason."
        reasons: list[list[Cell]] = [list(one) for one in scores.skipped.most_common(MOST_REASONS)]
        blocks.append(Table("skipped_samples", caption, ["Reason", "Samples"], reasons, True))
        blocks.append("The run folder's skipped.csv names each skipped sample.")

    remarks: list[list[Cell]] = [
        [method, f"No {metric}: {note}", count]
        for (method, metric, note), count in scores.gaps.most_common(MOST_REASONS)
    ]
    noted = [(key, count) for key, count in scores.remarks.items() if key[1]]
    noted.sort(key=lambda pair: (-pair[1], pair[0]))  # Ties by name, so that equal runs agree.
    remarks += [[*key, count] for key, count in noted[:MOST_REASONS]]
    if remarks:
        caption = "The commonest notes on single scores, with the number of samples that have each."
        columns = ["Method", "Note", "Samples"]
        blocks.append(Table("record_notes", caption, columns, remarks, folded=True))
    return Analysis(summary, [Section("Notes and skipped samples", blocks, "notes")])
