"""Splits by subject, so that no face is both trained and tested on."""

import random
from collections.abc import Iterable
from typing import NamedTuple

from attriscope.datamodules.video.datasets import SUBJECT, SUBJECTS, TEST_SUBJECTS
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError
from attriscope.settings.video_data import SplitSettings


class Split(NamedTuple):
    train: set[str]
    validation: set[str]
    test: set[str]  # Empty if the test is on `test_data`, or if there is one subject.


def split_subjects(sources: Iterable[Source], settings: SplitSettings, seed: int) -> Split:
    subjects = {source.group for source in sources}
    test: set[str] = set()
    if settings.test_data is None and settings.test_share > 0:
        # By the protocol's list, so that a partial copy keeps each subject on its side.
        listed = set(filter(SUBJECT.fullmatch, subjects))
        if not listed <= set(SUBJECTS):  # Only the folder names are UBFC-rPPG's.
            listed = set()
        test = (listed & TEST_SUBJECTS) | _draw(subjects - listed, settings.test_share, seed)
    if test == subjects:
        raise InputError(
            "--data",
            "every subject there is in UBFC-rPPG's test set, which leaves none to train on",
            "Add training subjects, or train on these with --split.test_share 0",
        )
    validation = _draw(subjects - test, settings.validation_share, seed)
    return Split(subjects - test - validation, validation, test)


def _draw(subjects: set[str], share: float, seed: int) -> set[str]:
    """At least one subject, but never all."""
    if share == 0 or not subjects:
        return set()
    count = min(max(1, round(share * len(subjects))), len(subjects) - 1)
    return set(random.Random(seed).sample(sorted(subjects), count))
