"""A shift run's embeddings by data set and encoder, and the GUTEK paper's values for them."""

import re
from collections import defaultdict
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from attriscope.report.drawing import COLOURS, GREY
from attriscope.report.text.quackie import DATA_SETS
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

# The paper's Figure 1, Table 2 and section 2.2.
WORDS, SENTENCES = 137.7, 5.1  # In a SQuAD context.
BERT = "bert-base-uncased"
ENCODERS = (BERT, "distilbert-base-uncased", "roberta-base", "electra-small-discriminator")
# A data set is recognised by its file's name.
DOMAINS = {
    **{name: DATA_SETS[name] for name in ("Amazon", "NYT", "Reddit")},
    "Wikipedia": r"squad(?!shifts)|(train|dev)-v[12]\.",
}
WASSERSTEIN = {"sentence": 4.1, "matched_words": 8.6}  # BERT, on 10,000 Wikipedia texts.
ACCURACY = {  # In the order of ENCODERS.
    ("Wikipedia", "few_words"): (0.81, 0.79, 0.86, 0.92),
    ("Wikipedia", "sentence"): (0.57, 0.56, 0.70, 0.60),
    ("Amazon", "few_words"): (0.81, 0.79, 0.87, 0.92),
    ("Amazon", "sentence"): (0.59, 0.56, 0.76, 0.60),
    ("NYT", "few_words"): (0.81, 0.78, 0.87, 0.91),
    ("NYT", "sentence"): (0.59, 0.57, 0.76, 0.61),
    ("Reddit", "few_words"): (0.79, 0.78, 0.86, 0.92),
    ("Reddit", "sentence"): (0.59, 0.56, 0.76, 0.60),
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
                vectors[sample.source, int(place)][alteration].append(vector)
    gathered = [
        Embeddings(source, encoders[place], {name: np.stack(rows) for name, rows in sets.items()})
        for (source, place), sets in sorted(vectors.items())
    ]
    return sorted((one for one in gathered if one.texts >= MIN_TEXTS), key=lambda one: -one.texts)


def published_wasserstein(source: str, encoder: str, alteration: str) -> float | None:
    return (
        WASSERSTEIN.get(alteration) if (_domain(source), encoder) == ("Wikipedia", BERT) else None
    )


def published_accuracy(source: str, encoder: str, alteration: str) -> float | None:
    row = ACCURACY.get((_domain(source), alteration))
    return row[ENCODERS.index(encoder)] if row and encoder in ENCODERS else None


def _domain(source: str) -> str:
    return next((name for name, mark in DOMAINS.items() if re.search(mark, source.lower())), "")
