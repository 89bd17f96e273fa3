"""An extractive question-answering model as a classifier of answerability: QUACKIE's "QA"."""

import torch
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.lightning_modules.text.base import TextModule
from attriscope.settings.text_explaining import ClassifierSettings


class QuestionAnsweringModule(TextModule):
    def __init__(
        self,
        network: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        settings: ClassifierSettings,
    ) -> None:
        super().__init__(network, tokenizer, list(ANSWERABILITY), settings)

    def probabilities(self, encoding: BatchEncoding, inputs_embeds: Tensor | None = None) -> Tensor:
        output = self(encoding, inputs_embeds)
        answerable = span_probability(
            output.start_logits.float(),
            output.end_logits.float(),
            encoding["attention_mask"].bool(),
            encoding["text_mask"],
        )
        return torch.stack([1 - answerable, answerable], dim=-1)


def span_probability(start: Tensor, end: Tensor, attended: Tensor, in_text: Tensor) -> Tensor:
    """P(answerable) = Σ a[s]·b[e] over c0 ≤ s ≤ e, from [B, L] logits and masks."""
    a = start.masked_fill(~attended, -torch.inf).softmax(-1)
    b = end.masked_fill(~attended, -torch.inf).softmax(-1)
    # The closing special token counts as context, and is all of an empty one.
    closing = attended.cumsum(-1) == attended.sum(-1, keepdim=True)
    from_c0 = (in_text | closing).cumsum(-1) > 0
    return ((a * from_c0).cumsum(-1) * b).sum(-1).clamp(max=1)
