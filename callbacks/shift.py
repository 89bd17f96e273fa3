"""The callback that embeds each text and its altered copies."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from attriscope.callbacks.explain import Explained, SampleWriter
from attriscope.datamodules.text.examples import TextExample, fingerprint
from attriscope.runs.samples import SampleStore
from attriscope.xai.samples import ShiftSample
from attriscope.xai.seeds import derive_seed
from attriscope.xai.text.shift.alterations import alter, distances_moved


class ShiftEmbeddings(SampleWriter):
    """Saves arrays named `<encoder's place>_<alteration>`."""

    def __init__(self, store: SampleStore, seed: int) -> None:
        super().__init__(store)
        self.seed = seed

    def explain(self, module: Any, batch: list[TextExample], outputs: Any) -> Iterator[Explained]:
        for example in batch:
            texts = alter(example.text, derive_seed(self.seed, fingerprint(example.text)))
            sample = ShiftSample(example.id, example.group, source=example.source, texts={**texts})
            if not all(encoder.fits(list(texts.values())) for encoder in module.encoders):
                sample.skipped = "the text is longer than an encoder's limit"
                yield sample, {}
                continue
            arrays: dict[str, np.ndarray] = {}
            for place, encoder in enumerate(module.encoders):
                embeddings = dict(zip(texts, encoder.embed(list(texts.values())), strict=True))
                arrays |= {f"{place}_{name}": vector for name, vector in embeddings.items()}
                if place == 0:
                    sample.records = distances_moved(embeddings)
                    del texts["matched_words"]  # Only the first encoder's experiment needs it.
            yield sample, arrays
