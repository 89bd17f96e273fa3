"""Explaining a pulse model on videos."""

from torch import Tensor

from attriscope.callbacks.clips import ArtefactAblation, ExplainClips
from attriscope.callbacks.video_audit import VideoTests
from attriscope.datamodules.video.clips import clip_id
from attriscope.datamodules.video.module import VideoPrediction
from attriscope.datamodules.video.skin import SkinMasker
from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.importing import names_code
from attriscope.lightning_modules.video.freezing import device_of, frozen
from attriscope.lightning_modules.video.loading import Loaded, load_pulse_model, trial_clip
from attriscope.lightning_modules.video.wrapping import caveats, plan_for
from attriscope.resolve import checkpoint_file
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.runs.identity import weights_digest
from attriscope.runs.start import as_begun, start_run
from attriscope.settings import Settings
from attriscope.settings.video_models import PulseModel
from attriscope.tasks.replaying import replayed_clips
from attriscope.tasks.video_audit import affordable, audit_video, begin_video_audit
from attriscope.tasks.video_data import (
    check_subjects,
    chosen_clips,
    data_identity,
    evaluation_clips,
)
from attriscope.tasks.video_resuming import asking_again
from attriscope.trainers import predict
from attriscope.xai.plan import Plan
from attriscope.xai.video.ablation import lowest_saco
from attriscope.xai.video.case import standardise
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.methods.layers import chosen_layer
from attriscope.xai.video.models import Meter, PulseNetwork

ANSWER_FRAMES, ANSWER_DIGITS = 8, 2  # Few enough that another machine's rounding changes none.


def evaluate(settings: Settings) -> RunFolder:
    model = load_pulse_model(settings, checkpoint_file(settings.ckpt or ""))
    with frozen(model.network.network):
        return _evaluate(model, settings)


def planned(model: Loaded, settings: Settings) -> tuple[Plan, Manifest]:
    """Whatever is wrong with the model is told before any video is read."""
    network = model.network
    trial = trial_clip(settings.video).to(device_of(network.network))
    network.check(trial)
    plan = plan_for(
        network, *settings.choices(), pictures=True, catalogue=as_begun(VIDEO, settings)
    )
    if plan.has("grad_cam"):
        chosen_layer(network, trial, settings.explain.layer)
    manifest = Manifest("video", "evaluate", **plan.described())
    manifest.notes += [*model.notes, *caveats(network)]
    manifest.facts["model/architecture"] = network.name
    own = settings.objects.model
    if own is not None and not names_code(settings.ckpt or ""):
        manifest.model = own.name
    if not model.checkpoint:
        manifest.identity["model"] = _model_digest(network, trial, own)
    return plan, manifest


def _model_digest(network: PulseNetwork, trial: Tensor, own: PulseModel | None) -> str:
    """Its answer shows a change to its code or settings, which its weights would not."""
    answer = standardise(network(trial[None])[0]).nan_to_num()
    step = len(answer) // ANSWER_FRAMES
    rounded = (answer[step // 2 :: step] * 10**ANSWER_DIGITS).round().long().tolist()
    tokens = own and own.tokens and list(own.tokens)
    return digest(weights_digest(network.network), rounded, tokens)


def _evaluate(model: Loaded, settings: Settings) -> RunFolder:
    plan, manifest = planned(model, settings)
    tests = VideoTests.of(
        plan, settings.with_functions(settings.tests), settings.experiment == "audit"
    )
    if settings.budget and not tests.tests:
        raise InputError("--budget", "only a run with tests heeds it", "Add --config audit")
    manifest.identity |= tests.identity()
    check_subjects(settings, bool(tests.tests), manifest)
    masker = None
    if plan.methods:
        masker = SkinMasker(settings.skin)
        manifest.identity["skin mask"] = manifest.facts["mask/name"] = masker.name
        manifest.notes += [masker.note] if masker.note else []
    clips = evaluation_clips(settings, model.trained_on, manifest)
    manifest.identity |= data_identity(settings)
    chosen = chosen_clips(clips, settings)
    ids = [clip_id(recording.name, position) for recording, position in clips.entries]
    if settings.baseline:
        chosen = replayed_clips(ids, settings, manifest)
    _check_ablation(settings, plan, ids)
    named = [index for index, name in enumerate(ids) if name in settings.ablate.clips]
    if tests.tests and settings.budget:
        chosen = affordable(chosen, clips, model.network, settings, manifest)
    manifest.planned = len({*chosen, *named})
    run = start_run(settings, manifest, asking_again(model.module, clips, settings))

    meter = begin_video_audit(run, model.network, settings) if tests.tests else Meter()
    options = (plan, settings.video, settings.explain, masker, settings.seed)
    data = VideoPrediction(clips, sorted({*chosen, *named}), run.samples)
    explaining = ExplainClips(run.samples, *options)
    explaining.meter = meter
    predict(model.module, data, [explaining], settings)

    if settings.ablate.clips or settings.ablate.worst:
        ablation = ArtefactAblation(run.ablations, *options)
        ablation.frames, ablation.meter = settings.ablate.frames, meter
        worst = [
            ids.index(name)
            for name in lowest_saco(run.samples, settings.ablate.worst, manifest.controls)
        ]
        data = VideoPrediction(clips, sorted({*named, *worst}), ablation.finished())
        predict(model.module, data, [ablation], settings)
    if tests.tests:
        audit_video(run, model, clips, tests, meter, settings)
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
