"""A network seen from inside, one window of a text at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from attriscope.xai.text.case import Attribution, Case, NoExplanation
from attriscope.xai.text.segments import Span

TOKENS_AT_ONCE = 1024  # In a pass that keeps its graph for gradients.


class Window(NamedTuple):
    """As much of a text as the network reads at once: L tokens, of which T are the text's."""

    network: nn.Module
    forward: Callable[[Tensor], Tensor]  # From embeddings [B, L, D] to the probability [B].
    embeddings: Tensor  # [1, L, D]
    own: slice  # The text's tokens, without the question and the special tokens.
    spans: list[Span]  # [T]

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


def score_tokens(case: Case, passes: int, score: Callable[[Window], Tensor]) -> Attribution:
    """Every window's token scores [T] in a row. Where windows overlap, the earlier one counts."""
    if case.windows is None:
        raise NoExplanation("it needs the network itself, not only its predictions")
    spans: list[Span] = []
    scores: list[float] = []
    for window in case.windows():
        case.model.charge([window.embeddings.shape[1]] * passes)
        covered = spans[-1].end if spans else 0
        with torch.enable_grad():
            values = score(window).tolist()
        for span, value in zip(window.spans, values, strict=True):
            if span.start >= covered:
                spans.append(span)
                scores.append(value)
    if not spans:
        raise NoExplanation("the tokenizer finds no tokens in the text")
    return Attribution(spans, np.array(scores))
