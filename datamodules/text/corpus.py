"""Texts from any source, read once into an Arrow file and then served from disk."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import pytorch_lightning as pl
from datasets import Dataset, Features, Value
from datasets.arrow_writer import ArrowWriter
from filelock import FileLock
from torch.utils.data import DataLoader

from attriscope.datamodules.sampling import shard
from attriscope.datamodules.text.examples import (
    MAX_CHARACTERS,
    Reading,
    TextExample,
    fingerprint,
    plain_example,
)
from attriscope.datamodules.text.sources import open_source
from attriscope.errors import InputError
from attriscope.files import atomic_path, cache_root, write_text
from attriscope.settings.text_data import CorpusSettings

CACHE_VERSION = 3  # Raise it when a reader's output changes.
MAX_TEXTS = 5_000_000
FEATURES = Features(
    {name: Value("string") for name in (*TextExample._fields, "fingerprint")}
    | {"answer_starts": [Value("int64")]}
)


class Corpus:
    def __init__(self, rows: Dataset, notes: list[str], skipped_inputs: dict[str, str]) -> None:
        self.rows = rows
        self.notes = notes
        self.skipped_inputs = skipped_inputs
        self.ids = self.column("id")
        self.fingerprints = self.column("fingerprint")  # What a checkpoint's `trained_on` lists.
        self.groups = _split_lone_articles(
            self.column("group"), self.column("source"), self.fingerprints
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> TextExample:
        row = self.rows[int(index)] | {"group": self.groups[index]}
        return TextExample(*(row[name] for name in TextExample._fields))

    def __iter__(self) -> Iterator[TextExample]:
        return (self[index] for index in range(len(self)))

    def column(self, name: str) -> list[str]:
        """One field of every example, without reading the texts."""
        return self.rows.data.column(name).to_pylist()

    def unseen(self, trained_on: Collection[str]) -> list[int]:
        """Indices of the texts that a checkpoint was not trained on, in this or any other file."""
        seen = set(trained_on)
        return [index for index, text in enumerate(self.fingerprints) if text not in seen]


def open_corpus(data: str | None, settings: CorpusSettings, for_training: bool = False) -> Corpus:
    """A file, a folder, a zip or a Hugging Face name; with None, the built-in texts."""
    reading = Reading(settings, for_training)
    version, examples = open_source(data, reading)
    identity = json.dumps([CACHE_VERSION, version, asdict(settings), for_training])
    path = cache_root() / "texts" / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.arrow"
    remarks = path.with_suffix(".json")  # Written last: it marks the copy as whole.
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not (path.exists() and remarks.exists()):
            _write(_checked(examples, str(data), reading), path)
            write_text(remarks, json.dumps([reading.notes, reading.skipped_inputs]))
    notes, skipped_inputs = json.loads(remarks.read_text(encoding="utf-8"))
    # How our own files were read is nothing that a user must check.
    return Corpus(Dataset.from_file(str(path)), notes if data else [], skipped_inputs)


def _write(examples: Iterable[TextExample], path: Path) -> None:
    with (
        atomic_path(path) as scratch,
        scratch.open("wb") as file,
        ArrowWriter(features=FEATURES, stream=file, writer_batch_size=256) as writer,
    ):
        for example in examples:
            row = example._asdict() | {"fingerprint": fingerprint(example.text)}
            writer.write({name: _encodable(value) for name, value in row.items()})
        writer.finalize(close_stream=False)


def _encodable(value: object) -> object:
    """Half an emoji, which JSON allows and UTF-8 does not, becomes one `?`: offsets hold."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _checked(examples: Iterable[TextExample], data: str, reading: Reading) -> Iterator[TextExample]:
    """The examples within the limits, each with an id of its own."""
    uses: Counter[str] = Counter()
    for count, example in enumerate(examples, start=1):
        if count > MAX_TEXTS:
            raise InputError(data, f"it has over {MAX_TEXTS:,} texts", "Split it into parts")
        if len(example.text) > MAX_CHARACTERS:
            reason = f"the text has over {MAX_CHARACTERS:,} characters"
            example = example._replace(text="", answer_starts=[], skipped=reason)
        name = example.id
        while uses[name]:
            uses[example.id] += 1
            name = f"{example.id}-{uses[example.id]}"
        uses[name] = 1
        yield example._replace(id=name)
    if not uses:
        for source, reason in reading.skipped_inputs.items():
            raise InputError(source, reason, f"No other texts are in {data}")
        raise InputError(data, "it holds no texts", "Give a file or folder with at least one")


def _split_lone_articles(groups: list[str], sources: list[str], texts: list[str]) -> list[str]:
    """A data set filed under one title, as Reddit is, is grouped by text instead."""
    titles = defaultdict(set)
    for group, source in zip(groups, sources, strict=True):
        titles[source].add(group)
    return [
        group if len(titles[source]) > 1 else text
        for group, source, text in zip(groups, sources, texts, strict=True)
    ]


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
