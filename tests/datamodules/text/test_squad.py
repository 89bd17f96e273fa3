import json

import pytest

from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings

CONTEXT = "It rained.<br />\r\nAda built the bridge."


def article(title, context, *answers):
    qas = [
        {"id": f"{title}{number}", "question": "Who?", "answers": answer}
        for number, answer in enumerate(answers)
    ]
    return {"title": title, "paragraphs": [{"context": context, "qas": qas}]}


def read(path, *articles):
    path.write_text(json.dumps({"data": articles}))
    return open_corpus(str(path), CorpusSettings())


def test_answers_follow_their_text_and_wrong_offsets_are_skipped(tmp_path):
    right = [{"text": "Ada", "answer_start": CONTEXT.index("Ada")}] * 2
    wrong = [{"text": "Ada", "answer_start": 3}]
    good, bad, none, odd = read(tmp_path / "qa.json", article("a", CONTEXT, right, wrong, [], [{}]))
    assert [good.text[start:][:3] for start in good.answer_starts] == ["Ada"]
    assert (good.label, good.skipped, good.source) == ("answerable", "", "qa")
    assert bad.skipped == "an answer's offset does not match its text"
    assert (none.label, none.answer_starts, none.skipped) == ("unanswerable", [], "")
    assert "not in SQuAD's layout" in odd.skipped


def test_groups_are_articles_unless_there_is_only_one(tmp_path):
    first, second = article("a", "One.", []), article("b", "Two.", [])
    assert read(tmp_path / "two.json", first, second).groups == ["a", "b"]
    first["paragraphs"] += second["paragraphs"]
    lone = read(tmp_path / "lone.json", first)
    assert len(set(lone.groups)) == 2
    assert [one.group for one in lone] == lone.groups


def test_a_broken_article_is_named(tmp_path):
    with pytest.raises(InputError, match="article 2 is not in SQuAD's layout"):
        read(tmp_path / "qa.json", article("a", "One.", []), {"paragraphs": [{"context": "x"}]})


@pytest.mark.parametrize(
    ("name", "questions", "answerable"),
    [
        ("squad-dev-v2.0", 11873, 5928),
        ("squadshifts-reddit", 9803, 9803),
        ("xquad-zh", 1190, 1190),
    ],
)
def test_published_files_read_whole(shared, name, questions, answerable):
    corpus = open_corpus(str(shared / f"data/qa/{name}.json"), CorpusSettings())
    assert len(corpus) == questions
    assert sum(map(bool, corpus.column("answer_starts"))) == answerable


def test_the_flat_layout_equals_the_nested_one(shared):
    flat, nested = (
        open_corpus(str(shared / "data/qa" / name), CorpusSettings())
        for name in ("squad-flat-normans.jsonl", "squad-dev-v2.0.json")
    )
    assert len(flat) == 208
    for index, example in enumerate(flat):
        assert example._replace(group="Normans", source="squad-dev-v2.0") == nested[index]
