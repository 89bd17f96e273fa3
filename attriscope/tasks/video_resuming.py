"""Asking a user's pulse model again before its run goes on: no hash pins down what it reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytorch_lightning as pl

from attriscope.datamodules.video.clips import ClipSet, clip_id
from attriscope.datamodules.video.module import VideoPrediction
from attriscope.runs.folder import RunFolder
from attriscope.runs.same_answers import AskAgain
from attriscope.settings import Settings
from attriscope.trainers import predict_alone
from attriscope.xai.score import Sample


class _Waveforms(pl.Callback):
    def __init__(self) -> None:
        self.by_clip: dict[str, np.ndarray] = {}

    def on_predict_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        self.by_clip |= zip(batch.id, outputs.detach().float().cpu().numpy(), strict=True)


def asking_again(module: pl.LightningModule, clips: ClipSet, settings: Settings) -> AskAgain | None:
    """Through the Trainer, so that the device and the precision are those of the saved answers.

    Each process asks alone: one that starts late finds a run folder where the first found none.
    """

    def ask(finished: Iterator[Sample]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        names, now = {sample.id for sample in finished}, _Waveforms()
        ids = [clip_id(recording.name, position) for recording, position in clips.entries]
        chosen = [index for index, name in enumerate(ids) if name in names]
        if chosen:
            predict_alone(module, VideoPrediction(clips, chosen, ()), [now], settings)
        samples = RunFolder(str(settings.out)).samples
        for name, waveform in now.by_clip.items():
            if (saved := samples.arrays(name).get("waveform")) is not None:
                level = saved.mean()  # Beside a large constant, any change would look small.
                yield name, saved - level, waveform - level

    return ask if settings.objects.model is not None else None
