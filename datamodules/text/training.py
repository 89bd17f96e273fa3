"""Serves labelled texts to `Trainer.fit`."""

import random
from collections.abc import Callable
from typing import NamedTuple

import pytorch_lightning as pl
import torch
from tokenizers import Encoding
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from attriscope.datamodules.batches import Share, SharedBatches
from attriscope.datamodules.text.corpus import Corpus
from attriscope.datamodules.text.examples import TextExample
from attriscope.datamodules.text.labelled import LabelledSplit
from attriscope.datamodules.text.windows import Windower, text_mask
from attriscope.errors import InputError

WINDOW_NOTE = (
    "In training, a text over {} tokens shows one of its windows in each epoch: the one that holds "
    "the answer if there is one, else a random one."
)


class LabelledTokens(NamedTuple):
    tokens: dict[str, Tensor]  # [B, L] each
    label: Tensor  # Classes [B], 0 or 1 for each label [B, C], or numbers [B, 1].
    weight: float  # Of each sample's loss.
    seed: int = 0  # For dropout, so that a resumed training draws what an unbroken one does.


class LabelledWindows(Dataset[LabelledTokens]):
    """Indexed by a whole `Share` of a batch."""

    def __init__(
        self,
        corpus: Corpus,
        split: LabelledSplit,
        windower: Windower,
        seed: int,
        change: Callable[..., tuple[str, ...]] | None = None,
    ) -> None:
        """`change` takes a text or a pair as a tuple, and a `seed`."""
        self.corpus, self.split, self.windower, self.seed = corpus, split, windower, seed
        self.change = change

    def __getitem__(self, share: Share) -> LabelledTokens:
        examples = [self.corpus[self.split.train[index]] for index in share.indices]
        examples = [self._changed(one, share.epoch) for one in examples]
        encoding = self.windower.pad([self._window(one, share.epoch) for one in examples])
        return LabelledTokens(
            {name: encoding[name] for name in self.windower.input_names},
            torch.tensor([self.split.target(one) for one in examples]),
            share.weight,
            random.Random(f"{self.seed} {share.epoch} {share.indices}").getrandbits(63),
        )

    def check_questions(self) -> None:
        """Refuse now what would otherwise stop the training halfway."""
        questions = self.corpus.column("question")
        for index in self.split.train:
            if not self.windower.has_room(questions[index]):
                raise InputError(
                    self.corpus.ids[index],
                    f"its question fills nearly all of the {self.windower.max_tokens} tokens",
                    "Shorten it, or raise --classifier.max_tokens",
                )

    def _changed(self, example: TextExample, epoch: int) -> TextExample:
        if self.change is None:
            return example
        seed = random.Random(f"{self.seed} {epoch} {example.id} change").getrandbits(32)
        *first, text = self.change(tuple(filter(None, [example.question, example.text])), seed=seed)
        question = "".join(first) if self.windower.has_room("".join(first)) else example.question
        return example._replace(text=text, question=question)

    def _window(self, example: TextExample, epoch: int) -> Encoding:
        [windows] = self.windower.split([example.text], example.question)
        if example.answer_starts and len(windows) > 1:
            return max(windows, key=lambda window: _margin(window, example.answer_starts[0]))
        return random.Random(f"{self.seed} {epoch} {example.id}").choice(windows)


def _margin(window: Encoding, character: int) -> int:
    """How far inside the window the character is; negative if it is outside."""
    spans = [span for span, own in zip(window.offsets, text_mask(window), strict=True) if own]
    return min(character - spans[0][0], spans[-1][1] - 1 - character)


class TextTraining(pl.LightningDataModule):
    def __init__(self, windows: LabelledWindows, batch_size: int, workers: int = 0) -> None:
        super().__init__()
        self.windows, self.batch_size, self.workers = windows, batch_size, workers

    def train_dataloader(self) -> DataLoader[LabelledTokens]:
        assert self.trainer is not None
        texts = len(self.windows.split.train)
        batches = SharedBatches.of(self.trainer, texts, self.batch_size, self.windows.seed)
        return DataLoader(self.windows, sampler=batches, batch_size=None, num_workers=self.workers)
