"""`--baseline`: an earlier run whose samples and tests a new one takes over."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from attriscope.errors import InputError
from attriscope.importing import code_digest, names_code
from attriscope.runs.folder import RunFolder
from attriscope.settings import Settings
from attriscope.settings.video_data import FILE_SETTINGS
from attriscope.xai.audit.choosing import OUR_TESTS, choose_tests, is_ours
from attriscope.xai.audit.test import Audit
from attriscope.xai.declarations import name_of
from attriscope.xai.samples import TextSample

MEASURES = ("accuracy", "f1", "error", "hr_error")  # The model's records; the first that it has.
# What chose its samples and shaped its tests. Nothing here can name code.
INHERITED = (
    *("task", "experiment", "data", "limit", "seed", "budget", "include_trained"),
    *("corpus", "segments", "phrases", "render", "skin"),
)
IN_MEMORY = "(in memory)"


@dataclass
class Baseline:
    """What a comparison needs of a run. The new run keeps a copy, as `baseline.json`."""

    audit: Audit
    measure: str
    scores: dict[str, float]  # By sample.
    groups: dict[str, str]  # Of the samples that the model answered.
    classes: int = 0  # How many a text classifier gave to any of them.

    @classmethod
    def of(cls, run: RunFolder) -> "Baseline":
        values: dict[str, dict[str, float]] = {one: {} for one in MEASURES}
        groups, classes = {}, set()
        is_classifier = run.manifest().facts.get("model/outputs") == "classes"
        for sample in (one for one in run.samples if not one.skipped):
            groups[sample.id] = sample.group
            if is_classifier and isinstance(sample, TextSample) and sample.log_odds:
                classes.add(sample.log_odds.index(max(sample.log_odds)))
            for method, metric, value, _ in sample.records:
                if method == "model" and metric in values and value is not None:
                    values[metric][sample.id] = value
        measure = next((one for one in MEASURES if values[one]), "")
        return cls(run.audit() or Audit(), measure, values.get(measure, {}), groups, len(classes))

    @classmethod
    def kept_in(cls, run: RunFolder) -> "Baseline | None":
        if (saved := run.baseline()) is None:
            return None
        return replace(cls(**saved), audit=Audit.from_json(saved["audit"]))


def finished_audit(path: str | PathLike[str], flag: str) -> Audit:
    """That of a run folder, if its tests can be used again."""
    run = RunFolder(path := Path(path).expanduser())
    run.manifest()
    audit = run.audit()
    if audit is None:
        cause = f"this run has no tests for {flag} to use"
        raise InputError(path, cause, "Make it with --config audit")
    if any(one.judged_failed is not None for one in audit.outcomes.values()):
        cause = "it has format 2, which kept the results of its tests and not their changes"
        raise InputError(path, cause, "Audit the old model again")
    if not audit.finished:
        raise InputError(path, "its audit is unfinished", "Repeat its command with the same --out")
    return audit


def inherited_settings(path: str) -> dict[str, Any]:
    """The baseline's settings that the new run starts from. The user's code is never among them."""
    finished_audit(path, "--baseline")
    config = RunFolder(path).config()
    inherited = {name: config[name] for name in INHERITED if name in config}
    if config["tests"] is not None:
        known = OUR_TESTS[config["task"]]
        inherited["tests"] = [one for one in config["tests"] if is_ours(one, known)]
    if config["methods"] == []:  # Other methods may not suit the new model.
        inherited["methods"] = []
    if config["metrics"] == [] or config["experiment"] is None:  # They may ask for tests.
        inherited["metrics"] = [one for one in config["metrics"] or () if not names_code(one)]
    inherited["video"] = {name: config["video"][name] for name in FILE_SETTINGS}
    return inherited | {"report": {"private": config["report"]["private"]}}


def checked_baseline(settings: Settings) -> Baseline:
    """A run folder never names code to import, so its own tests must be named again."""
    path = str(settings.baseline)
    if settings.out and Path(settings.out).resolve() == Path(path).resolve():
        raise InputError("--out", "it is the baseline's folder", "Give another")
    baseline = Baseline.of(RunFolder(path))
    own = {one.test.id for one in baseline.audit.outcomes.values() if one.test.kind == "own"}
    named = {name_of(one): one for one in own_functions(settings)}
    if missing := sorted(own - named.keys()):
        cause = f"it has tests of your own: {', '.join(missing)}"
        raise InputError("--baseline", cause, "Name them again with --tests")
    identity = RunFolder(path).manifest().identity
    for name in sorted(own):
        if identity.get(f"code of {name}") != code_digest(named[name])[1]:
            cause = f"your test {name} has been edited since, so its results cannot be paired"
            raise InputError("--baseline", cause, "Audit the old model again with this code")
    return baseline


def own_functions(settings: Settings) -> list[Callable[..., Any]]:
    choices = settings.with_functions(settings.tests) or []
    return list(choose_tests(choices, OUR_TESTS.get(settings.task, {})).own.values())
