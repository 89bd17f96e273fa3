"""Explaining RhythmFormer on videos."""

from attriscope.callbacks.clips import ArtefactAblation, ExplainClips, lowest_saco
from attriscope.datamodules.video.clips import clip_id
from attriscope.datamodules.video.module import VideoPrediction
from attriscope.datamodules.video.skin import SkinMasker
from attriscope.errors import InputError
from attriscope.lightning_modules.video.loading import load_video_module
from attriscope.resolve import checkpoint_file
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.start import start_run
from attriscope.settings import Settings
from attriscope.settings.training import ModelSettings
from attriscope.tasks.video_data import chosen_clips, data_identity, evaluation_clips
from attriscope.trainers import predict
from attriscope.xai.plan import Plan
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.models import AttentionNetwork

DEMO_NOTE = "The demo model learned from rendered video only. It is no medical device."


def evaluate(settings: Settings) -> RunFolder:
    path = checkpoint_file(settings.ckpt or "")
    if path is None:
        raise InputError(settings.ckpt or "--ckpt", "this is no video checkpoint", "Check --ckpt")
    module, stamp = load_video_module(path)
    settings.model = ModelSettings(**stamp["recipe"]["model"])
    settings.model.check_clip(settings.video.size, settings.video.frames)
    plan = Plan.of(VIDEO, *settings.choices(), [*AttentionNetwork.offers, "pictures"])
    manifest = Manifest("video", "evaluate", **plan.described())
    if settings.ckpt == "demo":
        manifest.notes.append(DEMO_NOTE)
    masker = None
    if plan.methods:
        masker = SkinMasker(settings.skin)
        manifest.identity["skin mask"] = manifest.facts["mask/name"] = masker.name
        manifest.notes += [masker.note] if masker.note else []
    clips = evaluation_clips(settings, stamp["trained_on"], manifest)
    manifest.identity |= data_identity(settings)
    chosen = chosen_clips(clips, settings)
    ids = [clip_id(recording.name, position) for recording, position in clips.entries]
    _check_ablation(settings, plan, ids)
    named = [index for index, name in enumerate(ids) if name in settings.ablate.clips]
    manifest.planned = len({*chosen, *named})
    run = start_run(settings, manifest)

    options = (plan, settings.video, settings.explain, masker, settings.seed)
    data = VideoPrediction(clips, sorted({*chosen, *named}), run.samples)
    predict(module, data, [ExplainClips(run.samples, *options)], settings)

    if settings.ablate.clips or settings.ablate.worst:
        ablation = ArtefactAblation(run.ablations, *options)
        ablation.frames = settings.ablate.frames
        worst = [
            ids.index(name)
            for name in lowest_saco(run.samples, settings.ablate.worst, manifest.controls)
        ]
        data = VideoPrediction(clips, sorted({*named, *worst}), ablation.finished())
        predict(module, data, [ablation], settings)
    return run


def _check_ablation(settings: Settings, plan: Plan, ids: list[str]) -> None:
    ablate, frames = settings.ablate, settings.video.frames
    if unknown := [name for name in ablate.clips if name not in ids]:
        raise InputError(
            "--ablate.clips", f"there is no clip {unknown[0]}", f"Give ids like {ids[0]}"
        )
    if max(ablate.frames, default=0) >= frames or len(set(ablate.frames)) == frames:
        raise InputError(
            "--ablate.frames", f"a clip has frames 0 to {frames - 1}", "Give some of these, not all"
        )
    if ablate.worst and not plan.has("saco"):
        raise InputError("--ablate.worst", "it ranks clips by SaCo", "Add saco to --metrics")
