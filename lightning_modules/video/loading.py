"""From what `--ckpt` names to a pulse model that is ready to predict."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from attriscope.datamodules.video.source import all_of
from attriscope.errors import InputError
from attriscope.lightning_modules.checkpoints import KEY, read_checkpoint
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.lightning_modules.video.adapter import AdaptedModule, AdaptedNetwork
from attriscope.lightning_modules.video.classical import OnSkin
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.lightning_modules.video.provenance import training_set
from attriscope.lightning_modules.video.routed_network import RoutedNetwork
from attriscope.lightning_modules.video.toolbox import load_toolbox
from attriscope.lightning_modules.video.toolbox_config import ToolboxConfig
from attriscope.settings import Settings
from attriscope.settings.training import ModelSettings
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_models import DEMOS, ESTIMATORS, PulseModel
from attriscope.xai.video.estimators import Estimator
from attriscope.xai.video.models import PulseNetwork

DEMO_NOTE = "The demo model learned from rendered video only. It is no medical device."
UNKNOWN_SUBJECTS = (
    "The model's training subjects are unknown. If it was trained on this data, its errors here "
    "are too low."
)


@dataclass
class Loaded:
    module: pl.LightningModule
    network: PulseNetwork
    notes: list[str] = field(default_factory=list)
    trained_on: TrainedOn = field(default_factory=TrainedOn)
    checkpoint: bool = False  # Whether a file pins down all that it does.


def load_pulse_model(settings: Settings, path: Path | None) -> Loaded:
    """`path` is the file that `--ckpt` names, if it names one."""
    model, video = settings.objects.model, settings.video
    if model is not None:
        return _adapted(AdaptedNetwork(replace(model, fps=video.fps)), video, [UNKNOWN_SUBJECTS])
    if settings.ckpt == "green":
        estimator = Estimator("green", video.fps, video.band)
        return _adapted(AdaptedNetwork(PulseModel(estimator, name="Green")), video, [])
    if settings.ckpt in ESTIMATORS:
        return _adapted(OnSkin(settings.ckpt, video), video, [])
    if path is None:
        raise InputError(settings.ckpt or "--ckpt", "this is no file of weights", "Check --ckpt")
    if settings.toolbox.path or settings.toolbox.config:
        config = ToolboxConfig(settings.toolbox)
        data_set = config.training_set(path)
        loaded = _adapted(load_toolbox(path, config, video), video, [_training_note(data_set)])
        return replace(loaded, trained_on=TrainedOn.of([all_of(data_set)] if data_set else []))
    module, stamp = load_video_module(path)
    if video.steady and video.normalise not in ("clip", "steady"):
        cause = "these weights expect a whole recording's scaling, which a steadied clip has lost"
        raise InputError("--video.steady", cause, "Add --video.normalise clip")
    settings.model, notes = module.size, [DEMO_NOTE] if settings.ckpt in DEMOS else []
    is_published = stamp.get("published", False)
    network = RoutedNetwork(module.network, module.size, nullcontext, is_published)
    if is_published:
        notes.append(_training_note(training_set(path)))
    return Loaded(module, network, notes, TrainedOn(stamp["trained_on"]), checkpoint=True)


def _training_note(data_set: str) -> str:
    return f"These weights were trained on {data_set}." if data_set else UNKNOWN_SUBJECTS


def _adapted(network: AdaptedNetwork, video: VideoSettings, notes: list[str]) -> Loaded:
    if video.normalise != "none":
        cause = f"{network.name} has its own preprocessing"
        raise InputError("--video.normalise", cause, "Leave it out, or give none")
    network.steadied = video.steady
    return Loaded(AdaptedModule(network), network, notes)


def trial_clip(video: VideoSettings) -> Tensor:
    """The same on every run: the colour of skin, with grain, noise and unsteady light."""
    generator = torch.Generator().manual_seed(0)
    noise = torch.rand(video.frames, 3, video.size, video.size, generator=generator)
    swing = torch.rand(video.frames, 3, 1, 1, generator=generator)
    return torch.tensor([180.0, 130.0, 100.0])[:, None, None] + 30 * noise[0] + 4 * (noise + swing)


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
    if stamp.get("published") and (data_set := training_set(path)):
        stamp["trained_on"] = TrainedOn.of([all_of(data_set)]).saved()
    return module.eval(), stamp
