"""Numbered stand-ins for the user's names, such as "recording 3", in whatever is shared."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from attriscope.runs.folder import Manifest

Kind = Literal["sample", "recording", "group", "class", "column", "value"]


class StandIns:
    """A stand-in is a number in the run's own order, and no hash, so a guess cannot be checked."""

    def __init__(self, manifest: Manifest, samples: Iterable[str], groups: Iterable[str]) -> None:
        self._numbers: dict[Kind, dict[str, int]] = defaultdict(dict)
        for recording in manifest.recordings:
            self.of("recording", recording["name"])
        for sample in samples:
            self.of("sample", sample)
        for group in groups:
            self.of("group", group)
        for label in manifest.facts.get("model/labels") or []:
            self.of("class", label)

    def of(self, kind: Kind, name: str) -> str:
        numbers = self._numbers[kind]
        return f"{kind} {numbers.setdefault(name, len(numbers) + 1)}"

    def key(self) -> list[tuple[str, str]]:
        """Each stand-in so far, with the name that it stands for."""
        return [
            (f"{kind} {number}", name)
            for kind, numbers in self._numbers.items()
            for name, number in numbers.items()
        ]
