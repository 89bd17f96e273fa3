"""From what `--data` names to its examples."""

from collections.abc import Iterator
from pathlib import Path

from attriscope.datamodules.text.examples import TextExample
from attriscope.datamodules.text.files import read_file, read_folder
from attriscope.datamodules.text.hugging_face import is_saved_dataset, open_dataset, read_dataset
from attriscope.datamodules.text.layouts import looks_like_text, visible_files
from attriscope.datamodules.text.reading import Reading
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
