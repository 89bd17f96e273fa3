"""Where the cache lies. It holds faces and texts, so it is for its owner alone."""

import os
import re
import shutil
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, get_args

Kind = Literal["video", "texts", "embeddings", "digests"]
OWNER_ALONE = 0o700
ENTRY = re.compile(r"[0-9a-f]{16,}(\.lock|\.partial)?")


def cache_root() -> Path:
    """`ATTRISCOPE_CACHE`, or `attriscope` in the user's cache folder, or else a temporary one."""
    if chosen := os.environ.get("ATTRISCOPE_CACHE"):
        return Path(chosen)
    with suppress(OSError, RuntimeError):  # The second is for a user who has no home at all.
        usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "attriscope")
        usual.mkdir(OWNER_ALONE, parents=True, exist_ok=True)
        if os.access(usual, os.W_OK):
            return usual
    return temporary_root()


@cache
def temporary_root() -> Path:
    """One that later runs find again, unless somebody else could have prepared it."""
    if hasattr(os, "getuid"):
        folder = Path(tempfile.gettempdir(), f"attriscope-{os.getuid()}")
        with suppress(OSError):
            folder.mkdir(OWNER_ALONE, exist_ok=True)
            found = folder.lstat()
            if (found.st_uid, found.st_mode & ~stat.S_ISGID) == (
                os.getuid(),
                stat.S_IFDIR | OWNER_ALONE,
            ):
                return folder
    return Path(tempfile.mkdtemp(prefix="attriscope-"))


def private_folder(kind: Kind) -> Path:
    """Make the cache's folder of one kind, and close every kind to other users, however old.

    The root is left as it is found: `ATTRISCOPE_CACHE` may name a folder that has other uses.
    """
    root = cache_root()
    with suppress(OSError):  # Whoever writes there next says why that fails.
        root.mkdir(OWNER_ALONE, parents=True, exist_ok=True)
        (root / kind).mkdir(OWNER_ALONE, exist_ok=True)
    for name in {kind, *get_args(Kind)}:
        with suppress(OSError):  # It is absent, or its file system has no permissions.
            if (root / name).stat().st_mode & 0o077:
                (root / name).chmod(OWNER_ALONE)
    return root / kind


def is_anothers(folder: Path) -> bool:
    """Whether it stays open since another user owns it. Some mounts show all as root's."""
    with suppress(OSError):
        found = folder.stat()
        if hasattr(os, "getuid") and found.st_mode & 0o077:
            return found.st_uid not in (0, os.getuid())
    return False


def cache_entries() -> list[Path]:
    """Only what the cache made, since its root may hold other things too."""
    found = (path for kind in get_args(Kind) for path in cache_root().glob(f"{kind}/*"))
    return [path for path in found if ENTRY.fullmatch(path.name)]


def cache_command(clear: bool) -> str:
    """`attriscope cache`, and what it prints."""
    entries = cache_entries()
    files = (file for one in entries for file in (one, *one.rglob("*")) if file.is_file())
    size = f"{sum(file.stat().st_size for file in files) / 1e6:,.1f} MB"
    if not clear:
        private_folder("video")
        return f"{cache_root()} holds {size}. To delete it: attriscope cache clear"
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    return f"Deleted {size} of faces and texts from {cache_root()}. Run folders keep their own."
