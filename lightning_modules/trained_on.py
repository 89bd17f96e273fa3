"""What a checkpoint was trained on, in a form that can be asked but not read.

Each text, video or subject is a hash with the training's own salt. So no table made beforehand
reads it, and it matches nothing in another training's checkpoint. Whoever has the checkpoint can
still test a guess, as evaluation must: a salt does not hide what is short or public.
"""

import hashlib
from collections.abc import Iterable, Mapping

Saved = dict[str, list[str]]  # By salt, the hashes. A training that goes on from another adds one.


class TrainedOn:
    def __init__(self, saved: Mapping[str, Iterable[str]] | None = None) -> None:
        self._hashes = {salt: frozenset(hashes) for salt, hashes in (saved or {}).items()}

    @classmethod
    def of(cls, names: Iterable[str]) -> "TrainedOn":
        """The salt comes from all the names, so that a repeated training has the same."""
        ordered = sorted(set(names))
        salt = _hash("", "\n".join(ordered), size=16)
        return cls({salt: [_hash(salt, name) for name in ordered]} if ordered else {})

    def saved(self) -> Saved:
        return {salt: sorted(hashes) for salt, hashes in self._hashes.items()}

    def __contains__(self, name: object) -> bool:
        return any(_hash(salt, str(name)) in hashes for salt, hashes in self._hashes.items())

    def __len__(self) -> int:
        return sum(map(len, self._hashes.values()))

    def __or__(self, other: "TrainedOn") -> "TrainedOn":
        return TrainedOn(self._hashes | other._hashes)


def _hash(salt: str, name: str, size: int = 8) -> str:
    content = name.encode(errors="backslashreplace")
    return hashlib.blake2b(content, key=salt.encode(), digest_size=size).hexdigest()
