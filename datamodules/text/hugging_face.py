"""A Hugging Face data set, by its name on the hub or from a `save_to_disk` folder."""

from collections.abc import Iterator
from pathlib import Path

from datasets import ClassLabel, Dataset, load_dataset, load_from_disk

from attriscope.datamodules.text.examples import TextExample
from attriscope.datamodules.text.reading import Reading
from attriscope.datamodules.text.rows import Row, read_rows
from attriscope.errors import InputError


def is_saved_dataset(path: Path) -> bool:
    return (path / "dataset_dict.json").is_file() or (path / "dataset_info.json").is_file()


def open_dataset(name: str, reading: Reading) -> Dataset:
    settings = reading.settings
    try:
        splits = (
            load_from_disk(name) if Path(name).is_dir() else load_dataset(name, settings.subset)
        )
    except Exception as error:  # Each file format and HTTP client has exceptions of its own.
        detail = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            name,
            f"it is no file here, and could not be loaded as a Hugging Face data set ({detail})",
            "Check the path, or the name, --corpus.subset and the connection",
        ) from error
    if isinstance(splits, Dataset):
        return splits
    usual = ["train"] if reading.for_training else ["validation", "test", "train"]
    for split in [settings.split] if settings.split else usual:
        if split in splits:
            reading.notes.append(f"{name}: the {split} split was read.")
            return splits[split]
    cause = f"it has no {settings.split or usual[0]} split"
    raise InputError(name, cause, f"Give --corpus.split, one of {', '.join(map(str, splits))}")


def read_dataset(dataset: Dataset, name: str, reading: Reading) -> Iterator[TextExample]:
    source = "-".join(filter(None, [Path(name).name, reading.settings.subset]))
    return read_rows(_with_class_names(dataset), name, source, reading)


def _with_class_names(dataset: Dataset) -> Iterator[Row]:
    classes = {
        column: dict(enumerate(feature.names))  # A hidden test label is -1, and gets no name.
        for column, feature in dataset.features.items()
        if isinstance(feature, ClassLabel)
    }
    for row in dataset:
        yield row | {column: names.get(row[column]) for column, names in classes.items()}
