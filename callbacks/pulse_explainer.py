"""Explaining a user's own pulse model, in the user's own Trainer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from typing import Any

import pytorch_lightning as pl
import torch
import yaml
from torch import Tensor, nn

from attriscope.callbacks.clips import ExplainClips
from attriscope.datamodules.video.clips import Clip, Recording, clip_id
from attriscope.datamodules.video.skin import SkinMasker
from attriscope.errors import InputError
from attriscope.files import write_text
from attriscope.lightning_modules.video.module import RhythmFormerModule
from attriscope.lightning_modules.video.wrapping import wrap
from attriscope.report.publish import publish
from attriscope.runs.folder import Manifest, RunFolder
from attriscope.settings.reporting import WandbSettings
from attriscope.settings.video_data import SkinSettings, VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.plan import Plan
from attriscope.xai.video.case import standardise
from attriscope.xai.video.catalogue import VIDEO
from attriscope.xai.video.models import PulseNetwork

FEWEST_FRAMES, FEWEST_PIXELS = 16, 8
UNGROUPED = "No subjects were given, so each clip counts as its own: intervals may be too narrow."


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Evaluation mode, outside inference mode so that gradients can be taken."""
    modes = {module: module.training for module in model.modules()}
    try:
        model.eval()
        with torch.inference_mode(False), torch.no_grad():
            yield
    finally:
        for module, training in modes.items():
            module.training = training


def check_clips(clips: Tensor, model: nn.Module) -> None:
    shape = tuple(clips.shape[1:])
    if (
        len(shape) != 4
        or shape[1] != 3
        or shape[0] < FEWEST_FRAMES
        or min(shape[2:]) < FEWEST_PIXELS
    ):
        raise InputError(
            "clip",
            f"it has the shape {shape}",
            f"Give [T, 3, H, W], with at least {FEWEST_FRAMES} frames of {FEWEST_PIXELS} pixels",
        )
    if not clips.isfinite().all():
        raise InputError("clip", "it has NaN or infinite values", "Check its normalisation")
    if isinstance(model, RhythmFormerModule):
        if shape[2] != shape[3]:
            raise InputError("clip", f"its frames are {shape[2:]}", "Give square frames")
        model.size.check_clip(shape[2], shape[0])


def waveforms_of(model: PulseNetwork, clips: Tensor) -> Tensor:
    with model.precision():
        waveforms = model.network(clips)
    if not isinstance(waveforms, Tensor) or waveforms.shape != clips.shape[:2]:
        raise InputError(
            type(model.network).__name__,
            f"it does not give waveforms of the shape {tuple(clips.shape[:2])}",
            "Wrap it in a module from [B, T, 3, H, W] to [B, T]",
        )
    return waveforms.float()


def as_label(label: Tensor, clip: Tensor) -> Tensor:
    if label.shape != clip.shape[:1]:
        raise InputError("label", f"it has the shape {tuple(label.shape)}", f"Give ({len(clip)},)")
    return standardise(label.to(clip))


def _face(clip: Tensor) -> Tensor:
    """The first frame as a picture. One stretch for all channels keeps what colour is left."""
    frame = clip[0].movedim(0, -1)
    return (255 * (frame - frame.min()) / (frame.max() - frame.min()).clamp_min(1e-12)).byte()


class PulseExplainer(pl.Callback):
    """Explains every clip of `Trainer.predict` or `Trainer.test`, and writes a run folder.

    The module's `forward` takes `[B, T, 3, H, W]` and gives `[B, T]`. A batch is such a tensor,
    or a sequence of it and then, optionally, labels `[B, T]` and the subjects' names.

    Args:
        out: A new folder for the results.
        methods: As for `--methods`, of those that need no attention.
        metrics: As for `--metrics`. `skin_coverage` needs frames that keep their colour.
        fps: The clips' frame rate.
        seed: The seed of the methods' random choices.
    """

    def __init__(
        self,
        out: str | PathLike[str],
        *,
        methods: Sequence[str] | None = None,
        metrics: Sequence[str] = ("saco",),
        fps: float = 30.0,
        seed: int = 0,
    ) -> None:
        self._run = RunFolder(out)
        self._plan = Plan.of(VIDEO, methods, metrics, PulseNetwork.offers)
        self._video, self._seed = VideoSettings(fps=fps), seed

    def on_predict_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if trainer.world_size > 1:
            raise InputError("PulseExplainer", "it runs in one process", "Give Trainer(devices=1)")
        if self._run.path.exists() and any(self._run.path.iterdir()):
            raise InputError(self._run.path, "it is not empty", "Give another folder, or delete it")
        self._manifest = Manifest("video", "evaluate", **self._plan.described())
        self._manifest.model = type(pl_module).__name__
        masker = SkinMasker(SkinSettings()) if self._plan.has("skin_coverage") else None
        self._manifest.notes += [masker.note] if masker and masker.note else []
        settings = ExplainSettings()
        self._writer = ExplainClips(
            self._run.samples, self._plan, self._video, settings, masker, self._seed
        )
        with evaluating(pl_module):
            precision = trainer.precision_plugin.forward_context
            self._writer.model = wrap(pl_module, precision)

    def on_predict_batch_end(
        self,
        trainer: pl.Trainer,
        pl_module: pl.LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        parts = [batch] if isinstance(batch, Tensor) else batch
        if not isinstance(parts, Sequence) or not isinstance(parts[0], Tensor):
            raise InputError("batch", f"it is a {type(batch).__name__}", "Give (clips, labels)")
        clips, (labels, subjects) = parts[0], [*parts[1:], None, None][:2]
        if subjects is None and UNGROUPED not in self._manifest.notes:
            self._manifest.notes.append(UNGROUPED)
        with evaluating(pl_module):
            clips = clips.clone().float()
            check_clips(clips, pl_module)
            for index, frames in enumerate(clips):
                label = None if labels is None else as_label(labels[index].clone(), frames)
                self._explain(frames, label, None if subjects is None else subjects[index])

    def _explain(self, frames: Tensor, label: Tensor | None, subject: Any) -> None:
        name = f"clip{len(self._manifest.recordings):05d}"
        group = str(subject.item() if isinstance(subject, Tensor) else subject or name)
        recording = Recording(name, group, "done", 1, self._video.fps, label is not None)
        self._manifest.recordings.append(asdict(recording))
        known = torch.full((len(frames),), torch.nan) if label is None else label
        nothing = torch.empty(0)
        clip = Clip(
            clip_id(name, 0), name, group, 0, frames, known, _face(frames), nothing, nothing
        )
        assert self._writer.model is not None
        waveform = waveforms_of(self._writer.model, frames[None])[0]
        self._run.samples.write(*self._writer.carry_out(self._writer.prepare(clip, waveform)))
        self._video.frames = len(frames)

    def on_predict_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        self._run.write_manifest(self._manifest)
        write_text(self._run.config_path, yaml.safe_dump({"video": asdict(self._video)}))
        publish(self._run, WandbSettings(mode="disabled"))

    on_test_start, on_test_batch_end = on_predict_start, on_predict_batch_end
    on_test_end = on_predict_end
