"""The text model, and how its texts are explained."""

import re
from dataclasses import dataclass, field
from typing import Literal, get_args

from attriscope.errors import InputError, require_positive

Unit = Literal["word", "phrase", "sentence", "paragraph"]
Side = Literal["first", "second", "both"]
Splitter = Literal["sentencex", "punkt"]
Outputs = Literal["auto", "logits", "labels", "scores"]
PLACEHOLDER = r"\{(?:text)?\}"  # For a text in a prompt. Any other braces are the prompt's own.


@dataclass
class SegmentSettings:
    """How a text is cut into the segments that an explanation scores."""

    unit: Unit = "sentence"
    """What one segment is."""
    language: str = "en"
    """The code of the language whose abbreviations end no sentence, such as `de` or `ru`."""
    splitter: Splitter | None = None
    """What finds sentences: by default sentencex, or what a resumed run began with."""
    side: Side = "second"
    """Which text of a pair to explain. A question or a premise is the first."""
    at_least: int = 1
    """Explain only the texts that have this many segments or more."""
    zoom: bool = False
    """Also score the words of the segment that `adaptive` finds, for up to 63 short calls."""
    zoom_at: int | None = None
    """Zoom into this segment instead, counting from 0."""
    label: str | None = None
    """The class to explain. By default the predicted one, or `answerable` for a question."""

    def __post_init__(self) -> None:
        _require_one_of("unit", self.unit, Unit)
        _require_one_of("side", self.side, Side)
        if not re.fullmatch(r"[a-zA-Z]{2,3}([-_]\w+)*", str(self.language)):
            cause = f"{self.language!r} is no language code"
            raise InputError("language", cause, "Give one such as en, de or th")
        self.language = re.split("[-_]", self.language.lower())[0]
        if self.zoom_at is not None and self.zoom_at < 0:
            raise InputError("zoom_at", f"{self.zoom_at} is negative", "Count segments from 0")


@dataclass
class ClassifierSettings:
    """The text model."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The pretrained model that training starts from: a Hugging Face name or folder."""
    max_tokens: int | None = None
    """Longer texts are read in windows of this many tokens. By default the model's own limit."""
    batch_tokens: int = 4096
    """The most tokens in one forward pass when predicting. A CPU takes 1024 at most."""
    outputs: Outputs = "auto"
    """What the model gives: `logits` of classes, independent `labels`, or `scores` such as stars
    or margins. With `auto`, a network's configuration says, and a function gives probabilities."""
    classes: list[str] = field(default_factory=list)
    """Names for the model's outputs, in its order, where it has none or other ones. For a function
    that returns its answer's name, all the names."""
    candidates: list[str] = field(default_factory=list)
    """Labels for zero-shot classification by an NLI model, or the answers to a `prompt`."""
    template: str = "This example is {}."
    """The hypothesis that each candidate is put into."""
    prompt: str | None = None
    """For a language model: what it is asked, with {} for the text, or two of them for a pair."""

    def __post_init__(self) -> None:
        require_positive("classifier", batch_tokens=self.batch_tokens)
        _require_one_of("outputs", self.outputs, Outputs)
        if "{}" not in self.template:
            raise InputError("template", "it has no place for the candidate", "Put {} in it")
        if self.prompt is not None:
            if len(re.findall(PLACEHOLDER, self.prompt)) not in (1, 2):
                cause = "it needs one place for the text, or two for a pair"
                raise InputError("prompt", cause, "Put {} where the text goes")
            if len(self.candidates or self.classes) < 2:
                remedy = "Name two or more with --classifier.candidates, such as good,bad"
                raise InputError("prompt", "its answers are not named", remedy)
        if len(set(self.candidates)) < len(self.candidates):
            raise InputError("candidates", "one of them is given twice", "Give each once")


def _require_one_of(name: str, value: object, choices: object) -> None:
    if value not in (known := get_args(choices)):
        raise InputError(name, f"there is no {name} {value!r}", f"Choose from {', '.join(known)}")
