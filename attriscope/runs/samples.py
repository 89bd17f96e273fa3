"""A folder of finished samples, each written whole or not at all."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from attriscope.files import atomic_path, write_text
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
        content = {
            **sample.details,
            "id": sample.id,
            "group": sample.group,
            "records": [record._asdict() for record in sample.records],
            "seconds": sample.seconds,
            "skipped": sample.skipped,
        }
        write_text(self._path(sample.id, ".json"), json.dumps(content))

    def __contains__(self, sample_id: object) -> bool:
        return isinstance(sample_id, str) and self._path(sample_id, ".json").exists()

    def __iter__(self) -> Iterator[Sample]:
        """Every finished sample in order of name, read one at a time."""
        for name in sorted(path.name for path in self.folder.glob("*.json")):
            yield _read(self.folder / name)

    def read(self, sample_id: str) -> Sample:
        return _read(self._path(sample_id, ".json"))

    def arrays(self, sample_id: str) -> dict[str, np.ndarray]:
        with np.load(self._path(sample_id, ".npz"), allow_pickle=False) as arrays:
            return dict(arrays)


def _read(path: Path) -> Sample:
    content = json.loads(path.read_text(encoding="utf-8"))
    return Sample(
        id=content.pop("id"),
        group=content.pop("group"),
        records=[Record(**record) for record in content.pop("records")],
        seconds=content.pop("seconds"),
        skipped=content.pop("skipped"),
        details=content,
    )
