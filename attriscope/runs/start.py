"""Starting a run: choosing its folder, and recording what it is."""

import sys
from copy import copy
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path

from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.launchers import is_main_process, launched_processes
from attriscope.resolve import RUNS
from attriscope.runs.baseline import checked_baseline
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.format_1 import format_1_identity
from attriscope.runs.identity import check_same_run, identity_of, recipe_of
from attriscope.runs.keys import check_keys
from attriscope.runs.same_answers import AskAgain, require_same_answers
from attriscope.settings import Settings
from attriscope.xai.catalogue import Catalogue

FORMAT_1_METRICS = {"video": ["saco", "skin_coverage", "leakage"], "text": ["saco", "deletion"]}


def as_begun(catalogue: Catalogue, settings: Settings) -> Catalogue:
    """A run that format 1 began keeps its defaults, so that its samples have the same scores."""
    if not format_1_identity(settings):
        return catalogue
    earlier = copy(catalogue)
    earlier.default_methods = list(RunFolder(str(settings.out)).manifest().methods)
    earlier.default_metrics = FORMAT_1_METRICS[catalogue.domain]
    return earlier


def start_run(
    settings: Settings, manifest: Manifest, ask_again: AskAgain | None = None
) -> RunFolder:
    """Open `settings.out`, or a new folder, and record what is about to happen there.

    `ask_again` is for a model whose weights cannot be hashed, such as a function.
    """
    check_keys(settings, manifest)
    baseline = checked_baseline(settings) if settings.baseline else None
    if baseline:
        manifest.identity["baseline"] = digest(asdict(baseline))
    if settings.out is None:
        settings.out = _new_folder(settings, manifest.command)
    run = RunFolder(settings.out)
    manifest.model = manifest.model or settings.ckpt or ""
    manifest.data = manifest.data or settings.data or ""
    manifest.identity = {**manifest.identity, **identity_of(settings, manifest.command)}
    manifest.identity = {"baseline": None, "failed tests": None} | manifest.identity
    manifest.facts["run/version"] = version("attriscope")
    if run.manifest_path.exists():
        manifest.notes += check_same_run(run, manifest.identity)
        if ask_again is not None:
            require_same_answers(run, ask_again)
    elif is_main_process() and run.path.exists() and not _is_empty_folder(run.path):
        raise InputError(run.path, "it exists and is not a run folder", "Give another --out")
    if is_main_process():
        _withdraw_verdict(run, settings)
        run.write_manifest(manifest)
        run.write_config(recipe_of(settings))
        if baseline:
            run.write_baseline(baseline)
    return run


def _withdraw_verdict(run: RunFolder, settings: Settings) -> None:
    """If this command is killed, an earlier one's verdict must not pass for its own."""
    for name in ("junit.xml", "summary.md"):
        (run.path / name).unlink(missing_ok=True)
    if settings.require and run.summary_path.exists():
        unmet = {"require/met": 0, "require/not_met": len(settings.require)}
        run.write_summary(run.summary() | unmet)


def _new_folder(settings: Settings, command: str) -> str:
    if launched_processes() > 1 or settings.trainer.nodes > 1:
        raise InputError("--out", "several processes need one folder to share", "Give --out")
    stem = f"{command}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:  # Runs of a sweep can start in the same second.
            continue
    if settings.trainer.devices > 1:
        sys.argv += ["--out", str(folder)]  # Lightning starts the other processes from these.
    return str(folder)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and all(entry.name.startswith(".") for entry in path.iterdir())
