"""A network with a trained head for classes or spans, from its files or from memory."""

from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    PretrainedConfig,
)

from attriscope.errors import InputError
from attriscope.lightning_modules.text import heads
from attriscope.lightning_modules.text.adapters import read_model
from attriscope.lightning_modules.text.network import NetworkModule
from attriscope.lightning_modules.text.pretrained import float_copy, quietly, unwrapped
from attriscope.settings.text_explaining import ClassifierSettings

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


def read_with_head(name: str, settings: ClassifierSettings) -> NetworkModule:
    """From a Hugging Face name or folder."""
    if any(Path(name, file).is_file() for file in ("config_setfit.json", "model_head.pkl")):
        raise InputError(
            name,
            "this is a SetFit model, whose head is a pickle, and a model's own code is never run",
            "Load it yourself, with `setfit.SetFitModel.from_pretrained(FOLDER)`, and give that "
            "model, or a function that returns it: --ckpt package.module:function",
        )

    def auto_class_for(config: PretrainedConfig, task: str) -> Any:
        own = (config.architectures or ["ForSequenceClassification"])[0]
        architecture = ADAPTER_HEADS.get(task, own)
        for head, auto_class in HEADS.items():
            if architecture.endswith(head):
                return auto_class
        raise _no_head(name, is_language_model=architecture.endswith(LANGUAGE_MODELS))

    network, tokenizer, missing = read_model(name, auto_class_for)
    if missing:
        raise _no_head(name, is_language_model=False)
    return _with_head(network, tokenizer, settings)


def copy_with_head(model: Any, tokenizer: Any, settings: ClassifierSettings) -> NetworkModule:
    """From a model in memory, which stays as it was."""
    network = float_copy(unwrapped(model), tokenizer)
    return _with_head(network, tokenizer, settings).to(network.device)


def _with_head(network: Any, tokenizer: Any, settings: ClassifierSettings) -> NetworkModule:
    has_spans = _finds_spans(network, tokenizer)
    if has_spans and (settings.candidates or settings.classes or settings.outputs != "auto"):
        cause = "a question-answering model takes no candidates, classes or kind of outputs"
        raise InputError("classifier", cause, "Leave them out")
    head = heads.ZeroShotModule if settings.candidates else heads.ClassifierModule
    module = (heads.QuestionAnsweringModule if has_spans else head)(network, tokenizer, settings)
    return module.eval().requires_grad_(False)


@torch.no_grad()
def _finds_spans(network: Any, tokenizer: Any) -> bool:
    ids = torch.tensor([tokenizer.backend_tokenizer.encode("a").ids[:8]], device=network.device)
    # A seq2seq language model does not run without a reply.
    reply = {"labels": ids} if network.config.is_encoder_decoder and network.can_generate() else {}
    with quietly():
        output = network(input_ids=ids, attention_mask=torch.ones_like(ids), **reply)
    if hasattr(output, "start_logits"):
        return True
    if getattr(getattr(output, "logits", None), "ndim", 0) != 2:
        cause = f"a {type(network).__name__} gives neither logits for a whole text nor spans"
        remedy = "Give one with a head for classification or answering"
        raise InputError("model", cause, PROMPT_REMEDY if network.can_generate() else remedy)
    return False


def _no_head(name: str, is_language_model: bool) -> InputError:
    remedy = (
        f"Fine-tune it with `train --data TEXTS --classifier.encoder {name}`, or study the bare "
        "encoder with `--config shift`"
    )
    cause = "it has no trained head for classification or question answering"
    return InputError(name, cause, PROMPT_REMEDY if is_language_model else remedy)
