"""From what `--ckpt` names to a text module."""

from pathlib import Path

from transformers import AutoModelForQuestionAnswering, AutoModelForSequenceClassification

from attriscope.errors import InputError
from attriscope.lightning_modules.text.base import TextModule
from attriscope.lightning_modules.text.classifier import ClassifierModule
from attriscope.lightning_modules.text.fine_tuning import restore_classifier
from attriscope.lightning_modules.text.pretrained import read_config, read_network, read_tokenizer
from attriscope.lightning_modules.text.question_answering import QuestionAnsweringModule
from attriscope.settings.text_explaining import ClassifierSettings

HEADS = {
    "ForSequenceClassification": (AutoModelForSequenceClassification, ClassifierModule),
    "ForQuestionAnswering": (AutoModelForQuestionAnswering, QuestionAnsweringModule),
}


def load_text_module(ckpt: str, settings: ClassifierSettings) -> TextModule:
    """One of our checkpoints, or a Hugging Face name or folder, in evaluation mode."""
    if Path(ckpt).is_file():
        return restore_classifier(ckpt, settings)
    architecture = (read_config(ckpt).architectures or ["ForSequenceClassification"])[0]
    for head, (auto_class, module_class) in HEADS.items():
        if architecture.endswith(head):
            network, missing = read_network(ckpt, auto_class)
            if not missing:
                return module_class(network, read_tokenizer(ckpt), settings).eval()
    raise InputError(
        ckpt,
        "it has no trained head for classification or question answering",
        f"Fine-tune it with `train --data TEXTS --classifier.encoder {ckpt}`, or study the bare "
        "encoder with `--config shift`",
    )
