"""Each method's scores in each run, and their change on the samples that the runs share."""

from collections.abc import Iterator

from attriscope.analysis.formatting import printable
from attriscope.analysis.scores import Estimate
from attriscope.report.blocks import Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.comparison.runs import Compared, by_run
from attriscope.report.drawing import COLOURS, dot_with_interval
from attriscope.runs.samples import file_stem

Rows = dict[str, dict[str, Estimate]]  # By row, then by run.


def score_sections(runs: list[Compared]) -> Iterator[Section]:
    metrics = {name: info for run in runs for name, info in run.manifest.metrics.items()}
    for metric, info in metrics.items():
        found = (one for run in runs for one in run.scores.having(run.manifest.methods, metric))
        if not (methods := list(dict.fromkeys(found))):
            continue
        name = file_stem(metric)
        rows: list[list[Cell]] = [
            [method, *(run.scores.average(method, metric) for run in runs)] for method in methods
        ]
        caption = f"{info.title}: the {info.average} over the samples, by method and run."
        blocks = [info.meaning, *by_run(name, caption, "Method", runs, rows)]
        if info.kind == "score":
            estimates = {
                method: {run.name: run.scores.estimate(method, metric) for run in runs}
                for method in methods
            }
            blocks += [
                dots(name, info.title, estimates, runs[0].private),
                *_changes(runs, metric, methods),
            ]
        yield Section(info.title, blocks, shareable=True)


def dots(name: str, quantity: str, rows: Rows, shareable: bool) -> Figure:
    """A forest plot, in which a run keeps its colour from figure to figure."""
    names = list(next(iter(rows.values())))
    height = 0.55 + 0.15 * ((len(names) + 1) // 2) + (0.08 + 0.06 * len(names)) * len(rows)

    @figure(
        name, f"{quantity}, with 95% intervals where a run has enough groups.", height, shareable
    )
    def drawn(canvas: Canvas) -> None:
        axes, shown = canvas.subplots(), {}
        for row, estimates in enumerate(rows.values()):
            for index, (run, estimate) in enumerate(estimates.items()):
                if estimate.value is not None:
                    place = row + 0.7 * ((index + 0.5) / len(names) - 0.5)
                    colour = COLOURS[index % len(COLOURS)]
                    shown[printable(run, 28)] = dot_with_interval(axes, place, estimate, colour)
            if row % 2:
                axes.axhspan(row - 0.5, row + 0.5, color="#f4f6f9", zorder=0)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set(xlabel=quantity, ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x")
        canvas.legend(shown.values(), shown, loc="outside lower center", ncols=2)

    return drawn


def _changes(runs: list[Compared], metric: str, methods: list[str]) -> list[Block]:
    baseline, *others = runs
    rows: list[list[Cell]] = [
        [run.name, method, *change[:4]]
        for run in others
        for method in methods
        if (change := run.change_from(baseline, method, metric)).n
    ]
    title = (
        baseline.manifest.metrics[metric].title if metric in baseline.manifest.metrics else metric
    )
    caption = f"{title}: the change from {baseline.name}, paired on samples with the same content."
    columns = ["Run", "Method", "Change", "Low", "High", "Samples"]
    table = Table(f"{file_stem(metric)}_changes", caption, columns, rows, folded=True)
    table.shareable, table.words = baseline.private, ["Run", "Method"]
    return [table.without_empty_columns()] if rows else []
