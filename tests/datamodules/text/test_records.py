import bz2
import gzip
import json

import pandas as pd
import pytest

from attriscope.datamodules.text import records
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings

ROWS = [{"text": "很好看。 😀", "label": 1}, {"text": "no punctuation at all", "label": 0.0}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def read(folder, content, name="texts.json"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return open_corpus(str(folder / name), CorpusSettings())


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        LINES.encode("utf-8-sig"),
        "```json\n" + LINES.replace("}\n", "},\n") + "// End\n```\n",
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2, ensure_ascii=False),
        json.dumps({"data": ROWS}, indent=1),
        json.dumps({"count": 2, "reviews": ROWS}),
        json.dumps({"train": ROWS[:1], "dev": ROWS}),
        json.dumps(pd.DataFrame(ROWS).to_dict("list")),
        json.dumps([{"item": row, "model": {"label": 7}} for row in ROWS]),
    ],
    ids=[
        "lines",
        "utf-16",
        "marked",
        "pasted",
        "list",
        "indented",
        "wrapped",
        "key",
        "split",
        "lists",
        "deep",
    ],
)
@pytest.mark.parametrize("name", ["texts.json", "texts.jsonl"])
def test_the_content_decides_the_layout(tmp_path, content, name):
    assert [(one.text, one.label) for one in read(tmp_path, content, name)] == [
        ("很好看。 😀", "1"),
        ("no punctuation at all", "0"),
    ]


def test_a_bad_line_costs_only_itself(tmp_path):
    corpus = read(tmp_path, '{"text": "cut\n' + LINES + '{"text": null}\n{"text": ["a"]}\n')
    assert [one.skipped for one in corpus] == [
        *("the line is not valid JSON", "", "", "the text is empty", "the text is not a string")
    ]


def test_half_an_emoji_keeps_the_offsets(tmp_path):
    assert read(tmp_path, '["cut \\ud83d here"]')[0].text == "cut ? here"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"data": [{"parag', "not valid JSON"),
        ("[" * 200_000, "nested too deeply"),
        ("", "no texts"),
    ],
    ids=["cut", "deep", "empty"],
)
def test_bad_documents_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_only_a_single_document_has_a_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_JSON_BYTES", 10)
    assert len(read(tmp_path, LINES)) == 2
    with pytest.raises(InputError, match="Save it as JSON Lines"):
        read(tmp_path, json.dumps(ROWS), "list.json")


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table", "values"])
@pytest.mark.parametrize("index", [range(4), list("abcd")])
def test_what_pandas_saves(tmp_path, orient, index):
    frame = pd.DataFrame({"text": ["Fine.", "Dull.", "Good.", "Slow."], "toxic": [0, 1, 0, 0]})
    corpus = read(tmp_path, frame.set_axis(index).to_json(orient=orient))
    assert [[one.text, int(one.label)] for one in corpus] == frame.to_numpy().tolist()


@pytest.mark.parametrize("name", ["a.train", "a.txt", "a.ft.txt.bz2"])
def test_fasttext(tmp_path, name):
    content = b"__label__good Fine, really.\n\nDull. __label__bad\n__label__bad , Slow.\nUnknown.\n"
    corpus = read(tmp_path, bz2.compress(content) if name.endswith("bz2") else content, name)
    assert [(one.text, one.label) for one in corpus] == [
        *(("Fine, really.", "good"), ("Dull.", "bad"), ("Slow.", "bad"), ("Unknown.", ""))
    ]
    several = read(tmp_path, "__label__a __label__b One.\n__label__a Two.\n", "b.valid")
    assert several.column("labels") == [["a", "b"], ["a"]]


@pytest.mark.parametrize("content", [LINES, json.dumps(ROWS)])
def test_compressed_json(tmp_path, content):
    assert read(tmp_path, gzip.compress(content.encode()), "a.json.gz").ids[-1] == "a-000002"
