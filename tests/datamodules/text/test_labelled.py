import pytest

from attriscope.datamodules.text.corpus import open_corpus
from attriscope.datamodules.text.labelled import split_labelled
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings


def split(path, rows, **options):
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    corpus = open_corpus(str(path), CorpusSettings())
    found = split_labelled(corpus, path.name, 0.2, 0, **options)
    return found, *([corpus[index] for index in part] for part in (found.train, found.test))


def test_repeats_stay_on_one_side_and_the_order_does_not_matter(tmp_path):
    rows = [(f"Text {number}.", "10" if number < 10 else "9") for number in range(30)] * 2
    found, train, test = split(tmp_path / "a.csv", rows)
    assert found.labels == ["9", "10"]
    assert sorted(one.label for one in test) == ["10"] * 4 + ["9"] * 8
    assert {one.text for one in train}.isdisjoint(one.text for one in test)
    *_, again = split(tmp_path / "b.csv", rows[::-1])
    assert {one.text for one in again} == {one.text for one in test}


def test_unusable_rows_are_counted(tmp_path):
    found, train, _ = split(tmp_path / "a.csv", [("A.", "x"), ("B.", "y"), ("C.", ""), ("", "x")])
    assert len(train) == 2
    assert found.notes[1:] == [
        "1 left out of training because it has no label; the first is a-000003.",
        "1 left out of training because the text is empty; the first is a-000004.",
    ]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["x"] * 3, "only the class 'x'"),
        (range(30), "30 different labels"),
        (["pos", "neg", "Pos."], "look like one class"),
    ],
)
def test_labels_must_be_classes(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        split(tmp_path / "a.csv", [(f"Text {i}.", label) for i, label in enumerate(labels)])
