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


def read_splits(names, training=False):
    splits = {name: Dataset.from_dict({"text": [name], "label": [0]}) for name in names.split()}
    return open_corpus(splits, CorpusSettings(), training)[0].text


@pytest.mark.parametrize(
    ("names", "held_out"),
    [
        ("train test_matched validation_matched validation_mismatched", "validation_matched"),
        *((f"train {name}", name) for name in ("dev", "valid", "val", "eval", "Test", "test.r1")),
        ("train_r1 train_dev dev_r1", "dev_r1"),
        ("train", "train"),
    ],
)
def test_the_held_out_split_is_evaluated_whatever_its_name(names, held_out):
    assert read_splits(names) == held_out
    assert read_splits(names, training=True) == names.split()[0]


def test_train_is_never_evaluated_by_a_guess():
    with pytest.raises(InputError, match=r"no held-out split.*one of train, devices"):
        read_splits("train devices")


@pytest.mark.parametrize(
    "pattern", ["{}.csv", "data/{}-00000-of-00001.csv", "imdb/{}/pos/1.txt", "{}/part.csv"]
)
def test_a_folder_of_splits_is_not_read_whole(tmp_path, pattern):
    for name in ("train", "test"):
        path = tmp_path / pattern.format(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name if path.suffix == ".txt" else f"text,label\n{name},pos\n")
    for training, split, text in [(0, None, "test"), (1, None, "train"), (0, "train", "train")]:
        assert open_corpus(tmp_path, CorpusSettings(split=split), training).column("text") == [text]
