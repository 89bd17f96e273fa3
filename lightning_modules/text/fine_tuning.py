"""Fine-tuning a classifier, and a checkpoint that needs no other file."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PreTrainedTokenizerFast,
    get_linear_schedule_with_warmup,
)

from attriscope.datamodules.text.training import LabelledTokens
from attriscope.errors import InputError
from attriscope.lightning_modules.checkpoints import (
    KEY,
    TEXT_MODEL,
    read_checkpoint,
    without_origin,
)
from attriscope.lightning_modules.text.heads import ClassifierModule, ZeroShotModule
from attriscope.lightning_modules.text.network import NetworkModule
from attriscope.lightning_modules.text.pretrained import read_config, read_network, read_tokenizer
from attriscope.lightning_modules.trained_on import TrainedOn
from attriscope.settings.text_data import LabelKind
from attriscope.settings.text_explaining import ClassifierSettings

WARM_UP = 0.1  # Of the steps.
MAX_GRADIENT_NORM = 1.0
# The head starts from noise. At a rate that is safe for the encoder, a short run hardly moves it.
HEAD_RATE_FACTOR = 30
PROBLEMS = {
    "class": "single_label_classification",
    "multi": "multi_label_classification",
    "number": "regression",
}


class FineTuningModule(ClassifierModule):
    """A classifier that learns: a pretrained encoder with a new head, or a trained model."""

    def __init__(
        self,
        network: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        settings: ClassifierSettings,
        learning_rate: float,
        head_rate: float,
    ) -> None:
        super().__init__(network.train().requires_grad_(), tokenizer, settings)
        self.learning_rate, self.head_rate = learning_rate, head_rate

    @classmethod
    def with_new_head(
        cls,
        labels: list[str],
        settings: ClassifierSettings,
        learning_rate: float,
        label_kind: LabelKind = "class",
        scores: Sequence[float] = (),
    ) -> Self:
        """A regressor learns its `scores` standardised, so that stars and prices train alike."""
        if settings.candidates or settings.classes or settings.outputs != "auto":
            cause = "a training takes its classes and outputs from the data's labels"
            raise InputError("classifier", cause, "Leave out candidates, classes and outputs")
        config = read_config(settings.encoder)
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: index for index, label in enumerate(labels)}
        config.problem_type = PROBLEMS[label_kind]
        tokenizer = read_tokenizer(settings.encoder)
        if getattr(config, "pad_token_id", None) is None:  # A decoder finds a text's end by it.
            config.pad_token_id = tokenizer.pad_token_id
        network, _ = read_network(
            settings.encoder,
            AutoModelForSequenceClassification,
            config=config,
            ignore_mismatched_sizes=True,  # An earlier head for other classes is replaced.
        )
        module = cls(network, tokenizer, settings, learning_rate, HEAD_RATE_FACTOR * learning_rate)
        if len(scores):
            module.centre, module.spread = float(np.mean(scores)), float(np.std(scores)) or 1.0
        return module

    @classmethod
    def going_on_from(
        cls, trained: NetworkModule, settings: ClassifierSettings, learning_rate: float
    ) -> Self:
        if type(trained) is not ClassifierModule or trained.mirrored:
            cause = "only a head with a score, or with an output for each class, is trained here"
            raise InputError("--ckpt", cause, "Use attriscope.augment(run) in your own training")
        settings = replace(settings, max_tokens=int(trained.max_tokens))
        module = cls(trained.network, trained.tokenizer, settings, learning_rate, learning_rate)
        module.centre, module.spread = trained.centre, trained.spread
        module.network.config.id2label = dict(enumerate(module.labels))
        return module

    def training_step(self, batch: LabelledTokens) -> Tensor:
        torch.manual_seed(batch.seed)
        loss = batch.weight * self._summed_loss(self(batch.tokens).logits.float(), batch.label)
        self.log("train/loss", loss, on_step=False, on_epoch=True, sync_dist=True, batch_size=1)
        self.log("loss", loss, prog_bar=True, logger=False, batch_size=1)
        return loss

    def _summed_loss(self, logits: Tensor, label: Tensor) -> Tensor:
        if self.kind == "score":
            return mse_loss(logits, (label - self.centre) / self.spread, reduction="sum")
        if self.kind == "labels":
            return binary_cross_entropy_with_logits(logits, label, reduction="none").mean(1).sum()
        return cross_entropy(logits, label, reduction="sum")

    def configure_optimizers(self) -> OptimizerLRScheduler:
        encoder = list(self.network.base_model.parameters())
        pretrained = set(encoder)
        head = [weight for weight in self.parameters() if weight not in pretrained]
        optimiser = torch.optim.AdamW(encoder, self.learning_rate)
        optimiser.add_param_group({"params": head, "lr": self.head_rate})
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = get_linear_schedule_with_warmup(optimiser, int(WARM_UP * steps), steps)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(self, optimizer: Any, *_: Any, **__: Any) -> None:
        self.clip_gradients(optimizer, MAX_GRADIENT_NORM, "norm")

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[TEXT_MODEL] = {
            "config": without_origin(self.network.config.to_json_string(use_diff=False)),
            "tokenizer": self.windower.backend.to_str(),
            "pad_token": str(self.tokenizer.pad_token),
            "input_names": self.windower.input_names,
            "token_limit": self.tokenizer.model_max_length,
            "standardised": [self.centre, self.spread],
        }


def restore_classifier(path: str, settings: ClassifierSettings) -> NetworkModule:
    checkpoint = read_checkpoint(path)
    if TEXT_MODEL not in checkpoint:
        raise InputError(path, "this is no text model", "Give a checkpoint trained on texts")
    try:
        saved = checkpoint[TEXT_MODEL]
        # These keys can name code to import, which a checkpoint may never do.
        config = {
            key: value
            for key, value in json.loads(saved["config"]).items()
            if not key.startswith("_") and not key.endswith(("implementation", "auto_map"))
        }
        network = AutoModelForSequenceClassification.from_config(
            AutoConfig.for_model(**config), trust_remote_code=False
        )
        network.load_state_dict(
            {
                name.removeprefix("network."): value
                for name, value in checkpoint["state_dict"].items()
            }
        )
        tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=Tokenizer.from_str(saved["tokenizer"]),
            pad_token=saved["pad_token"],
            model_input_names=saved["input_names"],
            model_max_length=saved["token_limit"],
        )
    except Exception as error:  # The tokenizers library raises nothing narrower.
        cause = "its weights do not match the model that it describes"
        raise InputError(path, cause, "Copy it again, or upgrade transformers") from error
    window = settings.max_tokens or checkpoint[KEY]["recipe"]["classifier"]["max_tokens"]
    settings = replace(settings, max_tokens=window)
    module: NetworkModule
    if settings.candidates:
        module = ZeroShotModule(network, tokenizer, settings)
    else:
        module = ClassifierModule(network, tokenizer, settings)
        module.centre, module.spread = saved.get("standardised", (0.0, 1.0))
    module.trained_on = TrainedOn(checkpoint[KEY]["trained_on"])
    return module.eval()
