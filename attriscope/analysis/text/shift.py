"""How far a removal moves the embeddings, whether it can be detected, and the paper's values."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from attriscope.analysis.scores import Results
from attriscope.analysis.text.quackie import DATA_SETS
from attriscope.datamodules.cache import Cache
from attriscope.files import digest
from attriscope.runs.folder import RunFolder
from attriscope.xai.statistics import Estimate
from attriscope.xai.text.shift.alterations import ORIGINAL, explored
from attriscope.xai.text.shift.distances import (
    SPLITS,
    Detection,
    detect,
    tsne,
    wasserstein,
    wasserstein_between_halves,
)

MIN_TEXTS = 10
RESULT = "result.json"
# Of those that a run has: the removals whose distance is measured, and those given to the forest.
MOVED = ("sentence", "matched_words", "rejoined", ORIGINAL)
DETECTED = ("sentence", "published_sentence", "few_words", "published_words", "rejoined")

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
    ("Wikipedia", "published_words"): (0.81, 0.79, 0.86, 0.92),
    ("Wikipedia", "published_sentence"): (0.57, 0.56, 0.70, 0.60),
    ("Amazon", "published_words"): (0.81, 0.79, 0.87, 0.92),
    ("Amazon", "published_sentence"): (0.59, 0.56, 0.76, 0.60),
    ("NYT", "published_words"): (0.81, 0.78, 0.87, 0.91),
    ("NYT", "published_sentence"): (0.59, 0.57, 0.76, 0.61),
    ("Reddit", "published_words"): (0.79, 0.78, 0.86, 0.92),
    ("Reddit", "published_sentence"): (0.59, 0.56, 0.76, 0.60),
}


class Embeddings(NamedTuple):
    source: str
    encoder: str
    sets: dict[str, np.ndarray]  # By alteration, [texts, hidden]; a row is one text in each.

    @property
    def texts(self) -> int:
        return len(next(iter(self.sets.values())))


class Distance(NamedTuple):
    embeddings: Embeddings
    removal: str
    whole: float
    paper: float | None
    between_halves: float


class Detected(NamedTuple):
    embeddings: Embeddings
    removal: str
    by_split: dict[str, Detection]
    paper: float | None


class Shift:
    def __init__(self, results: Results) -> None:
        self.gathered, self.seed = gather(results.run), results.config["seed"]
        self.sizes: dict[str, dict[str, Any]] = defaultdict(dict)  # Of the texts, by data set.
        for key, value in results.manifest.facts.items():
            if key.startswith("search_space/"):
                source, _, name = key.removeprefix("search_space/").rpartition("/")
                self.sizes[source][name] = value
        self.cache = Cache("embeddings")
        first = [one for one in self.gathered if "matched_words" in one.sets]
        self.distances = [self._distance(*job) for job in _progress("Distances", first, MOVED)]
        self.detected = [
            self._detected(*job) for job in _progress("Forests", self.gathered, DETECTED)
        ]

    def _cached(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Its result as JSON's values. At the paper's size, a call takes minutes."""
        contents = [digest(one.data) if isinstance(one, np.ndarray) else one for one in arguments]
        key = [function.__name__, version("attriscope"), version("scikit-learn"), *contents]
        folder = self.cache.get(key, partial(_save, partial(function, *arguments)))
        return json.loads((folder / RESULT).read_bytes())

    def _distance(self, one: Embeddings, name: str) -> Distance:
        sets = one.sets[name], one.sets[ORIGINAL]
        whole = 0.0 if name == ORIGINAL else self._cached(wasserstein, *sets)
        halves = self._cached(wasserstein_between_halves, *sets, self.seed)
        paper = _published_wasserstein(one.source, one.encoder, name)
        return Distance(one, name, whole, paper, halves)

    def _detected(self, one: Embeddings, name: str) -> Detected:
        sets = one.sets[ORIGINAL], one.sets[name]
        by_split = {}
        for split in SPLITS:
            accuracy, depth = self._cached(detect, *sets, split, self.seed)
            by_split[split] = Detection(Estimate(*accuracy), depth)
        return Detected(one, name, by_split, _published_accuracy(one.source, one.encoder, name))

    def search_spaces(self) -> dict[str, dict[str, Any]]:
        sizes = self.sizes | {"The paper (SQuAD 2.0)": {"words": WORDS, "sentences": SENTENCES}}
        return {
            source: size | {"explored_at_mean": explored(size["sentences"])}
            for source, size in sizes.items()
        }

    def projected(self, names: list[str]) -> list[np.ndarray]:
        """One t-SNE map of the largest data set: its originals, and then these alterations."""
        sets = np.stack([self.gathered[0].sets[name] for name in [ORIGINAL, *names]])
        return [np.array(points) for points in self._cached(tsne, sets, self.seed)]

    def summary(self) -> dict[str, float | None]:
        """Of the largest data set, in the first encoder."""
        main = self.gathered[0]
        keys: dict[str, float | None] = {"shift/texts": main.texts}
        for one in self.distances:
            if one.embeddings is main:
                keys[f"{one.removal}/wasserstein"] = one.whole
                keys[f"{one.removal}/wasserstein_without_twins"] = one.between_halves
        for embeddings, removal, by_split, _ in self.detected:
            if embeddings is main:
                for split, found in by_split.items():
                    keys[f"{removal}/forest_{split}"] = found.accuracy.value
        return keys


def _progress(doing: str, gathered: list[Embeddings], names: tuple[str, ...]) -> tqdm:
    jobs = [(one, name) for one in gathered for name in names if name in one.sets]
    return tqdm(jobs, desc=doing, unit=" removals", leave=False, delay=2)


def _save(compute: Callable[[], Any], folder: Path) -> None:
    (folder / RESULT).write_text(json.dumps(compute(), default=np.ndarray.tolist), encoding="utf-8")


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


def _published_wasserstein(source: str, encoder: str, alteration: str) -> float | None:
    return (
        WASSERSTEIN.get(alteration) if (_domain(source), encoder) == ("Wikipedia", BERT) else None
    )


def _published_accuracy(source: str, encoder: str, alteration: str) -> float | None:
    row = ACCURACY.get((_domain(source), alteration))
    return row[ENCODERS.index(encoder)] if row and encoder in ENCODERS else None


def _domain(source: str) -> str:
    return next((name for name, mark in DOMAINS.items() if re.search(mark, source.lower())), "")
