"""From a checkpoint to a RhythmFormer that is ready to predict."""

from pathlib import Path
from typing import Any

from attriscope.errors import InputError
from attriscope.lightning_modules.checkpoints import KEY, read_checkpoint
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.settings.training import ModelSettings
from attriscope.settings.video_data import VideoSettings


def load_video_module(path: Path) -> tuple[RhythmFormerModule, dict[str, Any]]:
    """The module, and the checkpoint's stamp."""
    checkpoint = read_checkpoint(path)
    stamp = checkpoint[KEY]
    if stamp["task"] != "video":
        raise InputError(path, f"this is a {stamp['task']} model", "Give a video model")
    video = VideoSettings(**stamp["recipe"]["video"])
    module = RhythmFormerModule(ModelSettings(**stamp["recipe"]["model"]), video.fps, video.band)
    try:
        module.load_state_dict(checkpoint["state_dict"])
    except (RuntimeError, KeyError) as error:
        raise InputError(
            path, "its weights do not fit the network that it names", "Copy it again"
        ) from error
    if not all(value.isfinite().all() for value in module.state_dict().values()):
        raise InputError(path, "some of its weights are not numbers", "Train at a lower rate")
    return module.eval(), stamp
