from pathlib import Path

import pytest

from attriscope.datamodules.video.source import Source
from attriscope.datamodules.video.splits import split_subjects
from attriscope.errors import InputError
from attriscope.settings.video_data import SplitSettings

UBFC = [1, 3, 4, 5, *range(8, 19), 20, *range(22, 28), *range(30, 50)]
OTHERS = [f"pure-{number}" for number in range(10)]


def subjects(numbers):
    return {f"subject{number}" for number in numbers}


def split(groups, seed=0, **settings):
    sources = [Source(f"{g}-{take}", g, Path()) for g in groups for take in (1, 2)]
    return split_subjects(sources, SplitSettings(**settings), seed)


def test_the_papers_split():
    train, validation, test = split(subjects(UBFC))
    assert test == subjects([*range(41, 50), 5, 8, 9])
    assert len(train) == 30 and not validation


def test_a_partial_copy_keeps_each_subject_on_its_side():
    assert split(subjects([3, 4, 5, 10, 41])).test == subjects([5, 41])
    assert split(subjects([3, 4, 10])).test == set()
    with pytest.raises(InputError, match="none to train on"):
        split(subjects([5, 8]))


def test_other_data_is_split_by_seed_and_never_by_order():
    train, validation, test = first = split(OTHERS, validation_share=0.3)
    assert [len(part) for part in first] == [5, 2, 3]
    assert train | validation | test == set(OTHERS)
    assert split(reversed(OTHERS), validation_share=0.3) == first
    assert split(OTHERS, seed=1).test != test


@pytest.mark.parametrize("settings", [{"test_data": "elsewhere"}, {"test_share": 0}])
def test_training_on_everything(settings):
    assert split(subjects(UBFC), **settings).train == subjects(UBFC)


def test_one_subject_trains():
    assert split(["ann"], validation_share=0.5) == ({"ann"}, set(), set())
