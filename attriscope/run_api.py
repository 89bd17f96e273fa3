"""The two commands, and their results, from Python."""

from collections.abc import Callable
from os import PathLike, fspath
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from attriscope.commands import run_command
from attriscope.errors import InputError
from attriscope.report import notebook
from attriscope.report.csv_files import RECORD_COLUMNS, record_rows
from attriscope.runs.baseline import own_functions
from attriscope.runs.folder import RunFolder
from attriscope.settings import Objects, Settings
from attriscope.settings.recipes import split_names
from attriscope.xai.declarations import name_of


class Run:
    """A finished run folder. Reading it loads no model."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self._folder = RunFolder(self.path)
        self.summary: dict[str, Any] = self._folder.summary()
        self._tests: Any = None  # As given, with the user's functions, which no file keeps.
        self.skipped_inputs: dict[str, str] = self._folder.manifest().skipped_inputs

    @property
    def passed(self) -> bool:
        """False if one of its requirements is not met, or if it is unfinished."""
        audit = self._folder.audit()
        is_finished = not self.summary.get("run/unfinished") and (audit is None or audit.finished)
        return is_finished and not self.summary.get("require/not_met")

    def tests(self) -> pd.DataFrame:
        """The rows of `tables/tests.csv`."""
        return notebook.table_frame(self._folder, "tests", ["test", "status", "variant", "note"])

    def __fspath__(self) -> str:
        return fspath(self.path)

    def records(self) -> pd.DataFrame:
        """The rows of `records.csv`."""
        return pd.DataFrame(record_rows(self._folder), columns=RECORD_COLUMNS)

    def findings(self) -> pd.DataFrame:
        """The rows of `tables/findings.csv`, the most important first."""
        return notebook.findings_frame(self._folder)

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each sample."""
        return notebook.run_frame(self._folder)

    def _repr_html_(self) -> str:
        return notebook.run_html(self._folder)

    def sample(self, sample_id: str) -> dict[str, Any]:
        """What is saved of a sample, such as a text's spans and scores, and a clip's arrays."""
        samples = self._folder.samples
        if sample_id not in samples:
            raise InputError(self.path, f"it has no sample {sample_id!r}", "See records.csv")
        found = samples.read(sample_id)
        has_arrays = self.summary["task"] == "video" and not found.skipped
        has_arrays |= self.summary["task"] == "video_twins" and bool(found.records)
        arrays: dict[str, np.ndarray] = samples.arrays(sample_id) if has_arrays else {}
        saved = found.as_json()
        return {name: saved[name] for name in saved if name not in ("records", "seconds")} | arrays


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(one) for name, one in value.items()}
    if isinstance(value, tuple):
        return list(value)
    return fspath(value) if isinstance(value, PathLike) else value


def _in_memory(settings: dict[str, Any]) -> tuple[dict[str, Any], Objects]:
    """The settings with a name in place of each object, and the objects."""
    named, objects = dict(settings), Objects()
    for flag, kind in (("ckpt", "model"), ("data", "data")):
        if not isinstance(given := settings.get(flag), str | PathLike | None):
            setattr(objects, kind, given)
            main = given[0] if kind == "model" and isinstance(given, tuple) and given else given
            named[flag] = f"{name_of(main)} (in memory)"
    for flag in ("methods", "metrics", "tests"):
        if not isinstance(given := settings.get(flag), str | None):
            choices = [given] if callable(given) else given
            named[flag] = [_remembered(one, objects) if callable(one) else one for one in choices]
    return named, objects


def _remembered(function: Callable[..., Any], objects: Objects) -> str:
    name = name_of(function)
    if objects.functions.setdefault(name, function) != function:
        raise InputError(name, "two functions have this name", "Rename one of them")
    return name


def _tests_for(settings: dict[str, Any]) -> Any:
    """Those that are given, or else those that an earlier `Run` of this process was given."""
    earlier = settings.get("baseline") or settings.get("fix")
    return settings.get("tests") or (earlier._tests if isinstance(earlier, Run) else None)


def _run(command: str, settings: dict[str, Any]) -> Run:
    settings, objects = _in_memory(settings | {"tests": _tests_for(settings)})
    flags = {name: _plain(value) for name, value in settings.items() if value is not None}
    if flags.get("trainer", {}).get("devices", 1) != 1:
        raise InputError("trainer", "several devices restart the program", "Use the command line")
    return Run(run_command(command, split_names(flags), objects).path)


def train(**settings: Any) -> Run:
    """`attriscope train`. Flags are keywords, and sections dicts: `optimiser={"epochs": 2}`."""
    return _run("train", settings)


def evaluate(ckpt: Any = None, **settings: Any) -> Run:
    """`attriscope evaluate`, with keywords as for `train`.

    `ckpt` may also be a model in memory, `data` a list of texts, a DataFrame or a `Dataset`, and
    any of the `methods`, `metrics` and `tests` a function.
    """
    run = _run("evaluate", {"ckpt": ckpt, **settings})
    run._tests = _tests_for(settings)
    return run


def augment(run: Run | str | PathLike[str], tests: Any = None) -> Callable[..., Any]:
    """The changes of the tests that an audit failed, as a function for your own training.

    For texts it is `change(text)` or `change(first, second)`. For video it is `change(clip)`, or
    `change(clip, wave)`, which also uses the tests that change the rate and gives the new wave.
    Each call is a fresh draw, unless you give it `seed=`. Keep the audit's samples out of training.

    Args:
        run: The audit, or its folder.
        tests: Its tests of your own, if `run` is not what `evaluate` returned.
    """
    from attriscope.tasks.mending import augmentation

    named, objects = _in_memory({"tests": _tests_for({"tests": tests, "fix": run})})
    settings = Settings(task=RunFolder(run).manifest().task, **split_names(named))
    settings.objects = objects
    return cast(Callable[..., Any], augmentation(fspath(run), own_functions(settings), "augment"))
