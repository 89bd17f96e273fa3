"""Scoring the methods on telling a pulse model from its twins."""

from collections.abc import Sequence

from attriscope.callbacks.twins import ExplainTwins
from attriscope.datamodules.video.module import VideoPrediction
from attriscope.errors import InputError
from attriscope.lightning_modules.video.loading import load_video_module
from attriscope.resolve import checkpoint_file
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.start import start_run
from attriscope.settings import Settings
from attriscope.tasks.video_data import chosen_clips, data_identity, evaluation_clips
from attriscope.trainers import predict
from attriscope.xai.plan import Plan
from attriscope.xai.score import MetricInfo
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.models import AttentionNetwork


def evaluate(settings: Settings) -> RunFolder:
    methods, metrics = settings.choices()
    if metrics:
        raise InputError("--metrics", "twins have a score of their own", "Leave it out")
    module, stamp = load_video_module(checkpoint_file(settings.ckpt))
    plan = Plan.of(VIDEO, methods, ["planted_mass"], [*AttentionNetwork.offers, "pictures"])
    plan.methods = [one for one in plan.methods if one.name not in plan.unperturbed]
    manifest = Manifest("video_twins", "evaluate", **plan.described())
    manifest.metrics = _scores(settings.twins.shortcuts)
    clips = evaluation_clips(settings, stamp["trained_on"], manifest)
    manifest.identity |= data_identity(settings)
    chosen = chosen_clips(clips, settings)
    manifest.planned = len(chosen)
    run = start_run(settings, manifest)
    twins = ExplainTwins(run, plan, settings, clips, chosen)
    predict(module, VideoPrediction(clips, chosen, run.samples), [twins], settings)
    return run


def _scores(shortcuts: Sequence[str]) -> dict[str, MetricInfo]:
    scores = {}
    for name in shortcuts:
        meaning = f"The share of the twin's map on the {name}, less that of the model's map."
        scores[f"{name}_gap"] = MetricInfo(f"{name.title()} gap", meaning, True, "mean")
        for who, whose in (("twin", "twin's"), ("honest", "model's")):
            title, meaning = f"On the {name}, {whose}", f"The share of the {whose} map there."
            scores[f"{name}_{who}"] = MetricInfo(title, meaning, None, "mean", kind="cost")
    return scores
