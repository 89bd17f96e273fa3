"""Clips as cases: whole, or with some of their frames replaced."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.callbacks.explain import Explain, Prepared
from attriscope.datamodules.video.clips import Clip
from attriscope.datamodules.video.regions import face_regions
from attriscope.datamodules.video.skin import SkinMasker
from attriscope.lightning_modules.video.loss import HybridLoss
from attriscope.lightning_modules.video.wrapping import case_for, wrap
from attriscope.runs.samples import Record, SampleStore
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.plan import Plan
from attriscope.xai.samples import ClipSample
from attriscope.xai.seeds import derive_seed
from attriscope.xai.video.ablation import outlying_frames, replace_frames
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.models import Meter, PulseNetwork
from attriscope.xai.video.prediction import record_prediction

FACE_LOST = "the face is lost in this clip"
MOVIE_FRAMES, MOVIE_SIDE = 54, 64


class ExplainClips(Explain):
    def __init__(
        self,
        store: SampleStore,
        plan: Plan,
        video: VideoSettings,
        settings: ExplainSettings,
        masker: SkinMasker | None,
        seed: int,
    ) -> None:
        super().__init__(store, plan)
        self.video, self.settings = video, settings
        self.masker, self.seed = masker, seed
        self.model: PulseNetwork | None = None
        self.meter = Meter()

    def on_predict_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        precision = trainer.precision_plugin.forward_context
        self.model = wrap(pl_module, precision)
        self.model.meter = self.meter

    def cases(self, module: Any, batch: Any, outputs: Any) -> Iterator[Prepared]:
        self.meter.sent += len(outputs)
        for waveform, *parts in zip(outputs, *batch, strict=True):
            yield self.prepare(Clip(*parts), waveform)

    def prepare(self, clip: Clip, waveform: Tensor | None = None) -> Prepared:
        sample = ClipSample(clip.id, clip.group, recording=clip.recording, fps=self.video.fps)
        sample.position, sample.identity = int(clip.position), clip.identity or None
        if clip.face_lost:
            sample.skipped, sample.doubt = FACE_LOST, ["face lost"]
            return Prepared(sample, None, {})
        case = self._case(clip)
        if waveform is not None:
            case.waveform = waveform
        given = {
            "waveform": case.waveform,
            "label": case.label,
            "face": clip.face,
            "movie": movie(clip.picture) if clip.picture.numel() else None,
            "mask": case.skin,
            "planted_area": case.planted_area,
            "planted_time": case.planted_time,
        }
        if self.plan.has("regions"):
            given |= {f"region_{name}": mask for name, mask in case.regions.items()}
        arrays = {name: one.cpu().numpy() for name, one in given.items() if one is not None}
        pulse = record_prediction(
            case, sample, float(clip.true_rate), bool(clip.still), bool(clip.head_turned)
        )
        if self.masker is not None:
            share = float(arrays["mask"].mean())
            sample.records.append(Record("mask", "share", share, self.masker.name))
        if sample.skipped:
            return Prepared(sample, None, {})
        arrays["hr_pred"] = np.array(pulse["hr_pred"].value, np.float32)
        if case.label is not None:
            loss = HybridLoss(self.video.fps, self.video.band)
            arrays |= loss.of_clip(case.waveform, case.label, pulse["hr_true"].value)
        return Prepared(sample, case, arrays)

    def _case(self, clip: Clip) -> ClipCase:
        assert self.model is not None
        case = clip_case(self.model, clip, self.video, self.settings)
        case.id, case.seed = clip.id, derive_seed(self.seed, clip.id)
        if clip.picture.numel() and not clip.planted_area.numel():  # That face is anywhere.
            rows, columns = clip.picture.shape[-2:]
            found = face_regions(clip.face.cpu().numpy(), (rows, columns), self.video.box_scale)
            case.regions = {name: torch.from_numpy(mask) for name, mask in found.masks.items()}
            case.regions_note = found.note
        case.label = clip.label if clip.label.isfinite().all() else None
        if self.masker is not None:
            mask = self.masker(clip.face.cpu().numpy(), clip.video.shape[-1])
            case.skin = torch.from_numpy(mask)
        if clip.planted_area.numel():
            case.planted_area, case.planted_time = clip.planted_area.cpu(), clip.planted_time.cpu()
        return case


def clip_case(
    model: PulseNetwork, clip: Clip, video: VideoSettings, settings: ExplainSettings
) -> ClipCase:
    """With all that it takes to ask the model and to read a rate."""
    case = case_for(model.seeing(clip), clip.video, video, settings)
    case.fps, case.band, case.estimator = video.fps, (video.band[0], video.band[1]), video.estimator
    if clip.picture.numel():
        case.picture = clip.picture
    return case


def movie(picture: Tensor) -> Tensor:
    """`[frames, side, side, 3]` bytes, for the report to play."""
    shown = np.linspace(0, len(picture) - 1, min(len(picture), MOVIE_FRAMES)).round()
    small = F.interpolate(picture[shown.astype(int).tolist()], MOVIE_SIDE, mode="area")
    return small.round().clamp(0, 255).byte().movedim(1, -1)


class ArtefactAblation(ExplainClips):
    """The face, and so the skin mask, stays that of the original clip."""

    frames: Sequence[int] = ()  # By default each clip's outlying frames.

    def prepare(self, clip: Clip, waveform: Tensor | None = None) -> Prepared:
        frames = sorted(set(self.frames)) or outlying_frames(clip.video)
        if frames:
            clip = clip._replace(video=replace_frames(clip.video, frames))
            if clip.picture.numel():
                clip = clip._replace(picture=replace_frames(clip.picture, frames))
            prepared = super().prepare(clip)
        else:
            skipped = ClipSample(clip.id, clip.group, skipped="no frame is an outlier")
            prepared = Prepared(skipped, None, {})
        prepared.sample.replaced_frames, prepared.sample.requested_frames = frames, [*self.frames]
        return prepared

    def finished(self) -> set[str]:
        return {one.id for one in self.store if one.requested_frames == [*self.frames]}
