"""From what the user names or holds in memory to a model. A function needs no transformers."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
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

BY_ACTIVATION = {"sigmoid": "labels", "softmax": "logits", "none": "scores"}


def open_model(
    model: Any,
    settings: ClassifierSettings,
    first: Callable[[], Sequence[Input]],
    black_box: type[FunctionModel] = FunctionModel,
) -> TextModel:
    """Any text model, for the command, the functions and the callbacks.

    A black box is asked for the `first` inputs, which tell what its outputs are.
    """
    if (network := open_network(model, settings)) is None:
        return black_box(model, settings, first())
    network.inputs_sent = 0  # It may have been loaded for an earlier call.
    return network


def open_network(model: Any, settings: ClassifierSettings) -> "NetworkModule | None":
    """A name or path, a (model, tokenizer) pair or a pipeline. None for anything else."""
    if isinstance(model, str | PathLike):
        name = fspath(model)
        files = visible_files(Path(name)) if name and Path(name).exists() else []
        stamps = tuple(
            (file.resolve(), file.stat().st_mtime_ns, file.stat().st_size) for file in files
        )
        return _loaded(name, json.dumps(asdict(settings)), stamps)
    if isinstance(model, tuple | list) and len(model) == 2:
        return _adopted(model[0], model[1], settings)
    if hasattr(model, "model") and hasattr(model, "tokenizer") and hasattr(model.model, "config"):
        return _adopted(model.model, model.tokenizer, _as_the_pipeline_has_it(model, settings))
    if hasattr(model, "get_input_embeddings"):
        remedy = "Give `(model, tokenizer)`, or `tokenizer=` to explain_text"
        raise InputError("model", "it comes without its tokenizer", remedy)
    return None


def load_text_module(ckpt: str, settings: ClassifierSettings) -> "NetworkModule":
    """One of our checkpoints, or a Hugging Face name or folder, in evaluation mode."""
    if Path(ckpt).is_file():
        from attriscope.lightning_modules.text.fine_tuning import restore_classifier

        return restore_classifier(ckpt, settings).requires_grad_(False)

    from attriscope.lightning_modules.text.pretrained import read_tokenizer, read_with_head

    network, has_spans = read_with_head(ckpt)
    return _with_head(network, read_tokenizer(ckpt), has_spans, settings)


@lru_cache(maxsize=1)
def _loaded(name: str, settings: str, stamps: object) -> "NetworkModule":
    """Once for any number of calls, until one of its files changes."""
    return load_text_module(name, ClassifierSettings(**json.loads(settings)))


def _adopted(model: Any, tokenizer: Any, settings: ClassifierSettings) -> "NetworkModule":
    from attriscope.lightning_modules.text.pretrained import borrow

    network, has_spans = borrow(model, tokenizer)
    return _with_head(network, tokenizer, has_spans, settings).to(network.device)


def _with_head(
    network: Any, tokenizer: Any, has_spans: bool, settings: ClassifierSettings
) -> "NetworkModule":
    from attriscope.lightning_modules.text import heads

    if has_spans and (settings.candidates or settings.classes or settings.outputs != "auto"):
        cause = "a question-answering model takes no candidates, classes or kind of outputs"
        raise InputError("classifier", cause, "Leave them out")
    head = heads.ZeroShotModule if settings.candidates else heads.ClassifierModule
    module = (heads.QuestionAnsweringModule if has_spans else head)(network, tokenizer, settings)
    return module.eval().requires_grad_(False)


def _as_the_pipeline_has_it(pipeline: Any, settings: ClassifierSettings) -> ClassifierSettings:
    """What it was made with counts, unless the settings say otherwise."""
    own = getattr(pipeline, "_preprocess_params", {}) | getattr(pipeline, "_postprocess_params", {})
    activation = getattr(own.get("function_to_apply"), "value", "")
    outputs = "labels" if own.get("multi_label") else BY_ACTIVATION.get(activation, "auto")
    found = {
        "candidates": list(own.get("candidate_labels", [])),
        "template": own.get("hypothesis_template", settings.template),
        "outputs": outputs,
    }
    plain = ClassifierSettings()
    unset = {
        name: one for name, one in found.items() if getattr(settings, name) == getattr(plain, name)
    }
    settings = replace(settings, **unset)
    if getattr(pipeline, "task", "") == "zero-shot-classification" and not settings.candidates:
        remedy = 'Give `candidates=[...]`, or to evaluate `classifier={"candidates": [...]}`'
        raise InputError("model", "a zero-shot pipeline needs candidate labels", remedy)
    return settings
