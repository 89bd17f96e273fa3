"""Serving clips to Lightning."""

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Subset

from attriscope.datamodules.batches import Share, SharedBatches
from attriscope.datamodules.pulse.heart_rate import heart_rate
from attriscope.datamodules.sampling import shard
from attriscope.datamodules.video.augment import augment
from attriscope.datamodules.video.clips import ClipSet, clip_id, normalised
from attriscope.settings.video_data import VideoSettings

# Of a clip's raw picture and its label.
Alteration = Callable[[Tensor, Tensor, np.random.Generator], tuple[Tensor, Tensor]]


class LabelledBatch(NamedTuple):
    video: Tensor  # [B, T, 3, H, W]
    label: Tensor  # [B, T]
    bpm: Tensor  # [B]; found here, so that the loss never waits for the host.
    weight: Tensor  # [B]; 0 for a clip whose label is flat or missing.


class LabelledClips(Dataset[LabelledBatch]):
    """Indexed by a whole `Share` of a batch."""

    def __init__(
        self,
        clips: ClipSet,
        video: VideoSettings,
        *,
        training: bool,
        seed: int = 0,
        augmented: bool = False,
        alter: Alteration | None = None,
    ) -> None:
        self.clips, self.video, self.training = clips, video, training
        self.seed, self.augmented, self.alter = seed, augmented, alter

    def __getitem__(self, share: Share) -> LabelledBatch:
        videos, labels, rates = zip(
            *(self._load(i, share.epoch) for i in share.indices), strict=True
        )
        bpm = torch.tensor(rates, dtype=torch.float32)
        return LabelledBatch(
            torch.stack(videos),
            torch.stack(labels).nan_to_num(),
            bpm.nan_to_num(),
            bpm.isfinite() * share.weight,
        )

    def _load(self, index: int, epoch: int) -> tuple[Tensor, Tensor, float]:
        clip = self.clips.in_epoch(index, epoch) if self.training else self.clips[index]
        video, label = clip.video, clip.label
        random = np.random.default_rng([self.seed, epoch, index])
        if self.alter:
            picture, label = self.alter(clip.picture, label, random)
            video = normalised(picture, self.video.normalise, clip.mean, clip.deviation)
        if self.augmented:
            video, label = augment(video, label, self._rate(label), random)
        return video, label, self._rate(label)

    def _rate(self, label: Tensor) -> float:
        if not label.isfinite().all():
            return float("nan")
        return heart_rate(label.numpy(), self.video.fps, self.video.band, self.video.estimator)


class VideoTraining(pl.LightningDataModule):
    def __init__(
        self,
        train: ClipSet,
        validation: ClipSet | None,
        video: VideoSettings,
        *,
        batch_size: int,
        augmented: bool,
        seed: int,
        workers: int = 0,
        alter: Alteration | None = None,
    ) -> None:
        super().__init__()
        self.train, self.validation, self.video = train, validation, video
        self.batch_size, self.augmented, self.seed = batch_size, augmented, seed
        self.workers, self.alter = workers, alter

    def train_dataloader(self) -> DataLoader[LabelledBatch]:
        assert self.trainer is not None
        return DataLoader(
            LabelledClips(
                self.train,
                self.video,
                training=True,
                seed=self.seed,
                augmented=self.augmented,
                alter=self.alter,
            ),
            sampler=SharedBatches.of(self.trainer, len(self.train), self.batch_size, self.seed),
            batch_size=None,
            num_workers=self.workers,
            pin_memory=self.trainer.strategy.root_device.type == "cuda",
        )

    def val_dataloader(self) -> DataLoader[LabelledBatch] | list[DataLoader[LabelledBatch]]:
        if self.validation is None:
            return []
        # Every device validates on all of it: no padding, and no device is left without data.
        return DataLoader(
            LabelledClips(self.validation, self.video, training=False),
            sampler=SharedBatches(len(self.validation), 1, self.seed, rank=0, devices=1),
            batch_size=None,
        )


class VideoPrediction(pl.LightningDataModule):
    """The chosen clips that this process owns and that are not finished yet."""

    def __init__(self, clips: ClipSet, chosen: Sequence[int], finished: Container[str]) -> None:
        super().__init__()
        self.clips, self.chosen, self.finished = clips, chosen, finished

    def predict_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        mine = shard(self.chosen, self.trainer.global_rank, self.trainer.world_size)
        ids = [clip_id(recording.name, position) for recording, position in self.clips.entries]
        return DataLoader(Subset(self.clips, [i for i in mine if ids[i] not in self.finished]))
