"""A named model. For a PEFT adapter, such as LoRA, it is the base with the adapter applied."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import snapshot_download
from transformers import PretrainedConfig, PreTrainedTokenizerBase

from attriscope.errors import InputError, require_extra
from attriscope.lightning_modules.text.pretrained import (
    ADAPTER,
    VOCABULARIES,
    is_adapter,
    loading,
    read_config,
    read_network,
    read_tokenizer,
)

FILES = ["*.json", "*.safetensors", "*.bin", "*.txt", "*.model", "*.jinja"]
LAST_LAYERS = ("classifier.weight", "classifier.out_proj.weight", "score.weight")


def read_model(
    name: str, auto_class_for: Callable[[PretrainedConfig, str], Any]
) -> tuple[Any, PreTrainedTokenizerBase, list[str]]:
    """A whole model or an adapted one, its tokenizer, and the weights that its files lack.

    `auto_class_for` is given the configuration and any adapter's task, such as SEQ_CLS.
    """
    if not is_adapter(name):
        config = read_config(name)
        network, missing = read_network(name, auto_class_for(config, ""), config)
        return network, read_tokenizer(name), missing

    require_extra("peft", "adapters")
    from peft import PeftModel, load_peft_weights

    with loading(name, "adapter"):
        folder = Path(
            name if Path(name).is_dir() else snapshot_download(name, allow_patterns=FILES)
        )
        described = json.loads((folder / ADAPTER).read_text(encoding="utf-8"))
        saved = load_peft_weights(str(folder), device="cpu")
    if described.get("megatron_config"):  # peft would import the module that the file names.
        raise InputError(name, "it needs code of its own, which is never run", "Merge it first")
    with TemporaryDirectory() as scratch:
        base = _without_adapter(_base(folder, described), Path(scratch, "base"))
        has_config = (folder / "config.json").is_file()
        config = read_config(
            _without_adapter(str(folder), Path(scratch, "own")) if has_config else base
        )
        # An adapter does not record how many classes its head has.
        sizes = [len(one) for key, one in saved.items() if key.endswith(LAST_LAYERS)]
        if sizes and sizes[0] != config.num_labels:
            config.num_labels = sizes[0]
        auto_class = auto_class_for(config, described.get("task_type") or "")
        network, missing = read_network(base, auto_class, config, ignore_mismatched_sizes=True)
        has_tokenizer = any((folder / one).is_file() for one in VOCABULARIES)
        tokenizer = read_tokenizer(str(folder) if has_tokenizer else base)
    network.config.name_or_path = name
    rows = [len(one) for key, one in saved.items() if _is_embedding(key, network)]
    with loading(name, "adapter"):
        if rows:  # It was trained with added tokens.
            network.resize_token_embeddings(rows[0], mean_resizing=False)
        network = PeftModel.from_pretrained(network, str(folder), torch_device="cpu").eval()
    missing = [one for one in missing if not any(key.endswith(one) for key in saved)]
    return network, tokenizer, missing


def _is_embedding(key: str, network: Any) -> bool:
    layer = network.get_input_embeddings()
    own = next(name for name, one in network.named_modules() if one is layer)
    return key.endswith((f"{own}.weight", f"{own}.base_layer.weight"))


def _base(folder: Path, described: dict[str, Any]) -> str:
    """The adapter's own folder if that has whole weights, else the model that it names."""
    if any(folder.glob("model*.safetensors")) or any(folder.glob("pytorch_model*.bin")):
        return str(folder)
    if not (named := described.get("base_model_name_or_path")):
        remedy = f"Set base_model_name_or_path in its {ADAPTER}"
        raise InputError(folder, "this adapter does not say which model it adapts", remedy)
    beside = folder.parent / named
    return str(beside) if beside.is_dir() and not Path(named).is_dir() else named


def _without_adapter(name: str, links: Path) -> str:
    """transformers would apply an adapter that it finds beside the weights, unasked."""
    if not Path(name, ADAPTER).is_file():
        return name
    links.mkdir()
    for file in Path(name).iterdir():
        if not file.name.startswith("adapter_"):
            (links / file.name).symlink_to(file.resolve())
    return str(links)
