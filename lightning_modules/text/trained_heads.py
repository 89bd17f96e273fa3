"""A network with a trained head for classes or spans, from its files or from memory."""

from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    PretrainedConfig,
    PreTrainedTokenizerBase,
)

from attriscope.errors import InputError
from attriscope.lightning_modules.text.adapters import read_adapted
from attriscope.lightning_modules.text.pretrained import (
    float_copy,
    is_adapter,
    quietly,
    read_config,
    read_network,
    read_tokenizer,
    unwrapped,
)

HEADS = {
    "ForSequenceClassification": AutoModelForSequenceClassification,
    "ForQuestionAnswering": AutoModelForQuestionAnswering,
}
ADAPTER_HEADS = {"SEQ_CLS": "ForSequenceClassification", "QUESTION_ANS": "ForQuestionAnswering"}
LANGUAGE_MODELS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
PROMPT_REMEDY = (
    "To classify with a language model, give --classifier.prompt 'Review: {} Sentiment:' and "
    "--classifier.candidates good,bad (prompt= and candidates= in explain_text)"
)


def read_with_head(name: str) -> tuple[Any, PreTrainedTokenizerBase, bool]:
    """A trained network, its tokenizer, and whether its head finds spans."""
    if any(Path(name, file).is_file() for file in ("config_setfit.json", "model_head.pkl")):
        raise InputError(
            name,
            "this is a SetFit model, whose head is a pickle, and a model's own code is never run",
            "Load it yourself, with `setfit.SetFitModel.from_pretrained(FOLDER)`, and give that "
            "model, or a function that returns it: --ckpt package.module:function",
        )

    def auto_class_for(config: PretrainedConfig, task: str = "") -> Any:
        own = (config.architectures or ["ForSequenceClassification"])[0]
        architecture = ADAPTER_HEADS.get(task, own)
        for head, auto_class in HEADS.items():
            if architecture.endswith(head):
                return auto_class
        raise _no_head(name, is_language_model=architecture.endswith(LANGUAGE_MODELS))

    tokenizer = None
    if is_adapter(name):
        network, tokenizer, missing = read_adapted(name, auto_class_for)
    else:
        config = read_config(name)
        network, missing = read_network(name, auto_class_for(config), config)
    if missing:
        raise _no_head(name, is_language_model=False)
    tokenizer = read_tokenizer(name) if tokenizer is None else tokenizer
    return network, tokenizer, _finds_spans(network, tokenizer)


def copy_with_head(model: Any, tokenizer: Any) -> tuple[Any, bool]:
    """Our copy of a user's network, and whether its head finds spans."""
    network = float_copy(unwrapped(model), tokenizer)
    return network, _finds_spans(network, tokenizer)


@torch.no_grad()
def _finds_spans(network: Any, tokenizer: Any) -> bool:
    ids = torch.tensor([tokenizer.backend_tokenizer.encode("a").ids[:8]], device=network.device)
    with quietly():
        output = network(
            input_ids=ids, attention_mask=torch.ones_like(ids), **_labels(network, ids)
        )
    if hasattr(output, "start_logits"):
        return True
    if getattr(getattr(output, "logits", None), "ndim", 0) != 2:
        cause = f"a {type(network).__name__} gives neither logits for a whole text nor spans"
        remedy = "Give one with a head for classification or answering"
        raise InputError("model", cause, PROMPT_REMEDY if network.can_generate() else remedy)
    return False


def _labels(network: Any, ids: torch.Tensor) -> dict[str, torch.Tensor]:
    """A seq2seq language model does not run without a reply."""
    return {"labels": ids} if network.config.is_encoder_decoder and network.can_generate() else {}


def _no_head(name: str, is_language_model: bool) -> InputError:
    remedy = (
        f"Fine-tune it with `train --data TEXTS --classifier.encoder {name}`, or study the bare "
        "encoder with `--config shift`"
    )
    cause = "it has no trained head for classification or question answering"
    return InputError(name, cause, PROMPT_REMEDY if is_language_model else remedy)
