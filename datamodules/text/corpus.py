"""Texts from any source as one Arrow table, which stays on disk if they came from there."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytorch_lightning as pl
from torch.utils.data import DataLoader

from attriscope.datamodules.cache import Cache
from attriscope.datamodules.sampling import shard
from attriscope.datamodules.text.examples import (
    MAX_CHARACTERS,
    ReadContext,
    TextExample,
    check_count,
    fingerprint,
    plain_example,
)
from attriscope.datamodules.text.labels import interpret_labels
from attriscope.datamodules.text.sources import IN_MEMORY, open_source, read_memory
from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.settings.text_data import CorpusSettings

CACHE_VERSION = 8  # Raise it when a reader's output changes.
BATCH = 256
SPANS = pa.list_(pa.list_(pa.int64()))
TYPES = {
    **dict.fromkeys((*TextExample._fields, "fingerprint"), pa.string()),
    "answer_starts": pa.list_(pa.int64()),
    "is_question": pa.bool_(),
    "rationale": SPANS,
    "spans": SPANS,
    "columns": pa.map_(pa.string(), pa.string()),
}
# Labels are stored as they were written: only the whole column tells what they mean.
SCHEMA = pa.schema({name: kind for name, kind in TYPES.items() if name != "labels"})


class Corpus:
    def __init__(self, rows: pa.Table, name: str, context: ReadContext) -> None:
        self.rows, self.name, self.context = rows, name, context
        self.labelling = interpret_labels(Counter(rows["label"].to_pylist()), name, context)
        self.label_kind = self.labelling.kind
        self.notes = [*context.notes, *self.labelling.notes]
        self.skipped_inputs = context.skipped_inputs
        self.ids = self.column("id")
        self.fingerprints = self.column("fingerprint")  # What a checkpoint's `trained_on` is asked.
        self.groups = _split_lone_articles(
            self.column("group"), self.column("source"), self.fingerprints
        )

    @classmethod
    def of(cls, examples: Iterable[TextExample], name: str = IN_MEMORY) -> "Corpus":
        """In memory, from examples whose labels are already as they should be."""
        examples = list(examples)
        several = any(one.labels is not None for one in examples)
        settings = CorpusSettings(label_kind="multi" if several else "class", missing_labels=[])
        written = (
            one if one.labels is None else one._replace(label=json.dumps(one.labels))
            for one in examples
        )
        return _in_memory(written, name, ReadContext(settings))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> TextExample:
        index = range(len(self))[index]
        [row] = self.rows.slice(index, 1).to_pylist()
        row |= {"group": self.groups[index], "labels": row["label"]}
        return TextExample(*(self._restored(name, row[name]) for name in TextExample._fields))

    def __iter__(self) -> Iterator[TextExample]:
        return (self[index] for index in range(len(self)))

    def column(self, name: str) -> list[Any]:
        """One field of every example, without reading the texts."""
        stored = self.rows["label" if name == "labels" else name].to_pylist()
        return [self._restored(name, value) for value in stored]

    def with_classes(self, names: Collection[str]) -> "Corpus":
        """A model's own classes are classes, even where they look like numbers, lists or NA."""
        if not self.labelling.notes:
            return self
        declared = {*self.context.declared_classes, *names}
        return Corpus(self.rows, self.name, replace(self.context, declared_classes=declared))

    @cached_property
    def digest(self) -> str:
        """Changes whenever a text, a label or any other cell does."""
        return digest(*(digest(batch.to_pydict()) for batch in self.rows.to_batches()))

    def unseen(self, trained_on: Container[str]) -> list[int]:
        """Indices of the texts that a checkpoint was not trained on, in this or any other file."""
        return [index for index, text in enumerate(self.fingerprints) if text not in trained_on]

    def _restored(self, name: str, value: Any) -> Any:
        match name:
            case "label":
                return self.labelling.single.get(value, "")
            case "labels":
                return self.labelling.several.get(value)
            case "rationale" | "spans":
                return list(map(tuple, value))
            case "columns":
                return dict(value)
        return value


def open_corpus(data: Any, settings: CorpusSettings, for_training: bool = False) -> Corpus:
    """A path, a Hugging Face name or texts in memory; with None, the built-in texts."""
    if isinstance(data, Corpus):
        return data
    context = ReadContext(settings, for_training)
    if not isinstance(data, str | Path | None):
        return _in_memory(read_memory(data, context), IN_MEMORY, context)
    name = "the built-in texts" if data is None else str(data)
    version, examples = open_source(None if data is None else name, context)

    def copy(folder: Path) -> None:
        with (folder / "texts.arrow").open("wb") as file, pa.ipc.new_file(file, SCHEMA) as writer:
            for batch in _batches(examples, name, context):
                writer.write_batch(batch)
        remarks = [context.notes, context.skipped_inputs, sorted(context.declared_classes)]
        (folder / "remarks.json").write_text(json.dumps(remarks))

    folder = Cache("texts").get([CACHE_VERSION, version, asdict(settings), for_training], copy)
    notes, context.skipped_inputs, classes = json.loads((folder / "remarks.json").read_bytes())
    # How our own files were read is nothing that a user must check.
    context.notes, context.declared_classes = notes if data else [], set(classes)
    rows = pa.ipc.open_file(pa.memory_map(str(folder / "texts.arrow"))).read_all()
    return Corpus(rows, name, context)


def one_text(text: str, question: str) -> Corpus:
    """For a text from the command line."""
    example = plain_example("text", text, question)
    if example.skipped:
        raise InputError("--text", example.skipped, "Give some words")
    return Corpus.of([example._replace(is_question=bool(example.question))], "--text")


def _in_memory(examples: Iterable[TextExample], name: str, context: ReadContext) -> Corpus:
    return Corpus(pa.Table.from_batches(_batches(examples, name, context), SCHEMA), name, context)


def _batches(
    examples: Iterable[TextExample], name: str, context: ReadContext
) -> Iterator[pa.RecordBatch]:
    checked = _checked(examples, name, context)
    while batch := list(islice(checked, BATCH)):
        columns = dict(zip(TextExample._fields, zip(*batch, strict=True), strict=True))
        columns["fingerprint"] = tuple(map(fingerprint, columns["text"]))
        try:
            yield pa.RecordBatch.from_pydict(columns, SCHEMA)
        except UnicodeError:
            yield pa.RecordBatch.from_pydict(_encodable(columns), SCHEMA)
    for (fault, what), count in context.faults.items():
        context.notes.append(f"For {count:,} {what}{'s' * (count > 1)}, {fault}.")


def _encodable(value: Any) -> Any:
    """Half an emoji, which JSON allows and UTF-8 does not, becomes one `?`: offsets hold."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(one) for key, one in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_encodable, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _checked(
    examples: Iterable[TextExample], data: str, context: ReadContext
) -> Iterator[TextExample]:
    """The examples within the limits, each with an id of its own."""
    uses: Counter[str] = Counter()
    for count, example in enumerate(examples, start=1):
        check_count(count, data)
        if len(example.text) > MAX_CHARACTERS:
            reason = f"the text has over {MAX_CHARACTERS:,} characters"
            example = example._replace(
                text="", answer_starts=[], rationale=[], spans=[], skipped=reason
            )
        name = example.id
        while uses[name]:
            uses[example.id] += 1
            name = f"{example.id}-{uses[example.id]}"
        uses[name] = 1
        yield example if name == example.id else example._replace(id=name)
    if not uses:
        for source, reason in context.skipped_inputs.items():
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
