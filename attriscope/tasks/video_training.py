"""Training RhythmFormer, and testing it at the end."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial

import numpy as np
import pytorch_lightning as pl
from torch import Tensor

from attriscope.callbacks.clips import ExplainClips
from attriscope.datamodules.video.module import VideoPrediction, VideoTraining
from attriscope.errors import InputError
from attriscope.lightning_modules.checkpoints import read_checkpoint
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.lightning_modules.video.loading import load_video_module, trial_clip
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.resolve import checkpoint_file
from attriscope.runs.baseline import own_functions
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.start import start_run
from attriscope.settings import Settings
from attriscope.tasks.mending import augmentation, record_fix
from attriscope.tasks.video_data import data_identity, training_parts
from attriscope.trainers import fit, predict
from attriscope.xai.plan import Plan
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.interference import add_random_interference


def train(settings: Settings) -> RunFolder:
    video, optimiser = settings.video, settings.optimiser
    settings.model.check_clip(video.size, video.frames)
    plan = Plan(VIDEO)
    manifest = Manifest("video", "train")
    change = augmentation(settings.fix, own_functions(settings)) if settings.fix else None
    clips, validation, test, seen = training_parts(settings, manifest)
    manifest.identity |= data_identity(settings)

    picked = "validation" if validation is not None and settings.split.validation_share else "last"
    if optimiser.pick_on_test:
        if test is None:
            raise InputError("--optimiser.pick_on_test", "there is no test set", "Leave it out")
        validation, picked = test, "test"
        manifest.notes.append("The epoch was picked on the test subjects, which flatters the test.")
    if test is None:
        manifest.notes.append("No subject was left to test on.")
    manifest.facts |= {"train/clips": len(clips), "train/picked_on": picked}

    pl.seed_everything(settings.seed, verbose=False)
    module = RhythmFormerModule(
        settings.model,
        video.fps,
        video.band,
        optimiser.learning_rate,
        optimiser.time_weight,
        video.estimator,
    )
    trained_on = TrainedOn.of(seen)
    if settings.ckpt is not None:
        trained_on |= _start_from(settings.ckpt, module)
    if change:
        record_fix(change, str(settings.fix), manifest)
    run = start_run(settings, manifest)
    data = VideoTraining(
        clips,
        validation,
        video,
        batch_size=optimiser.batch_size,
        augmented=optimiser.augment,
        seed=settings.seed,
        workers=settings.trainer.workers,
        alter=partial(_alter, settings, change) if optimiser.rivals or change else None,
    )
    fit(module, data, settings, run, trained_on, None if picked == "last" else "val/loss")
    if test is not None:
        module.load_state_dict(read_checkpoint(run.picked_checkpoint())["state_dict"])
        module.pulse_network(nullcontext).check(trial_clip(video))
        writer = ExplainClips(run.samples, plan, video, settings.explain, None, settings.seed)
        predict(module, VideoPrediction(test, range(len(test)), run.samples), [writer], settings)
    return run


def _alter(
    settings: Settings,
    change: Callable[..., tuple[Tensor, Tensor]] | None,
    picture: Tensor,
    label: Tensor,
    random: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    if change:
        picture, label = change(picture, label, seed=int(random.integers(2**32)))
    if settings.optimiser.rivals:
        picture = add_random_interference(picture, random, settings.video.fps, settings.video.band)
    return picture, label


def _start_from(ckpt: str, module: RhythmFormerModule) -> TrainedOn:
    """Take over a checkpoint's weights, and give what they were trained on."""
    path = checkpoint_file(ckpt)
    if path is None:
        raise InputError(ckpt, "this is no checkpoint file", "Give a RhythmFormer's, or `demo`")
    earlier, stamp = load_video_module(path)
    if earlier.size != module.size:
        flags = " ".join(f"--model.{name} {one}" for name, one in asdict(earlier.size).items())
        raise InputError(ckpt, "its network has another size", f"Give {flags}")
    module.load_state_dict(earlier.state_dict())
    return TrainedOn(stamp["trained_on"])
