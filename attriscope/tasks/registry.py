"""Which function does each task. They are named, not imported, since each takes seconds to load."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from attriscope.errors import InputError

TASKS = {
    ("train", "video"): "attriscope.tasks.video_training:train",
    ("train", "text"): "attriscope.tasks.text_training:train",
    ("evaluate", "video"): "attriscope.tasks.video_evaluation:evaluate",
    ("evaluate", "text"): "attriscope.tasks.text_evaluation:evaluate",
    ("evaluate", "shift"): "attriscope.tasks.shift:evaluate",
    ("evaluate", "forest"): "attriscope.tasks.forest:evaluate",
}


def find_task(command: str, task: str) -> Callable[..., Any]:
    if (command, task) not in TASKS:
        known = ", ".join(name for owner, name in TASKS if owner == command)
        raise InputError(command, f"it has no task `{task}`", f"Use a recipe for one of: {known}")
    return resolve_name(TASKS[command, task])
