"""A shift run's embeddings, gathered by data set and encoder."""

from collections import defaultdict
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from attriscope.report.drawing import COLOURS, GREY
from attriscope.runs.folder import RunFolder

MIN_TEXTS = 10
TITLE = {
    "original": "nothing",
    "sentence": "one sentence",
    "matched_words": "as many words",
    "few_words": "five words",
    "rejoined": "nothing, re-joined",
}
COLOUR = {
    "original": COLOURS[0],
    "sentence": COLOURS[2],
    "matched_words": COLOURS[1],
    "few_words": COLOURS[1],
    "rejoined": GREY,
}


class Embeddings(NamedTuple):
    source: str
    encoder: str
    sets: dict[str, np.ndarray]  # By alteration, [texts, hidden]; a row is one text in each.

    @property
    def texts(self) -> int:
        return len(next(iter(self.sets.values())))


def gather(run: RunFolder) -> list[Embeddings]:
    """The data sets that have enough texts, the largest first; within one, --ckpt first."""
    config = run.config()
    encoders = [PurePath(name).name for name in [config["ckpt"], *config["shift"]["encoders"]]]
    vectors: dict[tuple[str, int], dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for sample in run.samples:
        if not sample.skipped:
            for key, vector in run.samples.arrays(sample.id).items():
                place, _, alteration = key.partition("_")
                vectors[sample.details["source"], int(place)][alteration].append(vector)
    gathered = [
        Embeddings(source, encoders[place], {name: np.stack(rows) for name, rows in sets.items()})
        for (source, place), sets in sorted(vectors.items())
    ]
    return sorted((one for one in gathered if one.texts >= MIN_TEXTS), key=lambda one: -one.texts)
