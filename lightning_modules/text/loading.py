"""From what the user names or holds in memory to a model. A function needs no transformers."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attriscope.errors import InputError
from attriscope.files import visible_files
from attriscope.lightning_modules.text.functions import FunctionModel
from attriscope.lightning_modules.text.model import Input, TextModel
from attriscope.settings.text_explaining import ClassifierSettings

if TYPE_CHECKING:
    from attriscope.lightning_modules.text.network import NetworkModule

FIRST_TEXTS = 16  # What a black box is asked when it is opened.


def open_model(
    model: Any,
    settings: ClassifierSettings,
    first: Callable[[], Sequence[Input]],
    data_labels: Collection[str] = (),
    black_box: type[FunctionModel] = FunctionModel,
) -> TextModel:
    """Any text model, checked against its own call: for the command, functions and callbacks.

    A black box is asked for the `first` inputs, which tell what its outputs are.
    """
    if settings.prompt is not None:
        return _open_prompted(model, settings)
    if (network := open_network(model, settings)) is not None:
        return network
    return black_box(model, settings, first(), data_labels)


def open_network(model: Any, settings: ClassifierSettings) -> "NetworkModule | None":
    """A name or path, a (model, tokenizer) pair or a pipeline. None for anything else."""
    if isinstance(model, str | PathLike):
        return _cached(load_text_module, fspath(model), settings)
    if (parts := _parts(model)) is None:
        return None
    if not isinstance(model, tuple | list):
        from attriscope.lightning_modules.text.pipelines import adopt_pipeline

        return adopt_pipeline(model, settings)

    from attriscope.lightning_modules.text.own_call import check_network
    from attriscope.lightning_modules.text.trained_heads import copy_with_head

    module = copy_with_head(*parts, settings)
    check_network(module, *parts)
    return module


def load_text_module(ckpt: str, settings: ClassifierSettings) -> "NetworkModule":
    """One of our checkpoints, or a Hugging Face name or folder, in evaluation mode."""
    from attriscope.lightning_modules.text.own_call import check_network
    from attriscope.lightning_modules.text.trained_heads import read_with_head

    if Path(ckpt).is_file():
        from attriscope.lightning_modules.text.fine_tuning import restore_classifier

        module = restore_classifier(ckpt, settings).requires_grad_(False)
    else:
        module = read_with_head(ckpt, settings)
    check_network(module, module.network, module.tokenizer)
    return module


def _open_prompted(model: Any, settings: ClassifierSettings) -> TextModel:
    from attriscope.lightning_modules.text.prompted import adopt_prompted, load_prompted

    if isinstance(model, str | PathLike):
        return _cached(load_prompted, fspath(model), settings)
    if (parts := _parts(model)) is None:
        cause = "a function is given the texts alone, and makes its own prompt"
        raise InputError("prompt", cause, "Leave it out, and let the function return the answer")
    return adopt_prompted(*parts, settings)


def _parts(model: Any) -> tuple[Any, Any] | None:
    """The network and the tokenizer of a pair or a pipeline."""
    if isinstance(model, tuple | list) and len(model) == 2:
        return model[0], model[1]
    if hasattr(model, "model") and hasattr(model, "tokenizer") and hasattr(model.model, "config"):
        return model.model, model.tokenizer
    if hasattr(model, "get_input_embeddings"):
        remedy = "Give `(model, tokenizer)`, or `tokenizer=` to explain_text"
        raise InputError("model", "it comes without its tokenizer", remedy)
    return None


def _cached(load: Callable[..., Any], name: str, settings: ClassifierSettings) -> Any:
    """Loaded once for any number of calls, until one of its files changes."""
    files = visible_files(Path(name)) if name and Path(name).exists() else []
    stamps = tuple((file.resolve(), file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    hits = _loaded.cache_info().hits
    module = _loaded(load, name, json.dumps(asdict(settings)), stamps)
    if _loaded.cache_info().hits > hits:
        module.reset_counts()
    return module


@lru_cache(maxsize=1)
def _loaded(load: Callable[..., Any], name: str, settings: str, stamps: object) -> Any:
    return load(name, ClassifierSettings(**json.loads(settings)))
