import shutil
from collections import Counter

import pandas as pd
import pytest

from attriscope.datamodules import unpacking
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings

TEXT = "A café opened.\n\nIt is “fine”."


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read(path):
    return open_corpus(str(path), CorpusSettings())


def test_a_plain_file_is_one_text_however_it_was_saved(tmp_path):
    ways = {f"{name}.txt": TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")}
    ways["crlf.txt"] = TEXT.replace("\n", "\r\n") + "\r\n"
    ways["tags.txt"] = TEXT.replace("\n", "<br />")
    corpus = read(write(tmp_path, ways))
    assert [(one.text, one.label) for one in corpus] == [(TEXT, "")] * 6
    assert len(set(corpus.groups)) == 1
    assert read(tmp_path / "utf-16.txt")[0].text == TEXT


@pytest.mark.parametrize("packed", [None, "zip", "gztar"])
def test_class_folders_account_for_every_file(tmp_path, packed):
    contents = {
        "set/README": "About.",
        "set/.DS_Store": b"\0\1",
        "set/neg/1.txt": "Dull.",
        "set/neg/empty.txt": "",
        "set/pos/1.txt": "Fine.",
        "set/pos/=SUM(1) é.txt": "<script>",
        "set/pos/scan.pdf": "%PDF",
        "set/pos/z.txt": bytes(range(256)),
    }
    path = write(tmp_path / "reviews", contents)
    corpus = read(path := shutil.make_archive(path, packed, path) if packed else path)
    assert [(one.id, one.text, one.label, one.skipped) for one in corpus] == [
        ("neg/1", "Dull.", "neg", ""),
        ("neg/empty", "", "neg", "the text is empty"),
        ("pos/1", "Fine.", "pos", ""),
        ("pos/=SUM(1) é", "<script>", "pos", ""),
    ]
    inside = f"{path}/set"
    assert list(corpus.skipped_inputs) == [f"{inside}/pos/scan.pdf", f"{inside}/pos/z.txt"]
    assert corpus.notes == [f"{inside}/README describes the data, and was not read as a text."]


def test_several_tables_are_told_apart_and_a_bad_one_is_skipped(tmp_path):
    rows = "id,text\n1,Fine.\n"
    corpus = read(write(tmp_path, {"a.csv": rows, "b.csv": rows, "c.json": "{"}))
    assert [(one.id, one.source) for one in corpus] == [("1", "a"), ("1-2", "b")]
    assert "not valid JSON" in corpus.skipped_inputs[str(tmp_path / "c.json")]


def test_parquet(tmp_path):
    pd.DataFrame({"text": ["Fine.", "Dull."], "label": [1, None]}).to_parquet(
        tmp_path / "a.parquet"
    )
    assert [one.label for one in read(tmp_path / "a.parquet")] == ["1", ""]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.zip", "cut, encrypted"), ("a.xlsx", "no workbook"), ("a.parquet", "no readable")],
)
def test_unreadable_files_are_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, {name: "PK"}) / name)


def test_a_huge_zip_is_refused_before_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 3)
    folder = write(tmp_path / "texts", {"a.txt": "Fine." * 999})
    with pytest.raises(InputError, match="unpacks to over"):
        read(shutil.make_archive(folder, "zip", folder))


def test_the_film_reviews_read_as_they_are(shared):
    corpus = read(shared / "data/reviews")
    assert Counter(corpus.column("label")) == {"neg": 1000, "pos": 1000}
    assert not corpus.skipped_inputs
