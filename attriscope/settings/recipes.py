"""Finding and reading recipes."""

from pathlib import Path
from typing import Any

import yaml

from attriscope.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries configs/ inside the package.
RECIPES = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"
MAX_YAML_BYTES = 2**22


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def read_recipe(name: str | Path) -> dict[str, Any]:
    path = Path(name).expanduser()
    if not path.is_file():
        if str(name) not in recipe_names():
            raise InputError(
                name,
                "there is no such file or recipe",
                f"Give a YAML file or one of: {', '.join(recipe_names())}",
            )
        path = RECIPES / f"{name}.yaml"
    return split_names(read_yaml(path, "Give a YAML file of settings, written as `name: value`"))


def read_yaml(path: Path, remedy: str) -> dict[str, Any]:
    """A recipe's settings, or those of a Toolbox model."""
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise InputError(path, "it is over 4 MB, too large for settings", remedy)
        content = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})", remedy) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(path, f"it is not valid YAML ({error})", remedy) from error
    if not isinstance(content, dict):
        raise InputError(path, "it holds no settings", remedy)
    return content


def experiment_recipe(experiment: str | None, task: str) -> dict[str, Any]:
    """The part of an experiment that depends on the kind of model."""
    path = RECIPES / str(experiment) / f"{task}.yaml"
    return read_recipe(path) if path.is_file() else {}


def split_names(values: dict[str, Any]) -> dict[str, Any]:
    """Read methods, metrics and tests that are written as `a,b` or `none`."""
    lists = {}
    for key in ("methods", "metrics", "tests"):
        if isinstance(values.get(key), str):
            names = list(dict.fromkeys(_names(values[key])))
            if not names:
                raise InputError(f"--{key}", "it is empty", "Give names such as a,b or `none`")
            lists[key] = [] if names == ["none"] else names
    if isinstance(values.get("require"), str):
        lists["require"] = [values["require"]]
    return values | lists


def split_ids(value: str | list[str]) -> list[str]:
    names = (
        value.removeprefix("[").removesuffix("]").split(",") if isinstance(value, str) else value
    )
    return [name.strip(" '\"") for name in names if name.strip()]


def _names(text: str) -> list[str]:
    """Commas or spaces part them, but the path of a user's file may have spaces."""
    parts = [part.strip() for part in text.split(",")]
    return [name for part in parts for name in ([part] if ".py:" in part else part.split())]


def merge(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers win, key by key within a section."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            both_sections = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = {**merged[name], **value} if both_sections else value
    return merged
