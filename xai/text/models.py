"""A text model as the methods see it: from outside, or inside one window at a time."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from attriscope.xai.text.answers import Answers
from attriscope.xai.text.segments import Span

Predict = Callable[[list[str]], Answers]
CountTokens = Callable[[list[str]], list[int]]


class BlackBox:
    """It never scores a text twice."""

    def __init__(
        self, predict: Predict, count_tokens: CountTokens, scale: str = "probability"
    ) -> None:
        self._predict = predict
        self.count_tokens = count_tokens
        self.scale = scale  # Of the outputs: "probability" or "score".
        self._rows: dict[str, tuple[np.ndarray, ...]] = {}
        self.seconds: dict[str, float] = {}  # By scored text: its share of its batch's time.

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Probabilities or scores [n, classes]."""
        return self.answers(texts).outputs

    def answers(self, texts: Sequence[str]) -> Answers:
        """The new texts go to the model together."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._rows]:
            start, said = perf_counter(), self._predict(new)
            self._rows.update(zip(new, zip(*said, strict=True), strict=True))
            self.seconds.update(dict.fromkeys(new, (perf_counter() - start) / len(new)))
        columns = zip(*(self._rows[text] for text in texts), strict=True)
        return Answers(*(np.array(column, dtype=float) for column in columns))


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
        return self._box.answers(self._paid_for(texts)).log_odds[:, self._label]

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
    # The log-odds [B], from `gates=` [B, T] in 0..1, or `embeddings=` [B, L, D], or both.
    log_odds: Callable[..., Tensor] | None = None
    share: float = 1.0  # Its weight in the whole text's output.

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
