"""Everything that a user reads, made from the run folder alone."""

import math
import pkgutil
from importlib import import_module
from typing import Any

import numpy as np

from attriscope.analysis.scores import Results
from attriscope.analysis.tests import Conclusions, conclude
from attriscope.report.blocks import Analysis, Block, Section
from attriscope.report.browsing import pack_samples
from attriscope.report.ci_files import write_junit, write_markdown
from attriscope.report.csv_files import RECORD_COLUMNS, record_rows, write_csv
from attriscope.report.drawing import FORMATS, save_figure
from attriscope.report.findings import (
    findings_table,
    requirements_table,
    shareable_result,
    tests_table,
)
from attriscope.report.latex import write_latex
from attriscope.report.overview import averages, caveats, glossary, note_if_unfinished
from attriscope.report.page import report_facts, source_of, write_report
from attriscope.report.privacy import Sharing
from attriscope.report.terminal import Terminal
from attriscope.report.tracking import log_results, remove_personal_copies
from attriscope.report.training import training
from attriscope.report.verdict import verdict
from attriscope.runs.folder import RunFolder
from attriscope.settings.reporting import WandbSettings

# By task, what adds its own sections: a module with `analyse(results)`, or a package of such.
ANALYSES = {
    "video": "attriscope.report.video",
    "text": "attriscope.report.text",
    "video_twins": "attriscope.report.video.twins",
    "text_twins": "attriscope.report.text.twins",
    "shift": "attriscope.report.shift",
    "forest": "attriscope.report.forest",
}
# By task, the module whose `viewer(results)` shows single samples.
VIEWERS = {
    "video": "attriscope.report.video.player",
    "text": "attriscope.report.text.reader",
    "forest": "attriscope.report.text.reader",
}


def publish(run: RunFolder, wandb_settings: WandbSettings, verbose: bool = False) -> None:
    """Write the run's tables, summary and report, copy them to W&B, and print the results."""
    _publish(read_results(run), wandb_settings, Terminal(verbose))


def report_again(run: RunFolder, verbose: bool = False, **chosen: Any) -> None:
    """`attriscope report`. The other keywords replace the run's own `ReportSettings`."""
    if "private" in chosen:  # Kept, so that no later page or comparison shows what this one hides.
        config = run.config()
        config.setdefault("report", {})["private"] = chosen["private"]
        run.write_config(config)
    results = read_results(run, **chosen)
    note_if_unfinished(results)
    _publish(results, WandbSettings(mode="disabled"), Terminal(verbose))


def render(results: Results, analysis: Analysis) -> None:
    """All that is drawn or typeset, which no result depends on."""
    folder = results.run.path
    for figure in analysis.figures():
        save_figure(figure, folder / "figures")
    source = source_of(report_facts(results, analysis.summary, results.settings.private))
    for table in analysis.tables():
        write_latex(folder / "tables" / f"{table.name}.tex", table, source)
    samples = None
    if home := VIEWERS.get(results.manifest.task):
        samples = pack_samples(results, import_module(home).viewer(results), analysis.findings)
    write_report(results, analysis, samples, folder, results.settings.private)


def read_results(run: RunFolder, **chosen: Any) -> Results:
    if run.manifest().task != "video":
        return Results(run, **chosen)
    from attriscope.analysis.video.clips import Clips

    return Clips(run, **chosen)


def _publish(results: Results, wandb_settings: WandbSettings, terminal: Terminal) -> None:
    run = results.run
    write_csv(run.path / "records.csv", RECORD_COLUMNS, record_rows(run))
    analysis, concluded = _analyse(results)
    run.write_summary({key: _json_value(value) for key, value in analysis.summary.items()})
    run.write_findings(analysis.findings)
    for table in [*analysis.tables(), findings_table(analysis.findings)]:
        write_csv(run.path / "tables" / f"{table.name}.csv", table.columns, table.rows)

    private = results.settings.private
    shared = Sharing(results, analysis.tests).analysis(analysis)
    shown = shared if private else analysis
    lines = _forget_personal(run) if private else []
    if concluded.tests or results.config.get("require"):
        _write_ci_files(run, concluded, shown, private)
    render(results, _with_findings(shown))
    terminal.results(results, analysis)  # W&B takes a second, or with no network far longer.
    sent = shown if wandb_settings.personal else shared
    lines += log_results(results, wandb_settings, _with_findings(sent), _with_findings(shown))
    write_csv(run.path / "stand_ins.csv", ["stand_in", "name"], results.stand_ins.key())
    terminal.ending(results, concluded, lines)


def _with_findings(analysis: Analysis) -> Analysis:
    return analysis + Analysis(attachments=[findings_table(analysis.findings)])


def _forget_personal(run: RunFolder) -> list[str]:
    """An earlier report of the run, which was not private, may have drawn or logged anything."""
    drawn = (f"figures/*.{kind}" for kind in [*FORMATS, "gif"])
    for pattern in [*drawn, "tables/*.tex", run.report_path.name]:
        for path in run.path.glob(pattern):
            path.unlink()
    return remove_personal_copies(run)


def _analyse(results: Results) -> tuple[Analysis, Conclusions]:
    manifest = results.manifest
    analysis = (
        Analysis({"task": manifest.task, "command": manifest.command, **manifest.facts})
        + verdict(manifest, results.scores)
        + training(results.run)
        + averages(manifest, results.scores)
        + _task_analysis(results)
        + caveats(results)
        + glossary(manifest, results.scores)
    )
    found = conclude(results, analysis.summary, analysis.findings, analysis.tests)
    tables: list[Block] = [requirements_table(found.requirements)] if found.requirements else []
    if found.tests:
        tables.append(tests_table(found.tests, found.changes))
    sections = [Section("Tests", tables, "model", shareable=True)] if tables else []
    sections += analysis.sections
    whole = Analysis(found.summary, sections, analysis.attachments, found.findings, found.tests)
    return whole, found


def _write_ci_files(run: RunFolder, found: Conclusions, shown: Analysis, private: bool) -> None:
    required, tests = found.requirements, found.tests
    if private:  # A build's page is seen by many.
        required = [one._replace(text=f"requirement {n}") for n, one in enumerate(required, 1)]
        tests = [*map(shareable_result, tests)]
    write_junit(run.path / "junit.xml", required, tests, found.changes)
    write_markdown(run.path / "summary.md", required, shown.findings, shown.summary)


def _task_analysis(results: Results) -> Analysis:
    if results.manifest.task not in ANALYSES:
        return Analysis()
    home = import_module(ANALYSES[results.manifest.task])
    inside = pkgutil.iter_modules(getattr(home, "__path__", []), f"{home.__name__}.")
    modules = [home, *(import_module(one.name) for one in inside)]
    return sum((one.analyse(results) for one in modules if hasattr(one, "analyse")), Analysis())


def _json_value(value: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(plain, float) and not math.isfinite(plain) else plain
