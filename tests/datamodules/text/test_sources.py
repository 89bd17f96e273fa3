"""The hub is never contacted: `load_dataset` is given a local stand-in."""

import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, Value

from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    features = Features({"sentence": Value("string"), "label": ClassLabel(names=["bad", "good"])})
    splits = {
        name: Dataset.from_dict({"sentence": [f"A {name} text."], "label": [label]}, features)
        for name, label in [("train", 0), ("validation", 1), ("test", -1)]
    }
    folder = tmp_path_factory.mktemp("saved")
    DatasetDict(splits).save_to_disk(folder)
    return folder


@pytest.fixture
def asked(saved, monkeypatch):
    names = []

    def stand_in(name, subset):
        names.append((name, subset))
        if name != "lab/reviews":
            raise FileNotFoundError("Dataset does not exist")
        return DatasetDict.load_from_disk(saved)

    monkeypatch.setattr("datasets.load_dataset", stand_in)
    return names


@pytest.mark.parametrize(
    ("training", "split", "expected"),
    [
        (True, None, ("A train text.", "bad")),
        (False, None, ("A validation text.", "good")),
        (False, "test", ("A test text.", "")),
    ],
)
def test_a_name_gives_the_fitting_split_with_class_names(asked, training, split, expected):
    [example] = open_corpus("lab/reviews", CorpusSettings(split=split, subset="films"), training)
    assert (example.text, example.label, example.source) == (*expected, "reviews-films")
    assert asked == [("lab/reviews", "films")]


def test_a_saved_data_set_needs_no_hub(saved, asked):
    assert open_corpus(str(saved), CorpusSettings())[0].label == "good"
    assert not asked


def test_a_wrong_name_or_split_is_explained(asked):
    with pytest.raises(InputError, match="does not exist"):
        open_corpus("lab/typo", CorpusSettings())
    with pytest.raises(InputError, match="one of train, validation, test"):
        open_corpus("lab/reviews", CorpusSettings(split="dev"))


@pytest.mark.parametrize(
    "path", ["reviews", "lab/texts.csv", "./lab/x", "/lab/x", "a/b/c", "data/reviews", "mine/typo"]
)
def test_a_mistyped_path_is_never_tried_on_the_hub(asked, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    with pytest.raises(InputError, match="no such file or folder"):
        open_corpus(path, CorpusSettings())
    assert not asked
