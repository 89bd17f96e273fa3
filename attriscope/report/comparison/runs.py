"""The compared runs: their names, and how they differ."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from attriscope.analysis.comparison import PairedRun
from attriscope.analysis.formatting import printable
from attriscope.errors import InputError
from attriscope.report.blocks import Block, Cell, Section, Table
from attriscope.report.notebook import findings_frame
from attriscope.report.page import fill
from attriscope.report.privacy import Sharing
from attriscope.report.publish import read_results
from attriscope.report.shareable_keys import shareable_config, shareable_row
from attriscope.report.training import training_curves
from attriscope.runs.folder import RunFolder

HEADLINES = ("hr/", "waveform/", "model/accuracy", "train/", "val/", "test/", "shift/", "planted/")
MOST_FINDINGS = 4


class Compared(PairedRun):
    def __init__(self, folder: RunFolder) -> None:
        self.summary = folder.summary()
        super().__init__(read_results(folder))
        self.folder, self.manifest = folder, self.results.manifest
        self.name = _model_name(self.manifest.model)
        self.config, self.history = self.results.config, folder.history()
        self.private = self.results.settings.private

    def make_private(self, number: int) -> None:
        """Keep only what may be shared, so that a table of its name and values may be too."""
        self.name, self.private = f"run {number}", True
        self.summary = Sharing(self.results).keys.of(self.summary)
        self.config = shareable_config(self.config, self.manifest)
        self.history = [shareable_row(row) for row in self.history]


def read_runs(folders: list[Path]) -> list[Compared]:
    """Each is named for its model, and where that is not enough, by its folder."""
    paths = list(dict.fromkeys(path.resolve() for path in folders))
    if len(paths) < 2:
        raise InputError("compare", "fewer than two different runs are given", "Add a run folder")
    runs = [Compared(RunFolder(path)) for path in paths]
    shared = os.path.commonpath([path.parent for path in paths])
    places = [printable(str(path.relative_to(shared))) for path in paths]
    counts = Counter(run.name or place for run, place in zip(runs, places, strict=True))
    for run, place in zip(runs, places, strict=True):
        if not run.name or counts[run.name] > 1:
            run.name = f"{run.name} ({place})" if run.name else place
    if any(run.private for run in runs):  # One run's wish holds for them all.
        for number, run in enumerate(runs, start=1):
            run.make_private(number)
    return runs


def overview(runs: list[Compared]) -> list[Section]:
    private = runs[0].private
    histories = {run.name: run.history for run in runs if run.history}
    curves = [replace(training_curves(histories), shareable=private)] if histories else []
    return [
        Section("Findings", _findings(runs), "model"),
        Section("Results", [_runs(runs), *_headlines(runs), *curves], "model", shareable=True),
        Section("Settings", _settings(runs), "notes", shareable=True),
    ]


def by_run(
    name: str, caption: str, first_column: str, runs: list[Compared], rows: list[list[Cell]]
) -> list[Block]:
    """Of the runs' summaries, settings or scores."""
    columns = [first_column, *(run.name for run in runs)]
    table = Table(name, caption, columns, rows, shareable=runs[0].private, words=columns)
    return [table.without_empty_columns()] if rows else []


def _model_name(model: str) -> str:
    path = PurePath(model)
    if path.parent.name == "checkpoints" and path.parent.parent.name:  # A training's folder.
        return printable(path.parent.parent.name)
    return printable(path.stem if path.suffix in (".ckpt", ".pth") else path.name)


def _findings(runs: list[Compared]) -> list[Block]:
    found = {}
    for run in runs:
        found[run.name] = findings_frame(run.folder)["finding"].tolist()[:MOST_FINDINGS]
    return [fill("compared_findings.html", found=found)] if any(found.values()) else []


def _runs(runs: list[Compared]) -> Table:
    rows: list[list[Cell]] = [
        [
            run.name,
            f"{run.manifest.command} {run.manifest.task}",
            run.manifest.facts.get("model/architecture"),
            run.manifest.data,
            run.summary.get("samples/done"),
            len(run.shared_with(runs[0])[0]) if run is not runs[0] else None,
        ]
        for run in runs
    ]
    columns = ["Run", "Task", "Architecture", "Data", "Samples", "Shared with the first"]
    caption = "The runs. Their averages compare fairly only where the runs share their samples."
    return Table(
        "runs", caption, columns, rows, shareable=runs[0].private, words=["Run", "Task"]
    ).without_empty_columns()


def _headlines(runs: list[Compared]) -> list[Block]:
    keys = dict.fromkeys(
        key
        for run in runs
        for key, value in run.summary.items()
        if key.startswith(HEADLINES) and not key.endswith("_n") and value is not None
    )
    rows = [[key, *(run.summary.get(key) for run in runs)] for key in keys]
    return by_run("results", "The main results of each run.", "Key", runs, rows)


def _settings(runs: list[Compared]) -> list[Block]:
    configs = [_flat(run.config) for run in runs]
    keys = dict.fromkeys(key for config in configs for key in config if key != "out")
    rows: list[list[Cell]] = [
        [key, *(config.get(key) for config in configs)]
        for key in keys
        if len({config[key] for config in configs if key in config}) > 1
    ]
    return by_run("settings", "The settings in which the runs differ.", "Setting", runs, rows)


def _flat(config: dict[str, Any]) -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in config.items():
        inner = value.items() if isinstance(value, dict) else [("", value)]
        flat |= {f"{name}.{key}".rstrip("."): str(one) for key, one in inner}
    return flat
