"""Which split of a data set is read."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attriscope.datamodules.text.examples import ReadContext
from attriscope.errors import InputError

TRAINING = ("train(ing)?",)
# The best first: a test split's labels are often hidden.
HELD_OUT = ("val(id|idation)?|dev(el|elopment)?", "eval(uation)?|(held|hold)_?out", "test(ing)?")
SHARD = re.compile(r"-\d+-of-\d+.*")  # As in train-00000-of-00002.parquet.


def is_split(name: str) -> bool:
    return bool(re.fullmatch("|".join(TRAINING + HELD_OUT), name.lower()))


def choose_split(splits: Mapping[Any, Any], source: str, context: ReadContext) -> Any:
    """The one asked for, or the only one; else a training split to train, and never to evaluate."""
    names = {str(name): name for name in splits}
    wanted, kinds = context.settings.split, TRAINING if context.for_training else HELD_OUT
    found = [name for name in names if name == wanted]
    if not wanted:
        found = [
            name
            for kind in kinds
            for pattern in (kind, rf"(.*[\W_])?({kind})([\W_\d].*)?")  # validation_matched
            for name in names
            if re.fullmatch(pattern, name.lower())
            and (context.for_training or "train" not in name.lower())
        ] or (list(names) if len(names) == 1 else [])
    if not found:
        kind = wanted or ("train" if context.for_training else "held-out")
        raise InputError(
            source, f"it has no {kind} split", f"Give --corpus.split, one of {', '.join(names)}"
        )
    others = ", ".join(name for name in names if name != found[0])
    rest = f"--corpus.split can name another: {others}" if others else "It has no other"
    context.notes.append(f"{source}: the {found[0]} split was read. {rest}.")
    return splits[names[found[0]]]


def other_splits(files: list[Path], folder: Path, context: ReadContext) -> set[Path]:
    """The files to leave out, where a folder has train.csv and test.csv, or train/ and test/."""
    splits = defaultdict(set)
    for path in files:
        names = (SHARD.sub("", part).split(".")[0] for part in path.relative_to(folder).parts)
        if name := next(filter(is_split, names), None):
            splits[name].add(path)
    if len(splits) < 2 or not any(re.fullmatch(TRAINING[0], name.lower()) for name in splits):
        return set()
    return set().union(*splits.values()) - choose_split(splits, str(folder), context)
