"""The text model, and how its texts are explained."""

from dataclasses import dataclass
from typing import Literal

from attriscope.errors import require_positive

Unit = Literal["word", "sentence", "paragraph"]


@dataclass
class SegmentSettings:
    """How a text is cut into the segments that an explanation scores."""

    unit: Unit = "sentence"
    """What one segment is."""
    at_least: int = 1
    """Explain only the texts that have this many segments or more."""
    zoom: bool = False
    """Also score the words of the segment that `adaptive` finds, for up to 63 short calls."""
    label: str | None = None
    """The class to explain. By default the predicted one, or `answerable` for a question."""


@dataclass
class ClassifierSettings:
    """The text model."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The pretrained model that training starts from: a Hugging Face name or folder."""
    max_tokens: int | None = None
    """Longer texts are read in windows of this many tokens. By default the model's own limit."""
    batch_tokens: int = 4096
    """The most tokens in one forward pass when predicting. A CPU takes 1024 at most."""

    def __post_init__(self) -> None:
        require_positive("classifier", batch_tokens=self.batch_tokens)
