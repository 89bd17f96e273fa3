import tracemalloc
from collections import Counter

import pytest

from attriscope.datamodules.text import examples
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings


def read(path, content):
    path.write_text(content)
    return open_corpus(str(path), CorpusSettings())


def test_the_built_in_texts_are_all_usable():
    corpus = open_corpus(None, CorpusSettings())
    assert Counter(corpus.column("source")) == {"reviews": 12, "questions": 8}
    assert not any(corpus.column("skipped"))
    assert corpus.notes == []
    assert not any(open_corpus(None, CorpusSettings(), for_training=True).column("question"))


def test_an_edited_file_is_read_again(tmp_path):
    assert read(tmp_path / "a.csv", "text\nGood.\n")[0].text == "Good."
    assert read(tmp_path / "a.csv", "text\nPoor.\n")[0].text == "Poor."


def test_ids_are_unique(tmp_path):
    ids = read(tmp_path / "a.csv", "id,text\nx,A.\nx,B.\nx-2,C.\nx,D.\n").ids
    assert ids[0] == "x"
    assert len(set(ids)) == 4


def test_training_texts_are_known_by_content_and_not_by_id(tmp_path):
    trained = read(tmp_path / "a.csv", "id,text\n1,A fine film.\n")
    other = read(tmp_path / "b.csv", "id,text\n1,A dull film.\n2,A  fine film.\n")
    assert other.unseen(trained.fingerprints) == [0]


def test_limits(tmp_path, monkeypatch):
    assert "over 1,000,000" in read(tmp_path / "a.csv", "text\n" + "long " * 300_000)[0].skipped
    monkeypatch.setattr(examples, "MAX_TEXTS", 1)
    with pytest.raises(InputError, match="over 1 texts"):
        read(tmp_path / "b.csv", "text\nOne.\nTwo.\n")


def test_texts_stay_on_disk(tmp_path):
    path = tmp_path / "large.csv"
    path.write_text("label,text\n" + "".join(f"a,{i} {'wordswords' * 500}\n" for i in range(4000)))
    tracemalloc.start()
    try:
        corpus = open_corpus(str(path), CorpusSettings())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert corpus[3999].text.startswith("3999 words")
    assert peak < path.stat().st_size / 3


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_too_many_texts_are_refused_before_any_is_copied(tmp_path, monkeypatch, name):
    monkeypatch.setattr(examples, "MAX_TEXTS", 300)
    monkeypatch.setattr("attriscope.datamodules.text.rows.plain_example", None)
    with pytest.raises(InputError, match="over 300 texts"):
        read(tmp_path / name, '"text"\n' + '"Fine."\n' * 400)


@pytest.mark.parametrize("name", ["texts.arrow", "remarks.json"])
def test_a_damaged_copy_is_made_again(tmp_path, monkeypatch, name):
    monkeypatch.setenv("ATTRISCOPE_CACHE", str(tmp_path / "cache"))
    read(tmp_path / "a.csv", "text\nGood.\n")
    [copy] = (tmp_path / "cache").rglob(name)
    copy.write_bytes(copy.read_bytes()[:5])
    assert open_corpus(tmp_path / "a.csv", CorpusSettings())[0].text == "Good."
