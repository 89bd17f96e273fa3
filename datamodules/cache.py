"""What is slow to prepare is made once, and kept on disk whole or not at all."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from attriscope.cache_folder import OWNER_ALONE, Kind, cache_root, is_anothers, private_folder
from attriscope.errors import InputError
from attriscope.files import content_digest, digest, visible_files

SEAL = ".digest"  # Of an entry's files as they were made.


class CacheError(InputError):
    """The cache's fault, not an input's: skipping the input would not help."""


class Cache:
    """Folders of one kind, each under a key: JSON's values that change whenever it would."""

    def __init__(self, kind: Kind) -> None:
        self.root = private_folder(kind)
        if is_anothers(self.root):
            cause = "this cache is another user's, who could read the faces and texts put there"
            raise CacheError(self.root, cause, "Set ATTRISCOPE_CACHE to a folder of your own")
        for partial in self.root.glob("*.partial"):
            # A lock that is free belonged to a process that was killed.
            with suppress(OSError), FileLock(partial.with_suffix(".lock"), timeout=0):
                _remove(partial)

    def find(self, key: object) -> Path | None:
        """None if the entry is absent, or if any byte of it has changed."""
        folder = self.root / digest(key)
        with suppress(OSError, InputError):
            if (folder / SEAL).read_bytes() == _seal(folder):
                return folder
        return None

    def get(self, key: object, make: Callable[[Path], object]) -> Path:
        """`make` fills an empty folder. Of several processes, one makes it and the rest wait."""
        folder = self.root / digest(key)
        try:
            if not self.find(key):
                self.root.mkdir(OWNER_ALONE, parents=True, exist_ok=True)
                with FileLock(folder.with_suffix(".lock")):
                    if not self.find(key):
                        _fill(folder, make)
        except OSError as error:
            if error.filename and not self._owns(Path(str(error.filename))):
                raise
            cause = f"the cache cannot be written ({error.strerror or error})"
            remedy = "Free some space, or set ATTRISCOPE_CACHE to another folder"
            raise CacheError(cache_root(), cause, remedy) from error
        return folder

    def _owns(self, path: Path) -> bool:
        return path.is_relative_to(self.root) or self.root.is_relative_to(path)


def _fill(folder: Path, make: Callable[[Path], object]) -> None:
    scratch = folder.with_suffix(".partial")
    for stale in (folder, scratch):  # Left by damage or a kill; the lock makes them ours.
        _remove(stale)
    scratch.mkdir(OWNER_ALONE)
    try:
        make(scratch)
        (scratch / SEAL).write_bytes(_seal(scratch))
        scratch.rename(folder)
    finally:
        _remove(scratch)


def _seal(folder: Path) -> bytes:
    return content_digest(list(visible_files(folder)), folder).encode()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
