"""Everything that a user reads, made from the run folder alone."""

import math
from importlib import import_module
from typing import Any

import numpy as np

from attriscope.report.averages import averages, glossary
from attriscope.report.blocks import Analysis
from attriscope.report.caveats import caveats
from attriscope.report.csv_files import RECORD_COLUMNS, record_rows, write_csv
from attriscope.report.formatting import counted
from attriscope.report.page import write_page
from attriscope.report.scores import Scores
from attriscope.report.terminal import print_results
from attriscope.report.tracking import log_results
from attriscope.report.training import training
from attriscope.report.verdict import verdict
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.settings.reporting import WandbSettings

# By task, the module whose `analyse(run)` adds that task's own sections.
ANALYSES = {
    "video": "attriscope.report.video.analysis",
    "text": "attriscope.report.text.analysis",
    "shift": "attriscope.report.shift.analysis",
    "forest": "attriscope.report.forest",
}


def publish(run: RunFolder, wandb_settings: WandbSettings) -> None:
    """Write the run's tables, summary and report, copy them to W&B, and print the results."""
    manifest = run.manifest()
    write_csv(run.path / "records.csv", RECORD_COLUMNS, record_rows(run))
    scores = Scores(run.samples, manifest.metrics)
    analysis = (
        Analysis({"task": manifest.task, "command": manifest.command, **manifest.facts})
        + verdict(manifest, scores)
        + training(run)
        + _task_analysis(run, manifest)
        + averages(manifest, scores)
        + caveats(run, manifest, scores)
        + glossary(manifest, scores)
    )
    run.write_summary({key: _json_value(value) for key, value in analysis.summary.items()})
    for table in analysis.tables():
        write_csv(run.path / "tables" / f"{table.name}.csv", table.columns, table.rows)
    title = (
        f"{manifest.task.capitalize()} {'training' if manifest.command == 'train' else 'report'}"
    )
    write_page(run.report_path, title, _facts(manifest, scores), analysis.sections)
    wandb_lines = log_results(run, wandb_settings, analysis)
    print_results(manifest, analysis, [*wandb_lines, f"Report: {run.report_path}"])


def _task_analysis(run: RunFolder, manifest: Manifest) -> Analysis:
    if manifest.task not in ANALYSES:
        return Analysis()
    return import_module(ANALYSES[manifest.task]).analyse(run)


def _facts(manifest: Manifest, scores: Scores) -> dict[str, str]:
    skipped = scores.skipped.total()
    left_out = [
        counted(count, noun)
        for count, noun in [(len(manifest.skipped_inputs), "input"), (skipped, "sample")]
        if count
    ]
    samples = f"{scores.count - skipped:,} from {counted(len(scores.group_names), 'group')}"
    facts = {
        "Model": manifest.model,
        "Data": manifest.data,
        "Samples": samples if scores.count else "",
        "Skipped": f"{' and '.join(left_out)}; see Notes" if left_out else "",
    }
    return {name: value for name, value in facts.items() if value}


def _json_value(value: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(plain, float) and not math.isfinite(plain) else plain
