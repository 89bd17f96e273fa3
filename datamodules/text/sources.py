"""From what `--data` names, on disk or on the Hugging Face hub, to its examples."""

from collections.abc import Iterator
from pathlib import Path

from datasets import ClassLabel, Dataset, load_dataset, load_from_disk

from attriscope.datamodules.text.examples import Reading, TextExample
from attriscope.datamodules.text.files import read_file, read_folder
from attriscope.datamodules.text.layouts import looks_like_text, visible_files
from attriscope.datamodules.text.rows import Row, read_rows
from attriscope.errors import InputError

BUILT_IN = Path(__file__).with_name("builtin")
BUILT_IN_REVIEWS = BUILT_IN / "reviews.csv"
BUILT_IN_QUESTIONS = BUILT_IN / "questions.json"


def open_source(data: str | None, reading: Reading) -> tuple[object, Iterator[TextExample]]:
    """A value that changes whenever the source does, and the examples, which are not yet read."""
    if data is None:
        data = str(BUILT_IN_REVIEWS if reading.for_training else BUILT_IN)
    path = Path(data)
    if not path.exists() and not looks_like_text(data):
        remedy = "Check the path, or give a Hugging Face data set as owner/name"
        raise InputError(data, "no such file or folder", remedy)
    if not path.exists() or is_saved_dataset(path):
        dataset = open_dataset(data, reading)
        files = [Path(file["filename"]) for file in dataset.cache_files]
        examples = read_dataset(dataset, data, reading)
    elif path.is_dir():
        files, examples = list(visible_files(path)), read_folder(path, reading)
    else:
        files, examples = [path], read_file(path, reading)
    return [data, [_version(file) for file in files]], examples


def _version(file: Path) -> list[object]:
    status = file.stat() if file.exists() else file.lstat()  # A broken link is told when read.
    return [str(file.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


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
