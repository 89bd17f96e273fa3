"""The digests of format 1, which missed most changes. They only recognise the runs it began."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from attriscope.errors import InputError
from attriscope.resolve import checkpoint_file
from attriscope.runs.folder import RunFolder
from attriscope.settings import Settings


def format_1_identity(settings: Settings) -> dict[str, object]:
    """That of the run in `--out` if format 1 began it, however often it was resumed; else empty."""
    with suppress(InputError):
        if settings.out and "data" in (identity := RunFolder(settings.out).manifest().identity):
            return identity
    return {}


def format_1_digests(settings: Settings) -> dict[str, str]:
    if checkpoint := checkpoint_file(settings.ckpt or ""):
        with checkpoint.open("rb") as file:
            model = hashlib.file_digest(file, "sha256").hexdigest()
    else:
        model = _of_path(settings.ckpt, whole=True)
    return {"ckpt": model, "data": _of_path(settings.data)}


def _of_path(source: str | None, whole: bool = False) -> str:
    if source is None or not Path(source).exists():
        return source or ""
    root = Path(source)
    files = [root] if root.is_file() else []
    for folder, subfolders, names in os.walk(root):
        is_run = "run.json" in names
        subfolders[:] = [] if is_run else sorted(one for one in subfolders if one[0] != ".")
        files += [Path(folder, name) for name in sorted(names) if not is_run and name[0] != "."]
    return format_1_digest(files, root, whole)


def format_1_digest(files: list[Path], root: Path | None = None, whole: bool = False) -> str:
    """Of the files' names under `root`, their sizes, and their beginnings unless `whole`."""
    digest = hashlib.sha256()
    for path in files:
        name = path.relative_to(root) if root else path.name
        with suppress(OSError), path.open("rb") as file:
            digest.update(os.fsencode(f"{name}:{path.stat().st_size}:"))
            digest.update(file.read(2**20 if len(files) < 1000 else 256))
            while whole and (block := file.read(2**20)):
                digest.update(block)
    return digest.hexdigest()
