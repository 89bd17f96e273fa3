"""Several finished runs side by side in one page."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from attriscope.errors import InputError
from attriscope.report.blocks import Analysis, Block, Canvas, Cell, Figure, Section, Table, figure
from attriscope.report.drawing import COLOURS, dot_with_interval, save_figure
from attriscope.report.formatting import printable
from attriscope.report.page import write_page
from attriscope.report.scores import Scores
from attriscope.report.training import training_curves
from attriscope.runs.folder import RunFolder
from attriscope.xai.statistics import paired_margin

HEADLINE_PREFIXES = ("hr/", "waveform/", "train/", "val/", "test/", "shift/", "planted/")


class _Run:
    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self.folder = RunFolder(path)
        self.summary = self.folder.summary()
        self.manifest = self.folder.manifest()
        self.scores = Scores(self.folder.samples, self.manifest.metrics)
        self.ids = np.array([sample.id for sample in self.folder.samples], dtype=str)


def compare(runs: list[Path], out: Path) -> Path:
    """Write the page to `out`, or into it if it is a folder. The first run is the baseline."""
    paths = list(dict.fromkeys(path.resolve() for path in runs))
    if len(paths) < 2:
        raise InputError("compare", "fewer than two different runs are given", "Add a run folder")
    page = out if out.suffix in (".html", ".htm") else out / "comparison.html"
    # Each is named by what tells its path from the others'.
    shared = os.path.commonpath([path.parent for path in paths])
    compared = [_Run(printable(str(path.relative_to(shared))), path) for path in paths]
    with tempfile.TemporaryDirectory() as scratch:
        sections = [
            Section("Runs", [_overview(compared), *_settings(compared)]),
            Section("Results", _headlines(compared) + _training(compared)),
            *_metric_sections(compared),
        ]
        facts = {"Runs": str(len(compared)), "Baseline": compared[0].name}
        analysis = Analysis() + Analysis(sections=sections)
        for one in analysis.figures():
            save_figure(one, Path(scratch))
        write_page(page, "Comparison", facts, analysis, Path(scratch))
    return page


def _overview(runs: list[_Run]) -> Table:
    rows: list[list[Cell]] = [
        [
            run.name,
            f"{run.manifest.command} {run.manifest.task}",
            run.manifest.model,
            run.manifest.data,
            run.summary.get("samples/done"),
            run.summary.get("verdict/text", "").split(". ")[0],
        ]
        for run in runs
    ]
    columns = ["Run", "Task", "Model", "Data", "Samples", "Finding"]
    caption = "Averages compare fairly only where the runs used the same samples."
    return Table("runs", caption, columns, rows).without_empty_columns()


def _settings(runs: list[_Run]) -> list[Block]:
    configs = [pd.json_normalize(run.folder.config()).iloc[0].map(str).to_dict() for run in runs]
    keys = dict.fromkeys(key for config in configs for key in config if key != "out")
    rows: list[list[Cell]] = [
        [key, *(config.get(key) for config in configs)]
        for key in keys
        if len({config[key] for config in configs if key in config}) > 1
    ]
    return _by_run("settings", "The settings that differ.", "Setting", runs, rows)


def _headlines(runs: list[_Run]) -> list[Block]:
    keys = dict.fromkeys(
        key
        for run in runs
        for key, value in run.summary.items()
        if key.startswith(HEADLINE_PREFIXES) and not key.endswith("_n") and value is not None
    )
    rows = [[key, *(run.summary.get(key) for run in runs)] for key in keys]
    return _by_run("results", "From each run's summary.json.", "Key", runs, rows)


def _training(runs: list[_Run]) -> list[Block]:
    histories = {run.name: history for run in runs if (history := run.folder.history())}
    return [training_curves(histories)] if histories else []


def _metric_sections(runs: list[_Run]) -> Iterator[Section]:
    metrics = {name: info for run in runs for name, info in run.manifest.metrics.items()}
    for metric, info in metrics.items():
        found = (one for run in runs for one in run.scores.having(run.manifest.methods, metric))
        if not (methods := list(dict.fromkeys(found))):
            continue
        rows: list[list[Cell]] = [
            [method, *(run.scores.average(method, metric) for run in runs)] for method in methods
        ]
        blocks: list[Block] = [
            info.meaning,
            *_by_run(metric, f"The {info.average}.", "Method", runs, rows),
        ]
        if info.kind == "score":
            blocks += [_forest(runs, metric, methods), *_changes(runs, metric, methods)]
        yield Section(info.title, blocks)


def _forest(runs: list[_Run], metric: str, methods: list[str]) -> Figure:
    caption = "With 95% intervals, where a run has enough groups."
    runs = [run for run in runs if run.scores.having(methods, metric)]

    @figure(metric, caption, 0.8 + (0.08 + 0.06 * len(runs)) * len(methods))
    def block(canvas: Canvas) -> None:
        axes = canvas.subplots()
        dots = {}
        for index, run in enumerate(runs):
            offset = 0.7 * ((index + 0.5) / len(runs) - 0.5)
            for method in run.scores.having(methods, metric):
                place, colour = methods.index(method) + offset, COLOURS[index % len(COLOURS)]
                estimate = run.scores.estimate(method, metric)
                dots[run.name] = dot_with_interval(axes, place, estimate, colour)
        axes.set_yticks(range(len(methods)), methods)
        axes.set_ylim(len(methods) - 0.5, -0.5)
        axes.grid(axis="x")
        canvas.legend(dots.values(), dots, loc="outside lower center", ncols=2)

    return block


def _changes(runs: list[_Run], metric: str, methods: list[str]) -> list[Block]:
    baseline, *others = runs
    rows: list[list[Cell]] = []
    for run in others:
        _, ours, theirs = np.intersect1d(run.ids, baseline.ids, return_indices=True)
        for method in methods:
            change = paired_margin(
                run.scores.values(method, metric)[ours],
                baseline.scores.values(method, metric)[theirs],
                run.scores.groups[ours],
                run.scores.averaged_by(metric),
            )
            if change.n:
                rows.append([run.name, method, *change[:4]])
    caption = f"The paired change from {baseline.name}, on samples with the same id."
    columns = ["Run", "Method", "Change", "Low", "High", "Samples"]
    table = Table(f"{metric}_changes", caption, columns, rows, folded=True)
    return [table.without_empty_columns()] if rows else []


def _by_run(
    name: str, caption: str, first_column: str, runs: list[_Run], rows: list[list[Cell]]
) -> list[Block]:
    table = Table(name, caption, [first_column, *(run.name for run in runs)], rows)
    return [table.without_empty_columns()] if rows else []
