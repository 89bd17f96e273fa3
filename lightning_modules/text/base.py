"""What classifiers and question-answering models share: from texts to class probabilities."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from attriscope.datamodules.text.windows import Windower, batches_by_length
from attriscope.lightning_modules.text.linear import speed_up
from attriscope.lightning_modules.text.pretrained import token_limit
from attriscope.settings.text_explaining import ClassifierSettings

# Names under which the second of two classes means a match. A reranker's is LABEL_0.
MATCHES = ("answerable", "label_0", "label_1", "1", "yes", "true", "relevant")


class TextModule(pl.LightningModule):
    def __init__(
        self,
        network: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        labels: list[str],
        settings: ClassifierSettings,
    ) -> None:
        super().__init__()
        speed_up(network)
        self.network = network
        self.tokenizer = tokenizer
        self.labels = labels
        self.max_tokens = token_limit(network, tokenizer, settings.max_tokens)
        self.batch_tokens = settings.batch_tokens
        self.windower = Windower(tokenizer, self.max_tokens)
        self.trained_on: list[str] = []  # For `Corpus.unseen`; known only for our checkpoints.

    @abstractmethod
    def probabilities(self, encoding: BatchEncoding, inputs_embeds: Tensor | None = None) -> Tensor:
        """[B, classes], differentiable. `inputs_embeds` stands in for the word embeddings."""

    def forward(self, encoding: BatchEncoding, inputs_embeds: Tensor | None = None) -> Any:
        inputs = {name: encoding[name] for name in self.windower.input_names}
        if inputs_embeds is not None:
            del inputs["input_ids"]
            # One encoding serves a whole batch of embeddings, such as integration steps.
            inputs = {name: value.expand(len(inputs_embeds), -1) for name, value in inputs.items()}
        return self.network(**inputs, inputs_embeds=inputs_embeds)

    def encode(self, texts: Sequence[str], question: str = "") -> BatchEncoding:
        """Whole texts as padded tensors, with `offset_mapping`, and `text_mask` on their tokens."""
        return self.windower.whole(texts, question).to(self.device)

    def count_tokens(self, texts: Sequence[str], question: str = "") -> list[int]:
        """Each text's length, with the question and the special tokens."""
        return self.windower.count(texts, question)

    @torch.no_grad()
    def predict_texts(self, texts: Sequence[str], question: str = "") -> np.ndarray:
        """[n, classes]. A text past `max_tokens` is read in windows, as `window_note` says."""
        windows_by_text = self.windower.split(texts, question)
        windows = [window for own in windows_by_text for window in own]
        lengths = np.array([len(window.ids) for window in windows])
        scores = np.empty((len(windows), len(self.labels)))
        for batch in batches_by_length(lengths.tolist(), self.batch_tokens, self.device):
            encoding = self.windower.pad([windows[index] for index in batch]).to(self.device)
            scores[batch] = self.probabilities(encoding).float().cpu().numpy()

        pooled, start = np.empty((len(texts), len(self.labels))), 0
        for row, own in enumerate(windows_by_text):
            rows = slice(start, start := start + len(own))
            if self._asks_answerability(question):
                pooled[row] = scores[rows][scores[rows, 1].argmax()]
            else:
                pooled[row] = np.average(scores[rows], axis=0, weights=lengths[rows])
        return pooled

    def window_note(self, question: str = "") -> str:
        """What to tell the reader of a result about a text past the limit."""
        if self._asks_answerability(question):
            pooling = "the window most likely to hold the answer decides"
        else:
            pooling = "their probabilities are averaged by length"
        return f"Texts over {self.max_tokens} tokens are read in windows, and {pooling}."

    def _asks_answerability(self, question: str) -> bool:
        return bool(question) and len(self.labels) == 2 and self.labels[1].lower() in MATCHES

    def predict_step(self, batch: Any, batch_idx: int = 0) -> Any:
        """No work: a callback chooses the texts to score, and would score these again."""
        return batch
