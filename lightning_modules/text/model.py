"""What every text model can do. A plain function needs neither Lightning nor transformers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Sequence

from attriscope.errors import InputError
from attriscope.xai.case import NoExplanation
from attriscope.xai.text.answers import Answers, Kind, Scale
from attriscope.xai.text.models import Window

Input = tuple[str, ...]  # One text, or a pair.


class ModelError(InputError):
    """The model's fault, not a text's: skipping the text would not help."""


def as_input(text: str, question: str = "") -> Input:
    return (question, text) if question else (text,)


class TextModel(ABC):
    labels: list[str]  # One for each output.
    kind: Kind = "classes"
    scale: Scale = "probability"
    max_tokens: float = math.inf
    takes_pairs = True
    seeks_match = False  # Whether its last output says that a pair matches.
    finds_spans = False
    trained_on: Container[str] = ()  # For `Corpus.unseen`; known only for our checkpoints.
    notes: Sequence[str] = ()  # How its outputs are read, where that is not plain.
    no_answer = "the model's output is NaN or infinite"  # What a row of NaN means.
    inputs_sent = 0  # Since it was opened: every input, in checks, retries and gradient passes too.
    errors = missing_answers = 0  # Calls that raised, and rows of NaN, in `answer_with_retries`.
    first_error = ""  # It may quote a text, so no run saves it.

    @property
    def capabilities(self) -> tuple[str, ...]:
        """What methods may need beyond its answers."""
        return ()

    @abstractmethod
    def answer(self, inputs: Sequence[Input]) -> Answers:
        """One try: a row may be NaN, and the model may raise. See `answer_with_retries`."""

    @abstractmethod
    def lengths(self, inputs: Sequence[Input]) -> list[int]:
        """In tokens, the special ones included."""

    @abstractmethod
    def signature(self) -> object:
        """Plain values that, with any weights, tell this model from another."""

    def count_tokens(self, texts: Sequence[str], question: str = "") -> list[int]:
        return self.lengths([as_input(text, question) for text in texts])

    def usage_notes(self) -> list[str]:
        """What a reader must know of the answers given so far."""
        return []

    def reset_counts(self) -> None:
        self.inputs_sent = self.errors = self.missing_answers = 0
        self.first_error = ""

    def window_note(self, given: Input) -> str:
        """Empty unless the input is too long to be read at once."""
        return ""

    def windows(self, given: Input, explained: Sequence[int], label: int) -> Iterator[Window]:
        """The model from inside, for the texts at these places of the input."""
        raise NoExplanation("it needs the network itself, not only its predictions")
