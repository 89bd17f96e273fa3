"""The callback that explains and scores each clip."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from attriscope.callbacks.sample_writer import Explained, SampleWriter
from attriscope.callbacks.video.plan import Plan
from attriscope.callbacks.video.pulse_scores import pulse_scores
from attriscope.callbacks.video.wrapping import case_for, wrap
from attriscope.datamodules.pulse.quality import STILL
from attriscope.datamodules.video.clips import Clip
from attriscope.datamodules.video.skin import SkinMasker
from attriscope.lightning_modules.video.loss import HybridLoss
from attriscope.runs.samples import Record, Sample, SampleStore
from attriscope.settings.video_data import VideoSettings
from attriscope.settings.video_explaining import ExplainSettings
from attriscope.xai.score import Score
from attriscope.xai.seeds import derive_seed
from attriscope.xai.video.case import Case
from attriscope.xai.video.models import PulseModel

RECOVERED_BPM = 5  # A planted pulse that the model misses is no ground truth for what it used.


class VideoExplanation(SampleWriter):
    def __init__(
        self,
        store: SampleStore,
        plan: Plan,
        video: VideoSettings,
        settings: ExplainSettings,
        masker: SkinMasker | None,
        seed: int,
    ) -> None:
        super().__init__(store)
        self.plan, self.video, self.settings = plan, video, settings
        self.masker, self.seed = masker, seed
        self.model: PulseModel | None = None

    def on_predict_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        precision = trainer.precision_plugin.forward_context
        self.model = wrap(pl_module, precision)

    def explain(self, module: pl.LightningModule, batch: Any, outputs: Any) -> Iterator[Explained]:
        for waveform, *parts in zip(outputs, *batch, strict=True):
            yield self.explain_clip(Clip(*parts), waveform)

    def explain_clip(self, clip: Clip, waveform: Tensor | None = None) -> Explained:
        case = self._case(clip)
        if waveform is not None:
            case.waveform = waveform
        details = {"recording": clip.recording, "position": int(clip.position)}
        sample = Sample(clip.id, clip.group, details={**details, "fps": self.video.fps, "maps": {}})
        given = {
            "waveform": case.waveform,
            "label": case.label,
            "face": clip.face,
            "mask": case.skin,
            "planted_area": case.planted_area,
            "planted_time": case.planted_time,
        }
        arrays = {name: one.cpu().numpy() for name, one in given.items() if one is not None}
        low, high = self.video.band
        pulse = pulse_scores(arrays["waveform"], arrays.get("label"), self.video.fps, (low, high))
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
                return sample, {}
            sample.records.append(Record("planted", "share", float(case.planted_area.mean())))
        arrays["hr_pred"] = np.array(pulse["hr_pred"].value, np.float32)
        if case.label is not None:
            arrays |= self._against_label(case.waveform, case.label, pulse["hr_true"].value)
        return sample, arrays | self.plan.carry_out(case, sample)

    def _against_label(
        self, waveform: Tensor, label: Tensor, bpm: float | None
    ) -> dict[str, np.ndarray]:
        rate = torch.tensor([bpm])
        loss = HybridLoss(self.video.fps, self.video.band)
        terms = loss(waveform[None].cpu(), label.cpu(), rate.nan_to_num())
        names = ("hr_label", "loss", "loss_time", "loss_freq")
        return {name: one[0].numpy() for name, one in zip(names, (rate, *terms), strict=True)}

    def _case(self, clip: Clip) -> Case:
        assert self.model is not None
        case = case_for(self.model, clip.video, self.video, self.settings)
        case.seed = derive_seed(self.seed, clip.id)
        case.label = clip.label if clip.label.isfinite().all() else None
        if self.masker is not None:
            mask = self.masker(clip.face.cpu().numpy(), clip.video.shape[-1])
            case.skin = torch.from_numpy(mask)
        if clip.planted_area.numel():
            case.planted_area, case.planted_time = clip.planted_area.cpu(), clip.planted_time.cpu()
        return case
