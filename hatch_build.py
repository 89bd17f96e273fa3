"""Puts the top-level folders under the one installed name, `attriscope`."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDERS = ("callbacks", "configs", "datamodules", "lightning_modules", "xai")


class UnderOneName(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install gets no copies: they would hide the checkout.
        if version == "standard":
            build_data["force_include"] |= {name: f"attriscope/{name}" for name in FOLDERS}
