"""What annotation tools and chat fine-tuning write."""

import pytest

from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings

TEXTS = ["The film was good.", "The plot was dull.", "I saw it twice.", "It is far too long."]
LABELS = ["good", "bad", "good", "bad"]


def read(rows, **options):
    return open_corpus(rows, CorpusSettings(**options))


def labelled(labels):
    return [{"text": text, "label": label} for text, label in zip(TEXTS, labels, strict=True)]


def vote(label, **more):
    return {"result": [{"from_name": "mood", "value": {"choices": [label]}}], **more}


def chat(text, label, role="role", content="content", names=("user", "assistant")):
    turns = zip(("system", *names), ("Say if it is good.", text, label), strict=True)
    return [{role: name, content: said} for name, said in turns]


@pytest.mark.parametrize(
    "row",
    [
        lambda text, label: {"messages": chat(text, label)},
        lambda text, label: {"messages": chat([{"type": "text", "text": text}], label)},
        lambda text, label: {"conversations": chat(text, label, "from", "value", ("human", "gpt"))},
        lambda text, label: {"data": {"text": text, "label": label}, "meta": {"a": 1}},
        lambda text, label: {
            "data": {"review": text},
            "annotations": [vote("x"), vote(label), vote(label), vote("x", was_cancelled=True)],
            "predictions": [vote("x")],
        },
        lambda text, label: {"text": text, "accept": [label], "options": [], "answer": "accept"},
        lambda text, label: {"text": text, "cats": {"good": 0.0, "bad": 0.0} | {label: 1.0}},
        lambda text, label: {"text": text, "label": str({"label": label, "score": 0.9})},
        lambda text, label: {"text": text, "label": [{"choices": [label]}]},
    ],
)
def test_texts_and_labels_are_found(row):
    corpus = read(list(map(row, TEXTS, LABELS)))
    assert (corpus.column("text"), corpus.column("label")) == (TEXTS, LABELS)


def test_a_dotted_name_reaches_any_field():
    rows = [{"a": {"text": "Title", "b": {"c": text}}} for text in TEXTS]
    corpus = read(rows, text_column="a.b.c", label_column="")
    assert corpus.column("text") == TEXTS and corpus[0].columns == {"a.text": "Title"}


def test_a_tie_of_annotators_is_no_label():
    assert not read([{"data": {"text": "So so."}, "annotations": [vote("a"), vote("b")]}])[0].label


def test_a_rejected_label_is_the_other_of_two_classes():
    answers = zip(labelled(["good"] * 4), ["accept", "reject", "ignore", "reject"], strict=True)
    corpus = read([row | {"answer": answer} for row, answer in answers])
    assert corpus.column("label") == ["good", "not good", "", "not good"]
    assert corpus.with_classes(["GOOD", "bad"]).column("label") == ["good", "bad", "", "bad"]
    assert corpus.with_classes(["good", "bad", "so-so"]).column("label") == ["good", "", "", ""]


@pytest.mark.parametrize(
    "labels",
    [
        ["a#b", "a", "b#c", "b"],
        ['{"choices": ["a", "b"]}', "a", '{"choices": ["b", "c"]}', "b"],
        [{name: name in one for name in "abc"} for one in ("ab", "a", "bc", "b")],
    ],
)
def test_several_labels_as_tools_write_them(labels):
    assert read(labelled(labels)).column("labels") == [["a", "b"], ["a"], ["b", "c"], ["b"]]


@pytest.mark.parametrize("labels", [["FOOD#PRICE", "FOOD#TASTE"], ["C#", "C"]])
def test_a_class_may_hold_the_same_mark(labels):
    assert read(labelled(labels * 2)).column("label") == labels * 2


@pytest.mark.parametrize("label", [[[0, 3, "PER"]], [{"start": 0, "end": 3, "labels": ["PER"]}]])
def test_spans_are_no_classes(label):
    with pytest.raises(InputError, match="spans or other records"):
        read(labelled([label] * 4))
    assert read(labelled([label] * 4), label_column="").column("label") == [""] * 4
