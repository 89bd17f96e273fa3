"""From what a user gives as data, on disk, on the Hugging Face hub or in memory, to examples."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attriscope.datamodules.text.examples import ReadContext, TextExample, check_count
from attriscope.datamodules.text.files import read_file, read_folder
from attriscope.datamodules.text.layouts import looks_like_text
from attriscope.datamodules.text.rows import BadRow, Row, read_rows
from attriscope.datamodules.text.splits import choose_split
from attriscope.errors import InputError
from attriscope.files import content_digest, visible_files

if TYPE_CHECKING:  # It takes a second to import, and a CSV does not need it.
    from datasets import Dataset

BUILT_IN = Path(__file__).with_name("builtin")
BUILT_IN_REVIEWS = BUILT_IN / "reviews.csv"
IN_MEMORY = "the texts in memory"


def open_source(data: str | None, context: ReadContext) -> tuple[object, Iterator[TextExample]]:
    """A value that changes whenever the source does, and the examples, which are not yet read."""
    if data is None:
        data = str(BUILT_IN_REVIEWS if context.for_training else BUILT_IN)
    path, root = Path(data), None
    if not path.exists() and not looks_like_text(data):
        remedy = "Check the path, or give a Hugging Face data set as owner/name"
        raise InputError(data, "no such file or folder", remedy)
    if not path.exists() or any((path / f"dataset_{n}.json").is_file() for n in ("dict", "info")):
        if isinstance(dataset := _load(data, context.settings.subset), Mapping):
            dataset = choose_split(dataset, data, context)
        files = [Path(file["filename"]) for file in dataset.cache_files]
        name = "-".join(filter(None, [path.name, context.settings.subset]))
        examples = read_rows(_dataset_rows(dataset, data, context), data, name, context)
    elif path.is_dir():
        files, root, examples = list(visible_files(path)), path, read_folder(path, context)
    else:
        files, examples = [path], read_file(path, context)
    return [data, path.resolve().name, content_digest(files, root)], examples


def read_memory(data: Any, context: ReadContext) -> Iterator[TextExample]:
    """A data set, a DataFrame, a mapping of columns, or texts, pairs or rows one after another."""
    rows: Iterable[Row]
    if isinstance(data, Mapping) and any(hasattr(one, "with_format") for one in data.values()):
        data = choose_split(data, IN_MEMORY, context)
    if hasattr(data, "with_format"):
        rows = _dataset_rows(data, IN_MEMORY, context)
    elif isinstance(data, Mapping) or hasattr(data, "itertuples"):
        rows = _frame_rows(data)
    elif isinstance(data, Iterable) and not isinstance(data, bytes | set):
        rows = map(_item_row, data)
    else:
        remedy = "Give a path, a list of texts, a DataFrame or a datasets.Dataset"
        raise InputError("data", f"{reprlib.repr(data)} holds no texts in order", remedy)
    return read_rows(rows, IN_MEMORY, "texts", context)


def _item_row(item: Any) -> Row:
    if isinstance(item, Mapping):
        return {str(name): _plain(value) for name, value in item.items()}
    if isinstance(item, list | tuple) and len(item) == 2:
        return {"text": item[0], "text_pair" if isinstance(item[1], str) else "label": item[1]}
    return {"text": item} if isinstance(item, str) else BadRow("the text is not a string")


def _frame_rows(data: Any) -> Iterator[Row]:
    import pandas as pd

    try:
        frame = pd.DataFrame(data)
    except ValueError as error:
        cause = f"it is no table ({error})"
        raise InputError(IN_MEMORY, cause, "Give a list of equal length for each column") from error
    for values in frame.astype(object).where(frame.notna(), None).itertuples(False, None):
        yield _item_row(dict(zip(frame.columns, values, strict=True)))


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _load(name: str, subset: str | None) -> Any:
    import datasets

    try:
        if Path(name).is_dir():
            return datasets.load_from_disk(name)
        return datasets.load_dataset(name, subset)
    except Exception as error:  # Each file format and HTTP client has exceptions of its own.
        detail = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            name,
            f"it is no file here, and could not be loaded as a Hugging Face data set ({detail})",
            "Check the path, or the name, --corpus.subset and the connection",
        ) from error


def _dataset_rows(dataset: "Dataset", name: str, context: ReadContext) -> Iterator[Row]:
    """With names for class numbers. A hidden test label is -1, and gets no name."""
    check_count(getattr(dataset, "num_rows", 0), name)
    classes = {
        column: dict(enumerate(inner.names))
        for column, feature in (dataset.features or {}).items()
        if hasattr(inner := getattr(feature, "feature", feature), "names")
    }
    context.declared_classes.update(one for names in classes.values() for one in names.values())
    for batch in dataset.with_format("arrow").iter(256):  # So that no picture is decoded.
        for row in batch.to_pylist():
            yield row | {column: _named(row[column], names) for column, names in classes.items()}


def _named(value: Any, names: dict[int, str]) -> Any:
    return list(map(names.get, value)) if isinstance(value, list) else names.get(value)
