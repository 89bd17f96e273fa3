"""Splits by subject, so that no face is both trained and tested on."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from attriscope.datamodules.video.datasets import SUBJECT, SUBJECTS, TEST_SUBJECTS
from attriscope.datamodules.video.metadata import first_names
from attriscope.datamodules.video.source import Source
from attriscope.errors import InputError
from attriscope.settings.video_data import SplitSettings

WHO_IS_WHO = (
    "Give --video.metadata FILE, a table with the columns recording and subject. Or, if each "
    "folder (without folders, each video) is another person, --split.by_folder true"
)


class Split(NamedTuple):
    train: set[str]
    validation: set[str]
    test: set[str]  # Empty if the test is on `test_data`, or if there is one subject.


def guessed_subjects(
    sources: Sequence[Source], settings: SplitSettings, fewest: int
) -> list[Source]:
    """The recordings whose subject nobody has stated, if there seem to be so many subjects."""
    if settings.by_folder or len({one.group for one in sources}) < fewest:
        return []
    return [one for one in sources if one.subject_is_guessed]


def check_who_is_who(sources: Sequence[Source], settings: SplitSettings) -> None:
    """rest/ann.mp4 and talk/ann.mp4 lie just as ann/rest.mp4 and bo/rest.mp4 do."""
    draws = settings.validation_share or (settings.test_share and settings.test_data is None)
    if draws and (guessed := guessed_subjects(sources, settings, fewest=2)):
        raise InputError(
            "--data",
            f"nothing says who is in {first_names(guessed)}, so one person could be both trained "
            "and tested on",
            WHO_IS_WHO,
        )


def split_subjects(sources: Sequence[Source], settings: SplitSettings, seed: int) -> Split:
    subjects = {source.group for source in sources}
    test: set[str] = set()
    if settings.test_data is None and settings.test_share > 0:
        # By the protocol's list, so that a partial copy keeps each subject on its side.
        groups = {one.layout_group or one.group: one.group for one in sources}
        listed = {name: group for name, group in groups.items() if SUBJECT.fullmatch(name)}
        if not listed.keys() <= set(SUBJECTS):  # Only the folder names are UBFC-rPPG's.
            listed = {}
        test = {listed[name] for name in listed.keys() & TEST_SUBJECTS}
        test |= _draw(subjects - set(listed.values()), settings.test_share, seed)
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
