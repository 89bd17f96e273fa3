"""Opening Hugging Face models: quietly, with clear errors, and never running their code."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.utils import logging as hub_logging
from torch import nn
from transformers import (
    AutoConfig,
    AutoTokenizer,
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import find_adapter_config_file, logging

from attriscope.datamodules.text.layouts import could_be_hub_name
from attriscope.errors import InputError

MIN_TOKENS = 16
UNSTATED_LIMIT = 2048  # For a model with relative positions: attention's memory is the limit.
ADAPTER = "adapter_config.json"
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
VOCABULARIES = ("tokenizer.json", "vocab.txt", "merges.txt", "spiece.model")


def read_config(name: str) -> PretrainedConfig:
    if Path(name, ADAPTER).is_file():
        cause = "this is an adapter, and here only a whole model will do"
        raise InputError(name, cause, "Save what peft's `merge_and_unload()` gives, and give that")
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
    with loading(name, "configuration"):
        config = AutoConfig.from_pretrained(_source(name), trust_remote_code=False)
    # These can name a kernel on the Hub, which is code.
    config.output_attentions = False
    config._attn_implementation = config._experts_implementation = None
    return config


def read_tokenizer(name: str) -> PreTrainedTokenizerBase:
    with loading(name, "tokenizer"):
        tokenizer = AutoTokenizer.from_pretrained(_source(name), trust_remote_code=False)
    # Given no files, transformers makes a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(name, "it has no tokenizer", "Save the tokenizer in the same folder")
    _check_tokenizer(name, tokenizer)
    if tokenizer.pad_token is None:  # As with most decoders.
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)
    return tokenizer


def _check_tokenizer(name: str, tokenizer: Any) -> None:
    if not hasattr(tokenizer, "backend_tokenizer"):
        cause = "its tokenizer gives no character offsets"
        raise InputError(name, cause, "Use a fast tokenizer (tokenizer.json)")


def read_network(
    name: str, auto_class: Any, config: PretrainedConfig | None = None, **options: Any
) -> tuple[PreTrainedModel, list[str]]:
    """The network in evaluation mode, and the names of the weights that its files lack."""
    config = config or read_config(name)
    with loading(name, "weights"):
        network, report = auto_class.from_pretrained(
            _source(name),
            config=config,
            trust_remote_code=False,
            weights_only=True,
            use_kernels=False,  # On CUDA, transformers would fetch code from the Hub.
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    network.config.name_or_path = name  # A checkpoint must not hold the path of a cache.
    return network.eval(), sorted(
        [*report["missing_keys"], *(one[0] for one in report["mismatched_keys"])]
    )


def unwrapped(model: Any) -> Any:
    """Without the wrapper of torch.compile, or one for several devices."""
    for wrapped in ("_orig_mod", "module"):
        model = getattr(model, "_modules", {}).get(wrapped, model)
    return model


def float_copy(model: Any, tokenizer: Any) -> PreTrainedModel:
    """A float32 copy of a user's network, which shares the weights that are float32.

    Whatever is done to the copy's mode, device, layers or attention, the user's stays as it was.
    """
    if not hasattr(model, "get_input_embeddings"):
        cause = f"a {type(model).__name__} is no transformers model"
        remedy = "Give (model, tokenizer) in that order, or a function from texts to probabilities"
        raise InputError("model", cause, remedy)
    _check_tokenizer("model", tokenizer)
    if len(tokenizer) > (known := getattr(model.config, "vocab_size", len(tokenizer))):
        cause = f"it has {len(tokenizer):,} tokens, and the model knows {known:,}"
        raise InputError("tokenizer", cause, "Give the tokenizer that the model was trained with")
    plain = (one for one in model.parameters() if type(one) is nn.Parameter)
    shared = {id(one): nn.Parameter(one.detach(), requires_grad=False) for one in plain}
    network = copy.deepcopy(model, shared)
    if getattr(network, "use_kernels", False):
        network.use_kernels = False
    if "flash" in (network.config._attn_implementation or ""):  # It takes no float32.
        network.set_attn_implementation("sdpa")
    network.config.return_dict = True
    return nn.Module.float(network if network.device.type == "cuda" else network.cpu()).eval()


def is_adapter(name: str) -> bool:
    source = _source(name) if Path(name).exists() or could_be_hub_name(name) else name
    if Path(source).exists() or not could_be_hub_name(name):
        return Path(source, ADAPTER).is_file()
    with loading(name, "configuration"):
        return find_adapter_config_file(name) is not None


def _source(name: str) -> str:
    """The cache's folder where it has all of a model's files, so that the Hub is never asked."""
    if Path(name).exists() or not isinstance(
        config := try_to_load_from_cache(name, "config.json"), str
    ):
        return name
    folder = Path(config).parent
    whole = all(any((folder / one).is_file() for one in files) for files in (WEIGHTS, VOCABULARIES))
    # The cache also records the files that a model does not have.
    known = try_to_load_from_cache(name, "tokenizer_config.json") is not None
    return str(folder) if whole and known else name


def token_limit(
    network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, wanted: int | None
) -> int:
    stated = getattr(network.config.get_text_config(), "max_position_embeddings", None) or 0
    limit = stated if stated > 0 else UNSTATED_LIMIT  # XLNet states -1.
    positions = (
        one for name, one in network.named_modules() if name.endswith("position_embeddings")
    )
    if (padding := getattr(next(positions, None), "padding_idx", None)) is not None:
        limit -= padding + 1  # RoBERTa numbers its positions from after the padding's.
    adapter = getattr(network, "active_peft_config", None)
    limit -= getattr(adapter, "num_virtual_tokens", 0)  # A learned prompt takes positions too.
    limit = min(limit, tokenizer.model_max_length)
    if wanted is not None and not MIN_TOKENS <= wanted <= limit:
        raise InputError(
            "--classifier.max_tokens",
            f"{wanted} is outside what this model reads",
            f"Choose from {MIN_TOKENS} to {limit}",
        )
    return wanted or limit


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the libraries' reports and warnings, whose content the callers check themselves."""
    verbosity, hub_verbosity = logging.get_verbosity(), hub_logging.get_verbosity()
    logging.set_verbosity_error()
    hub_logging.set_verbosity_error()
    # This hides the bar of weights being copied, and leaves the hub's bar of a download.
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)
        hub_logging.set_verbosity(hub_verbosity)


@contextmanager
def loading(name: str, part: str) -> Iterator[None]:
    """Read a part of a model quietly, and tell any failure in one line."""
    try:
        with quietly():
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
