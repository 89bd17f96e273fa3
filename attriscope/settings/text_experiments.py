"""The experiments on a text model: its audit, planted shortcuts, and distribution shift."""

from dataclasses import dataclass, field
from os import environ
from typing import Literal, get_args

from attriscope.errors import InputError, require_positive

SECOND_OPINION = "ATTRISCOPE_SECOND_OPINION"  # In the environment, `false` changes the default.
SHORTCUT_KINDS = ("word", "phrase", "sentence", "pair")
Removal = Literal[
    "sentence", "matched_words", "few_words", "published_sentence", "published_words", "rejoined"
]


@dataclass
class PhraseSettings:
    """The audit of a text model."""

    suspect: list[str] = field(default_factory=list)
    fair: list[str] = field(default_factory=list)
    second_opinion: bool = field(default_factory=lambda: environ.get(SECOND_OPINION) != "false")
    """Tell fair cues from shortcuts with two small pretrained models, which are downloaded once."""
    nominating: int = 24
    """Texts that are explained, the errors first, to help select candidate phrases."""
    candidates: int = 12
    """Phrases to test, of four times as many that are screened."""
    trials: int = 64
    """The most texts for each variant of a test."""

    def __post_init__(self) -> None:
        counts = ("nominating", "candidates", "trials")
        require_positive("phrases", **{name: getattr(self, name) for name in counts})


@dataclass
class ShortcutSettings:
    """Shortcuts that are planted in copies of a text model, which --optimiser trains."""

    kinds: list[str] = field(default_factory=lambda: list(SHORTCUT_KINDS))
    """What to plant: a word, a phrase, a sentence, or a pair of words that count only together."""
    repeats: int = 1
    """Plantings of each kind, each with other words and a model of its own."""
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
