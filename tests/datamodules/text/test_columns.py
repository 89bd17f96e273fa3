"""Tables in memory, and what their columns are taken for."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, Value

from attriscope.datamodules.batches import Share
from attriscope.datamodules.text.corpus import Corpus, open_corpus
from attriscope.datamodules.text.labelled import split_labelled
from attriscope.datamodules.text.training import LabelledWindows
from attriscope.datamodules.text.windows import Windower
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings
from tests.support.text_models import tiny_tokenizer

TEXTS = ["The film was good.", "The plot was dull.", "I saw it twice.", "It is far too long."]
TABLE = {"text": TEXTS, "label": [1, 0, None, 0], "city": ["Rome", None, "Oslo", "Rome"]}


def read(data, training=False, **options):
    return open_corpus(data, CorpusSettings(**options), training)


@pytest.fixture(params=["memory", "csv", "parquet"])
def table(request, tmp_path):
    """Reads columns after pandas has saved them, which turns lists into strings or arrays."""

    def table(columns, **options):
        frame, path = pd.DataFrame({"text": TEXTS} | columns), tmp_path / f"a.{request.param}"
        if request.param != "memory":
            getattr(frame, f"to_{request.param}")(path)
        return read(frame if request.param == "memory" else path, **options)

    return table


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pd.DataFrame,
        lambda table: pd.DataFrame(table).convert_dtypes(),
        lambda table: pd.DataFrame(table).to_dict("records"),
        lambda table: Dataset.from_dict(table).with_format("torch"),
        lambda table: DatasetDict({"test": Dataset.from_dict(table)}),
    ],
)
def test_tables_in_memory_keep_their_labels_and_other_columns(make):
    corpus = read(make(TABLE))
    assert [(one.text, one.label) for one in corpus] == list(
        zip(TEXTS, ["1", "0", "", "0"], strict=True)
    )
    assert [one.columns.get("city", "") for one in corpus] == ["Rome", "", "Oslo", "Rome"]
    assert corpus.digest == read(TABLE).digest != read(TABLE | {"label": [1, 0, 1, 0]}).digest


@pytest.mark.parametrize("make", [list, tuple, iter, np.array, pd.Series])
def test_texts_one_after_another(make):
    assert read(make(TEXTS)).column("text") == TEXTS


def test_what_is_no_text_is_counted_or_refused():
    assert read(["Fine.", 3, ""]).column("skipped") == [
        *("", "the text is not a string", "the text is empty")
    ]
    for data in ([], 3, {"text": ["a", "b"], "label": [1]}):
        with pytest.raises(InputError):
            read(data)


def test_a_tuple_is_a_pair_or_a_text_with_its_label():
    assert read([(TEXTS[0], TEXTS[1])])[0][2:5] == (TEXTS[1], TEXTS[0], "")
    for labels in ([1, 0, 1, 0], ["pos", "neg"] * 2):
        assert read(zip(TEXTS, labels, strict=True))[0][2:5] == (TEXTS[0], "", str(labels[0]))


@pytest.mark.parametrize(
    ("first", "second", "options", "is_question"),
    [
        ("premise", "hypothesis", {}, False),
        ("Sentence 1", "Sentence 2", {}, False),
        ("question1", "question2", {}, False),
        ("text_a", "text_b", {}, False),
        ("query", "passage", {}, False),
        ("title", "text", {"pair_column": "title"}, False),
        ("question", "sentence", {}, True),
        ("asked", "text", {"question_column": "asked"}, True),
    ],
)
def test_pairs(first, second, options, is_question):
    one = read({second: TEXTS, first: TEXTS[::-1], "label": [0, 1] * 2}, **options)[0]
    assert (one.question, one.text, one.is_question) == (TEXTS[3], TEXTS[0], is_question)


def test_a_placeholder_for_a_query_makes_no_pair():
    assert not read({"query": ["NO_QUERY"] * 4, "text": TEXTS, "label": [0, 1] * 2})[0].question


SEVERAL = [["a", "b"], ["a"], [], ["b"]]


@pytest.mark.parametrize(
    "columns",
    [
        {"labels": SEVERAL},
        {"tags": SEVERAL},
        {"label": ["[a, b]", "[a]", "[]", "[b]"]},
        {"labels": [np.array(one, dtype=str) for one in SEVERAL]},
        *({"label": list(map(mark.join, SEVERAL))} for mark in ("|", ";", ", ")),
        {"a": [1, 1, 0, 0], "b": [1, 0, 0, 1]},
        {"a": [True, True, False, False], "b": [1.0, 0.0, 0.0, 1.0]},
    ],
)
def test_several_labels_a_text(table, columns):
    corpus = table(columns)
    assert (corpus.label_kind, corpus.column("labels")) == ("multi", SEVERAL)
    assert not any(corpus.column("label"))
    assert "several labels" in corpus.notes[-1]
    assert Corpus.of(corpus).column("labels") == SEVERAL


def test_a_data_set_names_its_labels():
    features = Features({"text": Value("string"), "labels": [ClassLabel(names=["a", "b"])]})
    dataset = Dataset.from_dict({"text": TEXTS, "labels": [[0, 1], [0], [], [1]]}, features)
    assert read(dataset).column("labels") == SEVERAL
    flags = {"text": TEXTS, "labels": [[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 1]]}
    assert read(flags).column("labels") == [["0", "1"], ["0"], [], ["2"]]


def test_columns_of_which_one_is_always_set_are_classes(table):
    assert table({"a": [1, 0, 0, 1], "b": [0, 1, 1, 0]}).column("label") == list("abba")


def test_ambiguous_labels_are_not_guessed():
    joined = {"text": TEXTS, "label": ["Money, Work", "Sport"] * 2}
    assert read(joined)[0].label == "Money, Work"
    assert "--corpus.label_kind multi" in read(joined).notes[-1]
    assert read(joined, label_kind="multi")[0].labels == ["Money", "Work"]
    assert read({"text": TEXTS, "label": ["a|b", "a", "b", "a"]}, label_kind="class")[0].label
    flags = {"text": TEXTS, "a": [1, 1, 0, 0], "b": [1, 0, 0, 1], "city": TABLE["city"]}
    with pytest.raises(InputError, match="several 0/1 columns, as a,b"):
        read(flags, training=True)
    assert read(flags, training=True, label_column="a,b").column("labels") == SEVERAL
    with pytest.raises(InputError, match="'city' has 'Rome', where 0 or 1"):
        read(flags, label_column="a,city")


def test_numbers(table):
    corpus = table({"score": [4.2, -1, 0.5, None]})
    assert (corpus.label_kind, [one.target for one in corpus]) == ("number", [4.2, -1, 0.5, None])
    stars = table({"stars": [1, 5, 3, 4]})
    assert (stars.label_kind, stars[1].target) == ("class", 5)
    assert table({"label": ["4,5", "4", "5", "1"]}).label_kind == "class"
    assert table({"label": ["4,5", "4", "5", "1"]}, label_kind="number")[0].target == 4.5
    with pytest.raises(InputError, match="'good' is no number"):
        table({"label": ["4", "good", "5", "1"]}, label_kind="number")


@pytest.mark.parametrize("missing", ["NA", "N/A", "#N/A", "nan", "NULL", "None", "<NA>", "?", "-"])
def test_a_missing_label_is_no_class(missing):
    data = {"text": TEXTS, "label": ["pos", missing, "neg", missing]}
    assert read(data).column("label") == ["pos", "", "neg", ""]
    assert "2 texts" in read(data).notes[-1] and "missing_labels" in read(data).notes[-1]
    assert read(data, missing_labels=[])[1].label == missing


@pytest.mark.parametrize("labels", [["None", "Mild"], ["none", "spam"], ["-", "+"]])
def test_a_class_is_not_taken_for_missing(labels):
    assert read({"text": TEXTS, "label": labels * 2}).column("label") == labels * 2


def test_spellings_that_depend_on_the_program_are_one_class():
    labels = ["négatif", unicodedata.normalize("NFD", "négatif"), "1", "1.0"]
    split = split_labelled(read({"text": TEXTS, "label": labels}), "a", 0, 0)
    assert split.labels == ["1", "négatif"]


@pytest.mark.parametrize(
    ("labels", "names", "targets"),
    [
        (SEVERAL, ["a", "b"], [[1, 1], [1, 0], [0, 0], [0, 1]]),
        ([4.5, -1, 0.25, 2], ["score"], [[4.5], [-1], [0.25], [2]]),
    ],
)
def test_training_gets_targets_of_each_kind(labels, names, targets):
    corpus = read({"text": TEXTS, "label": labels}, training=True)
    split = split_labelled(corpus, "a", 0, 0)
    windows = LabelledWindows(corpus, split, Windower(tiny_tokenizer(), 20), seed=0)
    batch, again, later = (windows[Share([0, 1, 2, 3], 1, epoch)] for epoch in (0, 0, 1))
    assert (split.labels, batch.label.tolist()) == (names, targets)
    assert batch.label.is_floating_point() and batch.seed == again.seed != later.seed


WRITTEN = " To start, the art is fine.<br />The rest is dull."


@pytest.mark.parametrize(
    "marks",
    [
        ["art", "is dull"],
        '["art", "IS  dull"]',
        "art | is dull",
        [[15, 18], [42, 49]],
        "[(15, 18), (42, 49)]",
        "15-18; 42-49",
        [{"start": 15, "end": 18}, {"start": 42, "end": 49}],
        [0, 0, 0, 1, 0, 0, 0, 0, 1, 1],
    ],
)
@pytest.mark.parametrize("kind", ["rationale", "spans"])
def test_marks_become_spans_of_the_text_as_explained(marks, kind):
    [one] = read([{"text": WRITTEN, "why": marks}], **{f"{kind}_column": "why"})
    found = [one.text[start:end] for start, end in getattr(one, kind)]
    assert found == ["art", "is dull." if marks[0] == 0 else "is dull"]
    assert one.columns == {}


def test_marks_that_do_not_fit_are_counted(table):
    corpus = table({"why": ["was good", "splendid", "3-99", None]}, rationale_column="why")
    assert corpus.column("rationale") == [[(9, 17)], [], [], []]
    assert "For 2 texts, 'why' does not fit" in corpus.notes[-1]


def test_segments_follow_their_order_and_may_not_overlap():
    rows = [{"text": "No. No.", "s": ["No.", "No."]}, {"text": "No. No.", "s": [[0, 5], [4, 7]]}]
    assert read(rows, spans_column="s").column("spans") == [[(0, 3), (4, 7)], []]


def test_one_repeated_word_can_be_the_first_of_each_pair():
    for data in ([("film", one) for one in TEXTS], {"query": ["film"] * 4, "passage": TEXTS}):
        assert [(one.question, one.text) for one in read(data)] == [("film", t) for t in TEXTS]


def test_a_column_of_questions_can_be_left_out(table):
    columns = {"question": ["How was it?"] * 4}
    assert table(columns)[0].question == "How was it?"
    assert (table(columns, question_column="")[0].question, len(table(columns))) == ("", 4)
