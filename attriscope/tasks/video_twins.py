"""Scoring the methods on telling a pulse model from copies that learned a planted shortcut."""

import copy
from collections.abc import Sequence

from attriscope.callbacks.twins import ExplainTwins
from attriscope.datamodules.video.module import VideoPrediction
from attriscope.errors import InputError
from attriscope.lightning_modules.video.freezing import frozen
from attriscope.lightning_modules.video.loading import Loaded, load_pulse_model
from attriscope.resolve import checkpoint_file
from attriscope.runs.folder import RunFolder
from attriscope.runs.start import start_run
from attriscope.settings import Settings
from attriscope.tasks.video_data import chosen_clips, data_identity, evaluation_clips
from attriscope.tasks.video_evaluation import planned
from attriscope.trainers import predict
from attriscope.xai.score import MetricInfo


def evaluate(settings: Settings) -> RunFolder:
    if settings.metrics:
        raise InputError("--metrics", "this experiment has a score of its own", "Leave it out")
    model = load_pulse_model(settings, checkpoint_file(settings.ckpt or ""))
    with frozen(model.network.network):
        return _evaluate(model, settings)


def _evaluate(model: Loaded, settings: Settings) -> RunFolder:
    scored = copy.copy(settings)
    scored.metrics = ["planted_mass", "cues"]
    plan, manifest = planned(model, scored)
    if not {"gradients", "weights"} <= set(model.network.capabilities):
        raise InputError(
            manifest.model or settings.ckpt or "--ckpt",
            "a copy of it is trained by gradients on its weights, and this model has none",
            "Give a torch network, or use --config audit",
        )
    plan.methods = [one for one in plan.methods if one.name not in plan.unperturbed]
    manifest.task, manifest.metrics = "video_twins", _scores(settings.twins.shortcuts)
    manifest.methods = {one.name: one.description for one in plan.methods}
    clips = evaluation_clips(settings, model.trained_on, manifest)
    manifest.identity |= data_identity(settings)
    chosen = chosen_clips(clips, settings)
    manifest.planned = len(chosen)
    run = start_run(settings, manifest)
    twins = ExplainTwins(run, plan, settings, clips, chosen)
    predict(model.module, VideoPrediction(clips, chosen, run.samples), [twins], settings)
    return run


def _scores(shortcuts: Sequence[str]) -> dict[str, MetricInfo]:
    scores = {}
    for name in shortcuts:
        meaning = (
            f"The share of the trained copy's map on the {name}, less that of the model's map."
        )
        scores[f"{name}_gap"] = MetricInfo(f"{name.title()} gap", meaning, True, "mean")
    return scores
