"""A text model as the methods see it: from outside, or inside one window at a time."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from attriscope.xai.text.segments import Span

SUREST = 1e-15  # As near to 0 or 1 as a probability in double precision is believed.


class Outputs(NamedTuple):
    """What a model says of n texts, each [n, classes]."""

    values: np.ndarray  # Probabilities, or scores on the model's own scale.
    log_odds: np.ndarray  # From the logits, so they do not saturate. Scores stand for themselves.


Predict = Callable[[list[str]], Outputs | np.ndarray]  # An array stands for the values alone.
CountTokens = Callable[[list[str]], list[int]]


def log_odds_of(probabilities: np.ndarray) -> np.ndarray:
    """Each class against the others, whose sum stays exact where the class has rounded to 1."""
    others = 1 - probabilities
    rows, top = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    rest = np.where(np.arange(others.shape[1]) == top[:, None], 0, probabilities).sum(axis=1)
    # Labels that do not exclude each other fail this test, and keep 1 - p.
    exclusive = (np.abs(rest - others[rows, top]) < 1e-6) & (rest > 0)
    others[rows[exclusive], top[exclusive]] = rest[exclusive]
    return np.log(np.maximum(probabilities, SUREST) / np.maximum(others, SUREST))


class BlackBox:
    """It never scores a text twice."""

    def __init__(
        self,
        predict: Predict,
        count_tokens: CountTokens,
        output: Literal["probability", "score"] = "probability",
    ) -> None:
        self._predict = predict
        self.count_tokens, self.output = count_tokens, output
        self._rows: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.seconds: dict[str, float] = {}  # By scored text: its share of its batch's time.

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Probabilities or scores [n, classes]. The new texts go to the model together."""
        self._score(texts)
        return np.array([self._rows[text][0] for text in texts], dtype=float)

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        """Log-odds or scores [n, classes], from the same calls."""
        self._score(texts)
        return np.array([self._rows[text][1] for text in texts], dtype=float)

    def _score(self, texts: Sequence[str]) -> None:
        if not (new := [text for text in dict.fromkeys(texts) if text not in self._rows]):
            return
        start, said = perf_counter(), self._predict(new)
        if not isinstance(said, Outputs):
            values = np.asarray(said, dtype=float)
            said = Outputs(values, values if self.output == "score" else log_odds_of(values))
        self._rows.update(zip(new, zip(*said, strict=True), strict=True))
        self.seconds.update(dict.fromkeys(new, (perf_counter() - start) / len(new)))


class Meter:
    """One method's use of the model, counted as if no other method had run."""

    def __init__(self, box: BlackBox, label: int) -> None:
        self._box, self._label = box, label
        self.asked: set[str] = set()
        self.calls = self.tokens = 0
        self.seconds_saved = 0.0  # By texts that another method had already had scored.

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """The explained class's probability [n], or the model's score."""
        return self._box(self._paid_for(texts))[:, self._label]

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        """The explained class's log-odds [n], or the model's score."""
        return self._box.log_odds(self._paid_for(texts))[:, self._label]

    def _paid_for(self, texts: Sequence[str]) -> list[str]:
        texts = [str(text) for text in texts]
        new = [text for text in dict.fromkeys(texts) if text not in self.asked]
        self.asked.update(new)
        self.charge(self._box.count_tokens(new))
        self.seconds_saved += sum(self._box.seconds.get(text, 0.0) for text in new)
        return texts

    def charge(self, lengths: Sequence[int]) -> None:
        """Count one call for each input of so many tokens."""
        self.calls += len(lengths)
        self.tokens += sum(lengths)


TOKENS_AT_ONCE = 1024  # In a pass that keeps its graph for gradients.


class Window(NamedTuple):
    """As much of a text as the network reads at once: L tokens, of which T are the text's."""

    network: nn.Module
    forward: Callable[[Tensor], Tensor]  # From embeddings [B, L, D] to the probability [B].
    embeddings: Tensor  # [1, L, D]
    own: slice  # The text's tokens, without the question and the special tokens.
    spans: list[Span]  # [T]
    # From embeddings [B, L, D] and gates [B, L] in (0, 1], or None, to the log-odds [B].
    log_odds: Callable[[Tensor, Tensor | None], Tensor] | None = None

    @property
    def text_embeddings(self) -> Tensor:
        return self.embeddings[:, self.own].clone().requires_grad_()

    @property
    def batch_size(self) -> int:
        return max(1, TOKENS_AT_ONCE // self.embeddings.shape[1])

    def probability(self, text_embeddings: Tensor) -> Tensor:
        """The probability [B] with these embeddings [B, T, D] in place of the text's."""
        around = self.embeddings.expand(len(text_embeddings), -1, -1)
        before, after = around[:, : self.own.start], around[:, self.own.stop :]
        return self.forward(torch.cat([before, text_embeddings, after], dim=1))
