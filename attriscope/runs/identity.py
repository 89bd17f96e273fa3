"""What makes two runs the same, so that a folder is never resumed with another run."""

import hashlib
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from attriscope.errors import InputError
from attriscope.resolve import checkpoint_file
from attriscope.runs.folder import RunFolder
from attriscope.settings import Settings

# These change where and how fast a run goes, or add to it, but not its samples.
FREE_SETTINGS = (
    *("ckpt", "data", "out", "resume", "wandb.", "ablate.", "skin.", "explain.memory_mb"),
    *("trainer.accelerator", "trainer.devices", "trainer.nodes", "trainer.workers"),
    "classifier.batch_tokens",
)
DIGESTS = {"ckpt": "another checkpoint", "data": "other data", "recordings": "other data"}


def recipe_of(settings: Settings) -> dict[str, Any]:
    """The settings as plain values, with paths that hold from any working folder."""
    recipe = {**asdict(settings), "resume": False}
    places = [(recipe, "ckpt"), (recipe, "data"), (recipe, "out"), (recipe["split"], "test_data")]
    for section, name in places:
        if section[name] not in (None, "demo") and Path(section[name]).exists():
            section[name] = str(Path(section[name]).resolve())
    return recipe


def _flatten(recipe: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in recipe.items():
        inner = value if isinstance(value, dict) else None
        flat |= {f"{name}.{key}": one for key, one in inner.items()} if inner else {name: value}
    return flat


def identity_of(settings: Settings, command: str) -> dict[str, Any]:
    flat = _flatten(recipe_of(settings))
    identity = {name: value for name, value in flat.items() if not name.startswith(FREE_SETTINGS)}
    checkpoint = checkpoint_file(settings.ckpt) if settings.ckpt else None
    if checkpoint is not None:
        with checkpoint.open("rb") as file:
            model = hashlib.file_digest(file, "sha256").hexdigest()
    else:
        model = _fingerprint(settings.ckpt, whole=True)  # Two models may differ only in a head.
    return {**identity, "command": command, "ckpt": model, "data": _fingerprint(settings.data)}


def _fingerprint(source: str | None, whole: bool = False) -> str:
    """A hub name as it is; for a path, the names, sizes and beginnings of its files."""
    if source is None or not Path(source).exists():
        return source or ""
    root = Path(source)
    files = [root] if root.is_file() else []
    for folder, subfolders, names in os.walk(root):
        is_run = "run.json" in names
        subfolders[:] = [] if is_run else sorted(one for one in subfolders if one[0] != ".")
        files += [Path(folder, name) for name in sorted(names) if not is_run and name[0] != "."]
    return content_digest(files, root, whole)


def content_digest(files: list[Path], root: Path | None = None, whole: bool = False) -> str:
    """Of the files' names under `root`, their sizes, and their beginnings unless `whole`."""
    digest = hashlib.sha256()
    for path in files:
        name = path.relative_to(root) if root else path.name
        try:
            with path.open("rb") as file:
                digest.update(os.fsencode(f"{name}:{path.stat().st_size}:"))
                digest.update(file.read(2**20 if len(files) < 1000 else 256))
                while whole and (block := file.read(2**20)):
                    digest.update(block)
        except OSError:  # The readers report it.
            continue
    return digest.hexdigest()


def check_same_run(run: RunFolder, identity: dict[str, Any]) -> None:
    earlier = run.manifest().identity
    # A setting that a later release added is absent from an earlier run, and no difference.
    for name in sorted(earlier.keys() & identity.keys(), key=lambda name: ("." in name, name)):
        if earlier[name] != identity[name]:
            difference = DIGESTS.get(name, f"{name} = {earlier[name]}, not {identity[name]}")
            raise InputError(
                run.path, f"it holds a run with {difference}", "Give another --out, or delete it"
            )
