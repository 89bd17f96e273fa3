"""The crop cache: each source is decoded once, as a stream, and appears whole or not at all."""

import hashlib
import json
import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from attriscope.datamodules.video.crop_writer import LEVELS, write_crops
from attriscope.datamodules.video.crops import FACE_SIZE, Crops
from attriscope.datamodules.video.faces import detector
from attriscope.datamodules.video.frames import Frame
from attriscope.errors import InputError
from attriscope.files import cache_root
from attriscope.settings.video_data import VideoSettings

VERSION = 1  # Raise it when the same source and settings would give other crops.
HASHED_BYTES = 8 << 20


class CacheError(InputError):
    """The cache's fault, not a video's: skipping the video would not help."""


@dataclass
class CachedCrops(Crops):
    folder: Path
    size: int

    def read(self, start: int, stop: int) -> np.ndarray:
        crops = _read(self.folder / "crops", np.uint16, (3, self.size, self.size), start, stop)
        return np.multiply(crops, 1 / LEVELS, dtype=np.float32)

    def face(self, position: int) -> np.ndarray:
        shape = (FACE_SIZE, FACE_SIZE, 3)
        return _read(self.folder / "faces", np.uint8, shape, position, position + 1)[0]


def fingerprint(path: Path) -> str:
    """A small file's content, so that copies match. For a large one, its start, size and date."""
    status = path.stat()
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(HASHED_BYTES)).hexdigest()
    return digest + (f"{status.st_size}:{status.st_mtime_ns}" * (status.st_size > HASHED_BYTES))


def cached_crops(
    path: Path, identity: str, frames: Callable[[], Generator[Frame]], settings: VideoSettings
) -> CachedCrops:
    """The crops of the source at `path`. Of several processes, one decodes and the rest wait."""
    key = [VERSION, identity, settings.size, settings.frames, float(settings.fps)]
    key += [settings.resample, settings.box, settings.box or detector().note]
    folder = cache_root() / "video" / hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]
    try:
        if crops := _open(folder, settings.size):
            return crops
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not _open(folder, settings.size):
                with closing(frames()) as stream:
                    _fill(folder, path, stream, settings)
    except OSError as error:
        cause = f"the video cache cannot be written ({error.strerror})"
        remedy = "Free some space, or set ATTRISCOPE_CACHE to another folder"
        raise CacheError(cache_root(), cause, remedy) from error
    crops = _open(folder, settings.size)
    assert crops is not None
    return crops


def _fill(folder: Path, path: Path, frames: Iterator[Frame], settings: VideoSettings) -> None:
    scratch = folder.with_suffix(".partial")
    for stale in (folder, scratch):  # Left by damage or a kill; the lock makes them ours.
        shutil.rmtree(stale, ignore_errors=True)
    scratch.mkdir()
    try:
        facts = write_crops(frames, scratch, path, settings)
        sizes = {file.name: file.stat().st_size for file in scratch.iterdir()}
        (scratch / "facts.json").write_text(json.dumps({**facts, "sizes": sizes}))
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _open(folder: Path, size: int) -> CachedCrops | None:
    """None if the entry is absent or has lost some of its bytes."""
    try:
        facts = json.loads((folder / "facts.json").read_text())
        if any((folder / name).stat().st_size != n for name, n in facts.pop("sizes").items()):
            return None
        return CachedCrops(np.fromfile(folder / "times"), **facts, folder=folder, size=size)
    except (OSError, ValueError):
        return None


def _read(path: Path, dtype: type, shape: tuple[int, ...], start: int, stop: int) -> np.ndarray:
    """Not a memory map, whose pages would count towards this process as the video is read."""
    item = np.dtype((dtype, shape))
    return np.fromfile(path, item, count=stop - start, offset=start * item.itemsize)
