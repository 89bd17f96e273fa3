"""The settings that are safe to share by their type: numbers, switches and fixed choices."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, Literal, get_args, get_origin

from attriscope.settings import Settings


def typed_settings(config: Mapping[str, Any], section: Any = Settings) -> dict[str, Any]:
    """The settings whose type leaves no room for a name, a path or a text."""
    kept = {}
    for field in fields(section):
        if field.name in config and is_dataclass(field.type):
            kept[field.name] = typed_settings(config[field.name], field.type)
        elif field.name in config and _is_closed(field.type):
            kept[field.name] = config[field.name]
    return kept


def _is_closed(annotation: Any) -> bool:
    if annotation in (int, float, bool, type(None), ...) or get_origin(annotation) is Literal:
        return True
    parts = get_args(annotation)  # Of a union, a list or a tuple.
    return bool(parts) and all(map(_is_closed, parts))
