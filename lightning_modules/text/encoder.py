"""A text's embedding, the last layer's first token, computed once and then kept on disk."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from transformers import AutoModel

from attriscope.datamodules.text.windows import Windower, batches_by_length
from attriscope.errors import InputError
from attriscope.files import atomic_path, cache_root
from attriscope.lightning_modules.text.linear import speed_up
from attriscope.lightning_modules.text.pretrained import (
    read_config,
    read_network,
    read_tokenizer,
    token_limit,
)
from attriscope.settings.text_explaining import ClassifierSettings


class TextEncoder(pl.LightningModule):
    def __init__(self, name: str, settings: ClassifierSettings) -> None:
        super().__init__()
        config = read_config(name)
        self.network, missing = read_network(name, AutoModel)
        if config.is_encoder_decoder or any("pooler" not in weight for weight in missing):
            raise InputError(name, "it is no complete text encoder", "Give a BERT-family model")
        speed_up(self.network)
        tokenizer = read_tokenizer(name)
        self.windower = Windower(
            tokenizer, token_limit(self.network, tokenizer, settings.max_tokens)
        )
        self.batch_tokens = settings.batch_tokens
        self.cache = cache_root() / "embeddings" / _weights_digest(self.network)

    def fits(self, texts: Sequence[str]) -> bool:
        return max(self.windower.count(texts)) <= self.windower.max_tokens

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[n, hidden], for texts that fit. Texts with the same tokens share one pass."""
        tokens = [self.windower.tokens(text) for text in texts]
        paths = [self._path(one.ids) for one in tokens]
        by_path = dict(zip(paths, tokens, strict=True))
        new = [path for path in by_path if not path.exists()]
        lengths = [len(by_path[path]) for path in new]
        for batch in batches_by_length(lengths, self.batch_tokens, self.device):
            encoding = self.windower.pad([by_path[new[index]] for index in batch])
            inputs = {name: encoding[name].to(self.device) for name in self.windower.input_names}
            with torch.autocast(self.device.type, enabled=False):  # The cache holds exact values.
                embeddings = self.network(**inputs).last_hidden_state[:, 0].cpu().numpy()
            for index, embedding in zip(batch, embeddings, strict=True):
                with atomic_path(new[index]) as scratch, scratch.open("wb") as file:
                    np.save(file, embedding)
        return np.stack([np.load(path) for path in paths])

    def _path(self, ids: list[int]) -> Path:
        return self.cache / f"{hashlib.sha256(str(ids).encode()).hexdigest()[:24]}.npy"


class TextEncoders(pl.LightningModule):
    def __init__(self, names: Sequence[str], settings: ClassifierSettings) -> None:
        super().__init__()
        self.encoders = torch.nn.ModuleList(TextEncoder(name, settings) for name in names)

    def predict_step(self, batch: Any) -> Any:
        return batch  # A callback chooses the texts to embed.


def _weights_digest(network: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for name, weight in network.named_parameters():
        if "pooler" not in name:  # Unused, and random where the files lack it.
            digest.update(weight.detach().contiguous().numpy().data)
    return digest.hexdigest()[:24]
