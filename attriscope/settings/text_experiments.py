"""The experiments on a text model: its audit, its twins, and distribution shift."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from attriscope.errors import InputError, require_positive

SHORTCUT_KINDS = ("word", "phrase", "sentence", "pair")
Removal = Literal[
    "sentence", "matched_words", "few_words", "published_sentence", "published_words", "rejoined"
]


@dataclass
class PhraseSettings:
    """The audit of a text model."""

    nominating: int = 300
    """Texts whose explanations nominate phrases; at most half of all. The others test them."""
    candidates: int = 24
    """Phrases to try."""
    trials: int = 32
    """The most texts from which each phrase is deleted, and into which it is inserted."""

    def __post_init__(self) -> None:
        require_positive("phrases", **vars(self))


@dataclass
class ShortcutSettings:
    """Twins of a text model, which --optimiser trains."""

    kinds: list[str] = field(default_factory=lambda: list(SHORTCUT_KINDS))
    """What to plant: a word, a phrase, a sentence, or a pair of words that count only together."""
    repeats: int = 1
    """Plantings of each kind, each with other words and a twin of its own."""
    texts: int = 16
    """Held-out texts on which the methods are scored, for each planting."""

    def __post_init__(self) -> None:
        require_positive("shortcuts", repeats=self.repeats, texts=self.texts)
        if not self.kinds or not set(self.kinds) <= set(SHORTCUT_KINDS):
            remedy = f"Choose from {', '.join(SHORTCUT_KINDS)}"
            raise InputError("--shortcuts.kinds", f"{self.kinds} cannot be planted", remedy)


@dataclass
class ShiftSettings:
    """The distribution-shift experiments."""

    encoders: list[str] = field(default_factory=list)
    """More encoders for the random-forest table, beside the one that --ckpt names."""
    removals: list[Removal] = field(default_factory=lambda: list(get_args(Removal)))
    """The altered copies to embed. Each costs a pass a text. Distances need matched_words."""

    def __post_init__(self) -> None:
        if not self.removals:
            raise InputError("--shift.removals", "it is empty", "Name at least one removal")
