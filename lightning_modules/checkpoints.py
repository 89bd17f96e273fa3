"""Reading checkpoints safely, and the version of ours.

Ours are Lightning checkpoints with one more key, `attriscope`, which holds plain values:
`format_version`, `task`, `recipe` and `trained_on`. They are made to be shared, so the recipe has
no path and no column's name, and `trained_on` is salted.
"""

import json
import pickle
import warnings
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from attriscope.datamodules.text.layouts import could_be_hub_name
from attriscope.errors import InputError
from attriscope.files import atomic_path
from attriscope.lightning_modules.foreign_files import refuse_foreign
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.settings.recipes import merge, read_recipe
from attriscope.settings.shareable import typed_settings
from attriscope.settings.training import STEM_STRIDE

FORMAT_VERSION = 3
KEY = "attriscope"
TEXT_MODEL = "text_model"  # The key of a text model's configuration and tokenizer.
PUBLISHED_STEM, PUBLISHED_GRID = "Fusion_Stem", 8
EXPECTED = "Give a checkpoint from train.py, a published RhythmFormer .pth, or `demo`"
OTHER_ARCHITECTURE = (
    "For a model of rPPG-Toolbox, add --toolbox.path CHECKOUT --toolbox.config THEIR.yaml. For one "
    "of your own, give --ckpt package.module:function, which returns it"
)


def stamp(task: str, recipe: dict[str, Any], trained_on: TrainedOn) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "task": task,
        "recipe": _without_names(recipe),
        "trained_on": trained_on.saved(),
    }


def _without_names(recipe: dict[str, Any]) -> dict[str, Any]:
    """Numbers, switches and fixed choices, and the encoder if it is the Hub's and no folder."""
    kept = typed_settings(recipe)
    encoder = recipe.get("classifier", {}).get("encoder")
    if encoder and could_be_hub_name(encoder) and not Path(encoder).exists():
        kept["classifier"]["encoder"] = encoder
    return kept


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
        if version < 3:  # They listed plain names and hashes.
            content[KEY]["trained_on"] = TrainedOn.of(content[KEY]["trained_on"]).saved()
        return content
    if isinstance(content, dict) and any(PUBLISHED_STEM in str(name) for name in content):
        return _from_published(path, content)
    raise InputError(path, "it holds a model of another architecture", OTHER_ARCHITECTURE)


def own_recipe(path: Path, recipe: dict[str, Any]) -> dict[str, Any]:
    """The recipe with its paths and columns, which only the training's run folder keeps."""
    config = path.resolve().parent.parent / "config.yaml"
    if "data" in recipe or path.resolve().parent.name != "checkpoints" or not config.is_file():
        return recipe  # Formats 1 and 2 hold them themselves.
    return merge(read_recipe(config), recipe)


def without_origin(config: str) -> str:
    """A Hugging Face config as JSON, less the private keys that say where it was read from."""

    def public(part: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in part.items() if not key.endswith("name_or_path")}

    return json.dumps(json.loads(config, object_hook=public))


def export_weights(source: str | Path, target: str | Path, forget: bool = False) -> None:
    """Copy a checkpoint in today's format, without its optimiser.

    With `forget`, the copy does not know what it was trained on, so no guess can be tested.
    """
    content = read_checkpoint(source)
    ours = content[KEY]
    trained_on = TrainedOn({} if forget else ours["trained_on"])
    slim = {
        KEY: ours | stamp(ours["task"], ours["recipe"], trained_on),
        "state_dict": content["state_dict"],
    }
    if described := content.get(TEXT_MODEL):
        slim[TEXT_MODEL] = described | {"config": without_origin(described["config"])}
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
        refuse_foreign(path)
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
        KEY: {**stamp("video", recipe, TrainedOn()), "published": True},
        "state_dict": {f"network.{name}": value for name, value in weights.items()},
    }
