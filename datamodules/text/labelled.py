"""Which texts a classifier learns from, and which it is measured on."""

import random
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from attriscope.datamodules.sampling import spread_sample
from attriscope.datamodules.text.corpus import Corpus
from attriscope.datamodules.text.examples import ANSWERABILITY
from attriscope.errors import InputError

MAX_CLASSES = 1000


class LabelledSplit(NamedTuple):
    labels: list[str]  # By class.
    train: list[int]
    test: list[int]
    notes: list[str]


def split_labelled(
    corpus: Corpus,
    source: str,
    held_out: float,
    seed: int,
    limit: int | None = None,
    also_held: Sequence[int] = (),
) -> LabelledSplit:
    """Whole groups are held out, so no article and no repeated text is on both sides."""
    labels = corpus.column("label")
    reasons = {
        index: skipped or "it has no label"
        for index, skipped in enumerate(corpus.column("skipped"))
        if skipped or not labels[index]
    }
    usable = [index for index in range(len(corpus)) if index not in reasons]
    sampled = spread_sample([corpus.groups[index] for index in usable], limit, seed)
    usable = [usable[place] for place in sampled]
    classes = _classes([labels[index] for index in usable], source)

    kept_back = _held_out_groups(
        {corpus.groups[index]: labels[index] for index in reversed(usable)}, held_out, seed
    )
    kept_back |= {corpus.groups[index] for index in also_held}
    train = [index for index in usable if corpus.groups[index] not in kept_back]
    test = [index for index in usable if corpus.groups[index] in kept_back]
    counts = Counter(labels[index] for index in train)
    by_class = ", ".join(f"{counts[name]:,} {name}" for name in classes)
    notes = [f"Trained on {len(train):,} texts ({by_class}), with {len(test):,} held out."]
    for reason, count in Counter(reasons.values()).items():
        first = next(corpus.ids[index] for index, own in reasons.items() if own == reason)
        notes.append(f"{count:,} left out of training because {reason}; the first is {first}.")
    return LabelledSplit(classes, train, test, notes)


def _classes(labels: Sequence[str], source: str) -> list[str]:
    names = set(labels)
    spellings: dict[str, str] = {}
    if len(names) < 2:
        found = f"only the class {labels[0]!r}" if labels else "no labelled texts"
        remedy = "Give two classes or more, in a label column or a folder for each class"
        raise InputError(source, f"it has {found}", remedy)
    if len(names) > min(MAX_CLASSES, max(10, len(labels) / 2)):
        cause = f"its {len(labels):,} texts have {len(names):,} different labels"
        raise InputError(source, cause, "Name the column of classes with --corpus.label_column")
    for name in sorted(names):
        if (alike := spellings.setdefault(_spelling(name), name)) != name:
            cause = f"the labels {alike!r} and {name!r} look like one class"
            raise InputError(source, cause, "Spell each class in one way")
    if names == set(ANSWERABILITY):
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
