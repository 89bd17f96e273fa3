"""A transformers pipeline, read as it was set up: its activation, candidates and truncation."""

import copy
from dataclasses import replace
from typing import Any

from transformers import TextClassificationPipeline, ZeroShotClassificationPipeline

from attriscope.errors import InputError
from attriscope.lightning_modules.text.model import Input
from attriscope.lightning_modules.text.network import NetworkModule
from attriscope.lightning_modules.text.own_call import check_network, check_pipeline
from attriscope.lightning_modules.text.trained_heads import copy_with_head
from attriscope.settings.text_explaining import ClassifierSettings

BY_ACTIVATION = {"sigmoid": "labels", "softmax": "logits", "none": "scores"}


def _settings(pipeline: Any, settings: ClassifierSettings) -> ClassifierSettings:
    """What it was made with counts, unless the settings say otherwise."""
    own = getattr(pipeline, "_preprocess_params", {}) | getattr(pipeline, "_postprocess_params", {})
    activation = getattr(own.get("function_to_apply"), "value", "")
    config = pipeline.model.config
    if isinstance(pipeline, TextClassificationPipeline) and config.num_labels == 1:
        activation = activation or ("none" if config.problem_type == "regression" else "sigmoid")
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
    if isinstance(pipeline, ZeroShotClassificationPipeline) and not settings.candidates:
        remedy = 'Give `candidates=[...]`, or to evaluate `classifier={"candidates": [...]}`'
        raise InputError("model", "a zero-shot pipeline needs candidate labels", remedy)
    return settings


def adopt_pipeline(pipeline: Any, given: ClassifierSettings) -> NetworkModule:
    """Our copy, which cuts texts where the pipeline does, checked against its own answers."""
    settings = _settings(pipeline, given)
    module = copy_with_head(pipeline.model, pipeline.tokenizer, settings)

    def zero_shot(texts: Input) -> list[float]:
        said = pipeline(
            texts[0],
            candidate_labels=settings.candidates,
            hypothesis_template=settings.template,
            multi_label=module.kind == "labels",
        )
        return [said["scores"][said["labels"].index(name)] for name in settings.candidates]

    def classify(texts: Input) -> list[float]:
        labels, options = sorted(pipeline.model.config.id2label.items()), {}
        if given.outputs != "auto":
            activation = "sigmoid" if module.kind == "labels" or len(labels) == 1 else "softmax"
            options["function_to_apply"] = "none" if module.scale == "score" else activation
        text = dict(zip(("text", "text_pair"), texts, strict=True)) if texts[1:] else texts[0]
        [said] = pipeline([text], top_k=None, **options)
        scores = {one["label"]: one["score"] for one in said}
        return [scores[name] for _, name in labels]

    if isinstance(pipeline, ZeroShotClassificationPipeline):
        module.truncate(_truncation(pipeline.tokenizer, {"truncation": "only_first"}))
        check_pipeline(module, pipeline, zero_shot)
    elif isinstance(pipeline, TextClassificationPipeline) and not settings.candidates:
        module.truncate(_truncation(pipeline.tokenizer, pipeline._preprocess_params))
        check_pipeline(module, pipeline, classify)
    else:
        check_network(module, pipeline.model, pipeline.tokenizer)
    return module


def _truncation(tokenizer: Any, options: dict[str, Any]) -> dict[str, Any] | None:
    """What the tokenizer makes of these options: it leaves that set on its backend."""
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer("a", "a", **options)
    return tokenizer.backend_tokenizer.truncation
