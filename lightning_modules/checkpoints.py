"""Reading checkpoints safely, and the version of ours.

Ours are Lightning checkpoints with one more key, `attriscope`, which holds plain values:
`format_version`, `task`, `recipe` and `trained_on`.
"""

import pickle
import warnings
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from attriscope.errors import InputError
from attriscope.files import atomic_path
from attriscope.settings.training import STEM_STRIDE

FORMAT_VERSION = 2
KEY = "attriscope"
PUBLISHED_STEM, PUBLISHED_GRID = "Fusion_Stem", 8
EXPECTED = "Give a checkpoint from train.py, a published RhythmFormer .pth, or `demo`"
OTHER_ARCHITECTURE = (
    "For a model of rPPG-Toolbox, add --toolbox.path CHECKOUT --toolbox.config THEIR.yaml. For one "
    "of your own, give --ckpt package.module:function, which returns it"
)


def stamp(task: str, recipe: dict[str, Any], trained_on: list[str]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "task": task,
        "recipe": recipe,
        "trained_on": trained_on,
    }


def read_checkpoint(path: str | Path, mapped: bool = True) -> dict[str, Any]:
    """One of our checkpoints, or a published RhythmFormer in the same form.

    Tensors are mapped from the file, so that reading only the recipe is quick.
    """
    content = load_plain(Path(path), mapped)
    if isinstance(content, dict) and isinstance(content.get(KEY), dict):
        version = content[KEY].get("format_version")
        if not isinstance(version, int) or version > FORMAT_VERSION:
            raise InputError(
                path,
                f"this checkpoint has format {version}, and this release reads up to "
                f"{FORMAT_VERSION}",
                "Upgrade Attriscope",
            )
        if version == 1 and content[KEY]["task"] == "video":  # It knew only the fixed crop.
            content[KEY]["recipe"]["video"].setdefault("track", False)
        return content
    if isinstance(content, dict) and any(PUBLISHED_STEM in str(name) for name in content):
        return _from_published(path, content)
    raise InputError(path, "it holds a model of another architecture", OTHER_ARCHITECTURE)


def export_weights(source: str | Path, target: str | Path) -> None:
    """Copy a video checkpoint without its optimiser, or the paths of the machine that made it."""
    content = read_checkpoint(source)
    recipe = {**content[KEY]["recipe"], "ckpt": None, "data": None, "out": None}
    slim = {KEY: {**content[KEY], "recipe": recipe}, "state_dict": content["state_dict"]}
    with atomic_path(Path(target)) as scratch, scratch.open("wb") as file:
        torch.save(slim, file)


def load_plain(path: Path, mapped: bool) -> object:
    """Tensors and plain values only."""
    try:
        with warnings.catch_warnings(action="ignore"):  # About pickle protocols.
            mapped = mapped and zipfile.is_zipfile(path)
            return torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(path, f"it cannot be opened ({error.strerror})", EXPECTED) from error
    except Exception as error:  # A damaged file can raise nearly anything in the unpickler.
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise InputError(
                path,
                "it holds Python objects, which are never loaded since they can run code",
                "Save its state_dict alone",
            ) from error
        raise InputError(
            path, "it is cut short, damaged or no checkpoint", "Copy or download it again"
        ) from error


def _from_published(path: str | Path, state: dict[str, Any]) -> dict[str, Any]:
    from attriscope.lightning_modules.video.published import import_published  # Slow to import.

    try:
        size, weights = import_published(state)
    except (KeyError, ValueError, AttributeError, TypeError) as error:
        raise InputError(
            path,
            f"it is not the published RhythmFormer's architecture (at {error})",
            OTHER_ARCHITECTURE,
        ) from error
    video = {"size": STEM_STRIDE * size.patch * PUBLISHED_GRID, "normalise": "recording"}
    recipe = {"model": asdict(size), "video": video}
    return {
        KEY: {**stamp("video", recipe, trained_on=[]), "published": True},
        "state_dict": {f"network.{name}": value for name, value in weights.items()},
    }
