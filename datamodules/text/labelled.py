"""Which texts a classifier learns from, and which it is measured on."""

import random
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.text.corpus import Corpus
from attriscope.datamodules.text.examples import ANSWERABILITY, TextExample
from attriscope.errors import InputError
from attriscope.settings.text_data import LabelKind

MAX_CLASSES = 1000
SCORE = "score"  # The name of a regressor's one output.


class LabelledSplit(NamedTuple):
    labels: list[str]  # By class.
    train: list[int]
    test: list[int]
    notes: list[str]
    kind: LabelKind = "class"

    def target(self, example: TextExample) -> int | list[float]:
        """The class; or 0 or 1 for each label; or the number alone in a list."""
        if self.kind == "class":
            return self.labels.index(example.label)
        if self.kind == "number":
            return [float(example.label)]
        return [float(name in (example.labels or ())) for name in self.labels]


def split_labelled(
    corpus: Corpus,
    source: str,
    held_out: float,
    seed: int,
    limit: int | None = None,
    also_held: Sequence[int] = (),
) -> LabelledSplit:
    """Whole groups are held out, so no article and no repeated text is on both sides."""
    kind = corpus.label_kind
    labels = corpus.column("labels")
    if kind != "multi":
        labels = [[label] if label else None for label in corpus.column("label")]
    reasons = {
        index: skipped or "it has no label"
        for index, skipped in enumerate(corpus.column("skipped"))
        if skipped or labels[index] is None
    }
    usable = [index for index in range(len(corpus)) if index not in reasons]
    sampled = spread_sample([corpus.groups[index] for index in usable], limit, seed)
    usable = [usable[place] for place in sampled]
    counts = Counter(name for index in usable for name in labels[index])
    classes = _classes(counts, len(usable), kind, source)

    def stratum(index: int) -> str:
        """A text's rarest label, so that each has texts on both sides."""
        names = labels[index] if kind != "number" else []
        return min(names, key=lambda name: (counts[name], name), default="")

    strata = {corpus.groups[index]: stratum(index) for index in reversed(usable)}
    kept_back = _held_out_groups(strata, held_out, seed)
    kept_back |= {corpus.groups[index] for index in also_held}
    train = [index for index in usable if corpus.groups[index] not in kept_back]
    test = [index for index in usable if corpus.groups[index] in kept_back]
    learned = Counter(name for index in train for name in labels[index])
    by_class = ", ".join(f"{learned[name]:,} {name}" for name in classes)
    if kind == "number":
        by_class = f"scores from {min(map(float, counts)):g} to {max(map(float, counts)):g}"
    notes = [f"Trained on {len(train):,} texts ({by_class}), with {len(test):,} held out."]
    for reason, count in Counter(reasons.values()).items():
        first = next(corpus.ids[index] for index, own in reasons.items() if own == reason)
        notes.append(f"{count:,} left out of training because {reason}; the first is {first}.")
    return LabelledSplit(classes, train, test, notes, kind)


def _classes(counts: Counter[str], texts: int, kind: LabelKind, source: str) -> list[str]:
    names = set(counts)
    spellings: dict[str, str] = {}
    if len(names) < 2:
        found = f"only the class {min(names)!r}" if names else "no labelled texts"
        remedy = "Give two classes or more, in a label column or a folder for each class"
        raise InputError(source, f"it has {found}", remedy)
    if kind == "number":
        return [SCORE]
    if len(names) > min(MAX_CLASSES, max(10, counts.total() / 2)):
        raise InputError(
            source,
            f"its {texts:,} texts have {len(names):,} different labels",
            "Name the column of classes with --corpus.label_column, or give --corpus.label_kind "
            "number or multi",
        )
    for name in sorted(names):
        if (alike := spellings.setdefault(_spelling(name), name)) != name:
            cause = f"the labels {alike!r} and {name!r} look like one class"
            raise InputError(source, cause, "Spell each class in one way")
    if kind == "class" and names == set(ANSWERABILITY):
        return list(ANSWERABILITY)
    return sorted(names, key=int if all(map(str.isdecimal, names)) else str)


def _spelling(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")


def _held_out_groups(first_labels: dict[str, str], share: float, seed: int) -> set[str]:
    """The same share of each class, with at least one group of each left to learn from."""
    by_label = defaultdict(list)
    for group, label in sorted(first_labels.items()):
        by_label[label].append(group)
    chance, chosen = random.Random(seed), set()
    for _, groups in sorted(by_label.items()):
        chosen.update(chance.sample(groups, min(round(share * len(groups)), len(groups) - 1)))
    return chosen
