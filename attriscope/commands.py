"""What the command line and the Python API both do."""

from typing import TYPE_CHECKING, Any

from attriscope.resolve import resolve
from attriscope.tasks.registry import find_task

if TYPE_CHECKING:
    from attriscope.runs.folder import RunFolder


def run_command(command: str, flags: dict[str, Any]) -> "RunFolder":
    """Resolve the settings, do the task, and publish its results from the main process."""
    settings = resolve(command, flags)
    run = find_task(command, settings.task)(settings)

    from attriscope.report.publish import publish
    from attriscope.runs.start import is_main_process

    if is_main_process():
        publish(run, settings.wandb)
    return run
