"""A sequence classifier of one text or a pair."""

import torch
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from attriscope.lightning_modules.text.base import TextModule
from attriscope.settings.text_explaining import ClassifierSettings


class ClassifierModule(TextModule):
    def __init__(
        self,
        network: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        settings: ClassifierSettings,
    ) -> None:
        labels = [str(label) for _, label in sorted(network.config.id2label.items())]
        if len(labels) == 1:  # One logit, as in a reranker: the probability of a yes.
            labels = [f"not {labels[0]}", labels[0]]
        super().__init__(network, tokenizer, labels, settings)

    def probabilities(self, encoding: BatchEncoding, inputs_embeds: Tensor | None = None) -> Tensor:
        logits = self(encoding, inputs_embeds).logits.float()
        if logits.shape[-1] == 1:
            return torch.cat([-logits, logits], dim=-1).sigmoid()
        if self.network.config.problem_type == "multi_label_classification":
            return logits.sigmoid()
        return logits.softmax(-1)
