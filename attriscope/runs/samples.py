"""A folder of finished samples, each written whole or not at all."""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from attriscope.errors import InputError
from attriscope.files import atomic_path, write_text
from attriscope.xai.samples import KINDS
from attriscope.xai.score import Record, Sample

PORTABLE_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,99}")


def file_stem(sample_id: str) -> str:
    """The id itself where every file system keeps it distinct, else a safe form with a hash."""
    if PORTABLE_NAME.fullmatch(sample_id):
        return sample_id
    digest = hashlib.sha256(sample_id.encode(errors="backslashreplace")).hexdigest()[:10]
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', sample_id)[:80]}~{digest}"


class SampleStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, sample_id: str, suffix: str) -> Path:
        return self.folder / f"{file_stem(sample_id)}{suffix}"

    def write(self, sample: Sample, arrays: dict[str, Any] | None = None) -> None:
        # The JSON file goes last: it is what marks the sample as finished.
        if arrays:
            with atomic_path(self._path(sample.id, ".npz")) as scratch, scratch.open("wb") as file:
                np.savez_compressed(file, **arrays)
        write_text(self._path(sample.id, ".json"), json.dumps(sample.as_json()))

    def __contains__(self, sample_id: object) -> bool:
        """A damaged sample counts as unfinished, so that it is made again."""
        try:
            _read(self._path(str(sample_id), ".json"))
        except (FileNotFoundError, InputError):
            return False
        arrays = self._path(str(sample_id), ".npz")
        return not arrays.exists() or zipfile.is_zipfile(arrays)

    def __iter__(self) -> Iterator[Any]:
        """Every finished sample in order of name, read one at a time."""
        for name in sorted(path.name for path in self.folder.glob("*.json")):
            yield _read(self.folder / name)

    def readable(self) -> Iterator[Any]:
        """Likewise, without the damaged ones, which a resumed run makes again."""
        for path in sorted(self.folder.glob("*.json")):
            try:
                yield _read(path)
            except (FileNotFoundError, InputError):
                continue

    def remove(self, sample_id: str) -> None:
        self._path(sample_id, ".json").unlink(missing_ok=True)

    def read(self, sample_id: str) -> Any:
        return _read(self._path(sample_id, ".json"))

    def arrays(self, sample_id: str) -> dict[str, np.ndarray]:
        path = self._path(sample_id, ".npz")
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(arrays)
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            remedy = (
                f"Delete {path.stem}.json beside it, and repeat the command with the same --out"
            )
            raise InputError(path, "it is missing or damaged", remedy) from error


def _read(path: Path) -> Any:
    """As the kind of sample whose fields the file has."""
    try:
        content = json.loads(path.read_bytes())
        content["records"] = [Record(**record) for record in content["records"]]
        kind = max(KINDS, key=lambda one: len(content.keys() & one.__dataclass_fields__))
        return kind(**{name: content[name] for name in content.keys() & kind.__dataclass_fields__})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        remedy = "Repeat the command with the same --out, which makes it again"
        raise InputError(path, "this sample is damaged", remedy) from error
