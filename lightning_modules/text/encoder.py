"""A text's embedding, the last layer's first token, computed once and then kept on disk."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from transformers import AutoModel

from attriscope.datamodules.cache import Cache
from attriscope.datamodules.text.windows import Windower, batches_by_length
from attriscope.errors import InputError
from attriscope.files import digest
from attriscope.lightning_modules.text.linear import speed_up
from attriscope.lightning_modules.text.pretrained import (
    read_config,
    read_network,
    read_tokenizer,
    token_limit,
)
from attriscope.settings.text_explaining import ClassifierSettings

EMBEDDING = "embedding.npy"


class TextEncoder(pl.LightningModule):
    def __init__(self, name: str, settings: ClassifierSettings) -> None:
        super().__init__()
        config = read_config(name)
        self.network, missing = read_network(name, AutoModel, config)
        if config.is_encoder_decoder or any("pooler" not in weight for weight in missing):
            raise InputError(name, "it is no complete text encoder", "Give a BERT-family model")
        speed_up(self.network)
        tokenizer = read_tokenizer(name)
        self.windower = Windower(
            tokenizer, token_limit(self.network, tokenizer, settings.max_tokens)
        )
        self.batch_tokens = settings.batch_tokens
        self.cache = Cache("embeddings")
        # The pooler is unused, and random where the files lack it.
        used = (one for name, one in self.network.named_parameters() if "pooler" not in name)
        self.weights = digest(*(one.detach().cpu().contiguous().numpy().data for one in used))

    def fits(self, texts: Sequence[str]) -> bool:
        return all(len(self.windower.tokens(text)) <= self.windower.max_tokens for text in texts)

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[n, hidden], for texts that fit. Texts with the same tokens share one pass."""
        tokens = [self.windower.tokens(text) for text in texts]
        keys = [(self.weights, *one.ids) for one in tokens]
        by_key = dict(zip(keys, tokens, strict=True))
        folders = {key: folder for key in by_key if (folder := self.cache.find(key))}
        new = [key for key in by_key if key not in folders]
        lengths = [len(by_key[key]) for key in new]
        for batch in batches_by_length(lengths, self.batch_tokens, self.device):
            encoding = self.windower.pad([by_key[new[index]] for index in batch])
            inputs = {name: encoding[name].to(self.device) for name in self.windower.input_names}
            with torch.autocast(self.device.type, enabled=False):  # The cache holds exact values.
                embeddings = self.network(**inputs).last_hidden_state[:, 0].cpu().numpy()
            for index, embedding in zip(batch, embeddings, strict=True):
                folders[new[index]] = self.cache.get(new[index], partial(_save, embedding))
        return np.stack([np.load(folders[key] / EMBEDDING) for key in keys])


class TextEncoders(pl.LightningModule):
    def __init__(self, names: Sequence[str], settings: ClassifierSettings) -> None:
        super().__init__()
        self.encoders = torch.nn.ModuleList(TextEncoder(name, settings) for name in names)

    def predict_step(self, batch: Any) -> Any:
        return batch  # A callback chooses the texts to embed.


def _save(embedding: np.ndarray, folder: Path) -> None:
    np.save(folder / EMBEDDING, embedding)
