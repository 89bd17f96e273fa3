"""What the command line and the Python API both do."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from attriscope.errors import InputError
from attriscope.launchers import is_main_process
from attriscope.resolve import resolve
from attriscope.settings import Objects, Settings

if TYPE_CHECKING:
    from attriscope.runs.folder import RunFolder

# Modules of `tasks`, named and not imported, since each takes seconds to load.
TASKS = {
    "train": {"video": "video_training", "text": "text_training"},
    "evaluate": {
        "video": "video_evaluation",
        "text": "text_evaluation",
        "shift": "shift",
        "forest": "forest",
    },
}
EXPERIMENTS = {
    ("audit", "video"): "video_evaluation",
    ("audit", "text"): "text_audit",
    ("twins", "video"): "video_twins",
    ("twins", "text"): "text_twins",
}


def run_command(
    command: str,
    flags: dict[str, Any],
    objects: Objects | None = None,
    loading: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> "RunFolder":
    """Resolve the settings, do the task, and publish its results from the main process."""
    with loading():
        settings = resolve(command, flags, objects)
        task = _find_task(command, settings)
    run = task(settings)

    from attriscope.report.publish import publish

    if is_main_process():
        publish(run, settings.wandb, settings.verbose)
    return run


def _find_task(command: str, settings: Settings) -> Callable[[Settings], "RunFolder"]:
    task, experiment = settings.task, settings.experiment
    if task not in TASKS[command]:
        remedy = f"Use a recipe for one of: {', '.join(TASKS[command])}"
        raise InputError(command, f"it has no task `{task}`", remedy)
    if experiment and (command == "train" or (experiment, task) not in EXPERIMENTS):
        cause = "this experiment examines a video or text model"
        raise InputError(
            experiment, cause, f"Run: attriscope evaluate --config {experiment} --ckpt CKPT"
        )
    module = EXPERIMENTS[experiment, task] if experiment else TASKS[command][task]
    return resolve_name(f"attriscope.tasks.{module}:{command}")
