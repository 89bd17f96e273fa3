"""The two small pretrained models that give a text audit its second opinion."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from transformers import AutoModel, AutoModelForSequenceClassification

from attriscope.lightning_modules.text.pretrained import read_network, read_tokenizer

EMBEDDER, EMBEDDER_SIZE = "sentence-transformers/all-MiniLM-L6-v2", "90 MB"
INFERENCE, INFERENCE_SIZE = "cross-encoder/nli-MiniLM2-L6-H768", "330 MB"
AT_ONCE, MOST_TOKENS = 128, 96


class PretrainedReference:
    def __init__(self, with_inference: bool) -> None:
        """Raises InputError where a model cannot be had."""
        self.embedder = _opened(EMBEDDER, EMBEDDER_SIZE, AutoModel)
        if with_inference:
            self.inference = _opened(INFERENCE, INFERENCE_SIZE, AutoModelForSequenceClassification)

    def embed(self, texts: list[str]) -> np.ndarray:
        def pooled(output: Any, mask: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.normalize(
                (output.last_hidden_state * mask[..., None]).sum(1)
            )

        return _run(*self.embedder, texts, pooled)

    def entailment(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        logits = _run(*self.inference, pairs, lambda output, _: output.logits)
        places = self.inference[0].config.label2id
        return logits[:, places["entailment"]] - logits[:, places["contradiction"]]


@cache
def _opened(name: str, size: str, auto_class: Any) -> tuple[Any, Any]:
    if not isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
        print(
            f"Downloading {name} ({size}) from Hugging Face, once, for a second opinion on "
            "phrases. No text is sent. --phrases.second_opinion false does without it.",
            file=sys.stderr,
        )
    return read_network(name, auto_class)[0], read_tokenizer(name)


@torch.no_grad()
def _run(
    network: Any, tokenizer: Any, inputs: Sequence[Any], read: Callable[..., Any]
) -> np.ndarray:
    """In batches of like length."""
    limits = {"truncation": True, "max_length": MOST_TOKENS}
    order = np.argsort([len(one) for one in tokenizer(list(inputs), **limits)["input_ids"]])
    rows = []
    for start in range(0, len(order), AT_ONCE):
        some = [inputs[one] for one in order[start : start + AT_ONCE]]
        batch = tokenizer(some, padding=True, return_tensors="pt", **limits)
        rows.append(read(network(**batch), batch["attention_mask"]).float().numpy())
    return np.concatenate(rows)[np.argsort(order)]
