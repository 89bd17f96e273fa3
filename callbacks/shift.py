"""The callback that embeds each text and its altered copies."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from attriscope.callbacks.explain import Explained, SampleWriter
from attriscope.datamodules.text.examples import TextExample, fingerprint
from attriscope.runs.samples import SampleStore
from attriscope.xai.samples import ShiftSample
from attriscope.xai.seeds import derive_seed
from attriscope.xai.text.shift.alterations import ORIGINAL, alter, distances_moved


class ShiftEmbeddings(SampleWriter):
    """Saves arrays named `<encoder's place>_<alteration>`."""

    def __init__(self, store: SampleStore, seed: int, removals: Sequence[str]) -> None:
        super().__init__(store)
        self.seed, self.removals = seed, removals

    def explain(self, module: Any, batch: list[TextExample], outputs: Any) -> Iterator[Explained]:
        for example in batch:
            altered = alter(example.text, derive_seed(self.seed, fingerprint(example.text)))
            texts = {name: altered[name] for name in (ORIGINAL, *self.removals)}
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
                    texts.pop("matched_words", None)  # Only the first encoder's distances need it.
            yield sample, arrays
