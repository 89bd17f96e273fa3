"""Opening Hugging Face models: quietly, with clear errors, and never running their code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.utils import logging as hub_logging
from transformers import (
    AutoConfig,
    AutoTokenizer,
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging

from attriscope.datamodules.text.layouts import could_be_hub_name
from attriscope.errors import InputError

MIN_TOKENS = 16
UNSTATED_LIMIT = 512  # For a model with relative positions, which names no limit.


def read_config(name: str) -> PretrainedConfig:
    if Path(name).is_dir():
        if not (Path(name) / "config.json").is_file():
            raise InputError(
                name,
                "this folder has no config.json, so it is no Hugging Face model",
                "Give a folder that `save_pretrained` wrote, or a run's checkpoints/last.ckpt",
            )
    elif Path(name).is_file():
        raise InputError(
            name, "a file cannot serve as an encoder", "Give a Hugging Face name or folder"
        )
    elif not could_be_hub_name(name):
        raise InputError(
            name,
            "no such model folder or checkpoint",
            "Check the path, or give a Hugging Face name",
        )
    with _loading(name, "configuration"):
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def read_tokenizer(name: str) -> PreTrainedTokenizerBase:
    with _loading(name, "tokenizer"):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # Given no files, transformers makes a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(name, "it has no tokenizer", "Save the tokenizer in the same folder")
    if not hasattr(tokenizer, "backend_tokenizer") or tokenizer.pad_token_id is None:
        raise InputError(
            name,
            "its tokenizer gives no character offsets or has no padding token",
            "Use a BERT-family model with a tokenizer.json",
        )
    return tokenizer


def read_network(name: str, auto_class: Any, **options: Any) -> tuple[PreTrainedModel, list[str]]:
    """The network in evaluation mode, and the names of the weights that its files lack."""
    with _loading(name, "weights"):
        network, report = auto_class.from_pretrained(
            name,
            trust_remote_code=False,
            weights_only=True,
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    return network.eval(), sorted(report["missing_keys"])


def token_limit(
    network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, wanted: int | None
) -> int:
    limit = getattr(network.config, "max_position_embeddings", None) or UNSTATED_LIMIT
    positions = getattr(
        getattr(network.base_model, "embeddings", None), "position_embeddings", None
    )
    if (padding := getattr(positions, "padding_idx", None)) is not None:
        limit -= padding + 1  # RoBERTa numbers its positions from after the padding's.
    limit = min(limit, tokenizer.model_max_length)
    if wanted is not None and not MIN_TOKENS <= wanted <= limit:
        raise InputError(
            "--classifier.max_tokens",
            f"{wanted} is outside what this model reads",
            f"Choose from {MIN_TOKENS} to {limit}",
        )
    return wanted or limit


@contextmanager
def _loading(name: str, part: str) -> Iterator[None]:
    """Hide the libraries' load reports, whose content the callers check themselves."""
    verbosity, hub_verbosity = logging.get_verbosity(), hub_logging.get_verbosity()
    logging.set_verbosity_error()
    hub_logging.set_verbosity_error()
    # This hides the bar of weights being copied, and leaves the hub's bar of a download.
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    except Exception as error:  # Each file format and HTTP client has exceptions of its own.
        detail = str(error).strip().partition("\n")[0].partition(". ")[0]
        if "trust_remote_code" in str(error):
            cause, remedy = "it needs code of its own, which is never run", "Use a standard model"
        elif Path(name).is_dir():
            cause, remedy = f"its {part} cannot be read ({detail})", "Save or copy the model again"
        else:
            cause = f"it is no folder here, and its {part} could not be had from Hugging Face"
            remedy = "Check the name and the connection; a private model needs `hf auth login`"
        raise InputError(name, cause, remedy) from error
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)
        hub_logging.set_verbosity(hub_verbosity)
