"""Clips as cases: whole, or with some of their frames replaced."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
import torch.nn.functional as F
from torch import Tensor

from attriscope.callbacks.explain import Explain, Prepared
from attriscope.datamodules.pulse.heart_rate import snr
from attriscope.datamodules.pulse.quality import STILL, read_pulse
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
from attriscope.xai.score import Score
from attriscope.xai.seeds import derive_seed
from attriscope.xai.video.ablation import outlying_frames, replace_frames
from attriscope.xai.video.case import ClipCase
from attriscope.xai.video.doubt import doubts
from attriscope.xai.video.models import PulseNetwork

FACE_LOST = "the face is lost in this clip"
MOVIE_FRAMES, MOVIE_SIDE = 54, 64
RECOVERED_BPM = 5  # A planted pulse that the model misses is no ground truth for what it used.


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

    def on_predict_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        precision = trainer.precision_plugin.forward_context
        self.model = wrap(pl_module, precision)

    def cases(self, module: Any, batch: Any, outputs: Any) -> Iterator[Prepared]:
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
            "movie": _movie(clip.picture) if clip.picture.numel() else None,
            "mask": case.skin,
            "planted_area": case.planted_area,
            "planted_time": case.planted_time,
        }
        arrays = {name: one.cpu().numpy() for name, one in given.items() if one is not None}
        pulse = pulse_scores(case, float(clip.true_rate))
        doubted = {"still": STILL} if clip.still else doubts(case, case.picture, case.waveform)
        sample.doubt, sample.doubt_notes = list(doubted), doubted
        pulse["hr_pred"] = Score(pulse["hr_pred"].value, " ".join(doubted.values()))
        if clip.still:
            pulse |= {name: Score(None, STILL) for name in pulse if name != "hr_true"}
        sample.records += [Record.of("model", *item) for item in pulse.items()]
        if self.masker is not None:
            share = float(arrays["mask"].mean())
            sample.records.append(Record("mask", "share", share, self.masker.name))
        if case.planted_area is not None:
            error = pulse["hr_error"].value
            if error is None or not error <= RECOVERED_BPM:
                sample.skipped = f"the model missed the planted rate by over {RECOVERED_BPM} bpm"
                return Prepared(sample, None, {})
            sample.records.append(Record("planted", "share", float(case.planted_area.mean())))
        arrays["hr_pred"] = np.array(pulse["hr_pred"].value, np.float32)
        if case.label is not None:
            arrays |= self._against_label(case.waveform, case.label, pulse["hr_true"].value)
        return Prepared(sample, case, arrays)

    def _against_label(
        self, waveform: Tensor, label: Tensor, bpm: float | None
    ) -> dict[str, np.ndarray]:
        rate = torch.tensor([bpm])
        loss = HybridLoss(self.video.fps, self.video.band)
        terms = loss(waveform[None].cpu(), label.cpu(), rate.nan_to_num())
        names = ("hr_label", "loss", "loss_time", "loss_freq")
        return {name: one[0].numpy() for name, one in zip(names, (rate, *terms), strict=True)}

    def _case(self, clip: Clip) -> ClipCase:
        assert self.model is not None
        case = case_for(self.model.seeing(clip), clip.video, self.video, self.settings)
        case.id, case.seed = clip.id, derive_seed(self.seed, clip.id)
        case.fps, case.band = self.video.fps, (self.video.band[0], self.video.band[1])
        case.estimator = self.video.estimator
        if clip.picture.numel():
            case.picture = clip.picture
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


def pulse_scores(case: ClipCase, true_rate: float) -> dict[str, Score]:
    """`true_rate` is that of a label which has only rates, or else NaN."""
    waveform, predicted = case.waveform.cpu().numpy(), case.rate(case.waveform)
    quality = read_pulse(waveform, case.fps, case.band, case.estimator).quality
    scores = {"hr_pred": Score(predicted), "hr_quality": Score(quality)}
    if case.label is None and isnan(true_rate):
        return scores
    true = true_rate if case.label is None else case.rate(case.label)
    scores |= {"hr_true": Score(true), "hr_error": Score(abs(predicted - true))}
    with np.errstate(invalid="ignore", divide="ignore"):  # A flat waveform has no score.
        if case.label is not None:
            pearson = np.corrcoef(waveform, case.label.cpu().numpy())[0, 1]
            scores["waveform_pearson"] = Score(float(pearson))
        return scores | {"snr": Score(snr(waveform, case.fps, true, case.band))}


def _movie(picture: Tensor) -> Tensor:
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


def lowest_saco(samples: SampleStore, count: int, controls: Sequence[str]) -> list[str]:
    """The clips with the lowest SaCo under any one method, which is how the paper picks."""
    scores: dict[str, list[float]] = defaultdict(list)
    for sample in samples:
        for method, metric, value, _ in sample.records:
            if metric == "saco" and method not in controls and value is not None:
                scores[sample.id].append(value)
    return sorted(scores, key=lambda name: min(scores[name]))[:count]
