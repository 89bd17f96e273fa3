"""Serves texts to `Trainer.predict`, each to exactly one process and only once."""

from collections.abc import Container, Sequence

import pytorch_lightning as pl
from datasets import Dataset
from torch.utils.data import DataLoader

from attriscope.datamodules.sampling import shard
from attriscope.datamodules.text.corpus import FEATURES, Corpus
from attriscope.datamodules.text.examples import TextExample, plain_example
from attriscope.errors import InputError


def one_text(text: str, question: str) -> Corpus:
    """A corpus in memory, for a text from the command line. Undecodable bytes become `?`."""
    text, question = (one.encode(errors="replace").decode() for one in (text, question))
    example = plain_example("text", text, question)
    if example.skipped:
        raise InputError("--text", example.skipped, "Give some words")
    row = example._asdict() | {"fingerprint": example.group}
    return Corpus(Dataset.from_list([row], FEATURES), [], {})


class TextPredictionData(pl.LightningDataModule):
    def __init__(
        self, corpus: Corpus, indices: Sequence[int], finished: Container[str] = ()
    ) -> None:
        super().__init__()
        self.corpus, self.indices, self.finished = corpus, indices, finished

    def predict_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        own = shard(self.indices, self.trainer.global_rank, self.trainer.world_size)
        to_do = [index for index in own if self.corpus.ids[index] not in self.finished]
        return DataLoader(self.corpus, sampler=to_do, collate_fn=list)  # type: ignore[arg-type]

    def transfer_batch_to_device(self, batch: list[TextExample], *_: object) -> list[TextExample]:
        """Texts stay where they are; the module moves their tokens."""
        return batch
