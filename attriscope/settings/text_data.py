"""The `corpus` section of the settings."""

from dataclasses import dataclass

from attriscope.errors import InputError


@dataclass
class CorpusSettings:
    """How texts are read."""

    text_column: str | None = None
    """The column that holds the texts. Needed only where that is ambiguous."""
    label_column: str | None = None
    """The column that holds the class. By default one named like `label`, if there is one."""
    question_column: str | None = None
    """The column with the first text of a pair. By default `question`, if there is one."""
    subset: str | None = None
    """The configuration of a Hugging Face data set that has several."""
    split: str | None = None
    """The split of a Hugging Face data set. By default train, or validation to evaluate."""
    held_out: float = 0.2
    """The share of texts, or of SQuAD articles, that training keeps back to measure accuracy."""

    def __post_init__(self) -> None:
        if not 0 <= self.held_out < 1:
            cause = f"{self.held_out} is no share"
            raise InputError("--corpus.held_out", cause, "Give 0 or more, and less than 1")
