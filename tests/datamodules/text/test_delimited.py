import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attriscope.datamodules.tables import read_records
from attriscope.datamodules.text.corpus import open_corpus
from attriscope.errors import InputError
from attriscope.settings.text_data import CorpusSettings
from tests.support.workbooks import write_workbook

ROWS = [
    ("A fine film, and a café to match.", "pos"),
    ('Dull; they call it "art".\nAvoid it.', "neg"),
    ("=SUM(A1) <script>alert(1)</script> is all it says.", "neg"),
    ("I would see it again.", "pos"),
]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def read(folder, content, name="texts.csv", training=False, **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return open_corpus(str(path), CorpusSettings(**options), training)


def pairs(corpus):
    return [(example.text, example.label) for example in corpus]


CLEAN = table([("text", "label"), *ROWS])
SAVED_AS = {
    "clean": CLEAN,
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "br tags": CLEAN.replace(".\nAvoid", ".<br />Avoid"),
    "semicolons": table([("text", "label"), *ROWS], delimiter=";"),
    "tabs": table([("text", "label"), *ROWS], delimiter="\t"),
    "all quoted": table([("text", "label"), *ROWS], quoting=csv.QUOTE_ALL),
    "backslashes": CLEAN.replace('""', '\\"'),
    "code fence": table([["```csv"], ("text", "label"), *ROWS, ["```"]]),
    "titles": table([["Reviews"], ["Exported", "2024"], [], ("text", "label"), *ROWS]),
    "separator hint": "sep=;\n" + table([("text", "label"), *ROWS], delimiter=";"),
    "empty rows": table([("text", "label"), ("", ""), *ROWS[:2], [], *ROWS[2:], ("", "")]),
    "joined files": table([("text", "label"), *ROWS[:2], ("text", "label"), *ROWS[2:]]),
    "other names": table([(" Review ", "SENTIMENT"), *ROWS]),
    "unknown names": table([("Kommentar", "label"), *ROWS]),
    "an index": table([("", "text", "label"), *((i, *row) for i, row in enumerate(ROWS))]),
    "R's row names": table(
        [("text", "label"), *((str(i), *row) for i, row in enumerate(ROWS))],
        delimiter="\t",
        quoting=csv.QUOTE_ALL,
    ),
    "R's defaults": table(
        [("text", "label"), *((str(i), *row) for i, row in enumerate(ROWS))],
        delimiter=" ",
        quoting=csv.QUOTE_ALL,
    ).replace('""', '\\"'),
    "R with unknown names": table(
        [("Kritik", "Urteil"), *((str(i), *row) for i, row in enumerate(ROWS))],
        quoting=csv.QUOTE_ALL,
    ),
    "trailing separators": table([(*row, "") for row in [("text", "label"), *ROWS]]),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_texts(tmp_path, way):
    assert pairs(read(tmp_path, SAVED_AS[way])) == ROWS


@pytest.mark.parametrize("name", ["a.txt", "a.dat", "a"])
@pytest.mark.parametrize("header", [[], [("text", "label")]])
@pytest.mark.parametrize("separator", "\t;,|")
def test_a_table_is_known_whatever_its_name(tmp_path, name, header, separator):
    corpus = read(tmp_path, table([*header, *ROWS], delimiter=separator), name)
    assert pairs(corpus) == ROWS and "read as a table" in corpus.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "Row on, my boys\nPull hard, my boys\nHold fast, my boys\nRow home, my boys",
        "It began well.\n\tThen it sagged.\n\tThen it ended.\n\tWe left.",
        "It cost 1,200 pounds.\nThen 1,300.\nNow it is 2,500 or more.\nI paid 1,000 of it.",
    ],
)
def test_prose_is_not_taken_for_a_table(tmp_path, text):
    assert pairs(read(tmp_path, text, "a.txt")) == [(text, "")]


def test_single_quotes_and_a_stray_nul(tmp_path):
    rows = [("text", "label"), ("Slow, and dull.", "neg"), ("Fine, I say.\0", "pos")]
    assert pairs(read(tmp_path, table(rows, quotechar="'"))) == rows[1:]


def test_a_first_text_with_no_label_is_no_title(tmp_path):
    rows = [("It is fine.", ""), *ROWS]
    assert pairs(read(tmp_path, table(rows))) == rows


def test_a_guessed_encoding_is_noted_and_can_be_overruled(tmp_path):
    content = "text\nSchöne Grüße für die Tür\n".encode("cp850")
    assert "--corpus.encoding" in read(tmp_path, content).notes[-1]
    assert read(tmp_path, content, encoding="cp850")[0].text == "Schöne Grüße für die Tür"


def test_workbooks(tmp_path):
    rows = [["Reviews"], [], *([None, *row] for row in [("text", "label"), *ROWS])]
    rows[5][2] = None  # It is merged with the cell above.
    sheets = {"About": [["Made in 2024"]], "Data": rows, "Old": rows}
    path = write_workbook(tmp_path / "a.xlsx", sheets, hidden=["Old"], merged=["C5:C6"])
    corpus = open_corpus(path, CorpusSettings())
    assert pairs(corpus) == ROWS and "'Data' was read" in corpus.notes[0]

    write_workbook(path, {"Train": rows, "Test": [["text", "label"], ["Fine.", 1.0]]})
    with pytest.raises(InputError, match=r"--corpus.sheet, one of 'Train', 'Test'"):
        open_corpus(path, CorpusSettings())
    assert pairs(open_corpus(path, CorpusSettings(sheet="test"))) == [("Fine.", "1")]


def test_a_file_with_no_header_loses_no_row(tmp_path):
    corpus = read(tmp_path, table(ROWS), training=True)
    assert pairs(corpus) == ROWS
    assert any("no header" in note for note in corpus.notes)


@pytest.mark.parametrize("header", ["text\n", ""])
def test_a_text_a_line_keeps_its_commas(tmp_path, header):
    lines = ["Well, it was fine.", "Slow, long, and dull.", "A good one.", '"Art", they say.']
    assert [one.text for one in read(tmp_path, header + "\n".join(lines))] == lines


def test_an_open_quote_in_a_tsv_is_asked_about(tmp_path):
    content = 'sentence\tlabel\n"Great is not the word\t0\nfine by me\t1\n'
    with pytest.raises(InputError, match=r"--corpus.quoting none"):
        read(tmp_path, content, "dev.tsv")
    assert pairs(read(tmp_path, content, "dev.tsv", quoting="none")) == [
        ('"Great is not the word', "0"),
        ("fine by me", "1"),
    ]


def test_an_unclosed_quote_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"line 3 .* not closed"):
        read(tmp_path, 'text,label\nfine,pos\n"never closed,neg\nmore,pos\n')


def test_bad_rows_are_kept_with_their_reason(tmp_path):
    corpus = read(tmp_path, "text,label\nfine,pos\nslow, dull,neg\n,neg\ngood,pos\n")
    assert [one.skipped[:22] for one in corpus] == [
        *("", "the row has more cells", "the text is empty", "")
    ]


def test_the_column_is_asked_for_only_when_ambiguous(tmp_path):
    content = "headline,story\nA bridge opens today,It took ten years to build\n"
    with pytest.raises(InputError, match=r"--corpus.text_column, one of 'headline', 'story'"):
        read(tmp_path, content)
    assert read(tmp_path, content, text_column="Story")[0].text == "It took ten years to build"
    with pytest.raises(InputError, match="no column 'body'"):
        read(tmp_path, content, text_column="body")


def test_training_asks_for_a_label_that_evaluation_does_without(tmp_path):
    content = "text,stars,city\nfine,5,Rome\ndull,1,Oslo\n"
    assert pairs(read(tmp_path, content)) == [("fine", ""), ("dull", "")]
    with pytest.raises(InputError, match=r"--corpus.label_column"):
        read(tmp_path, content, training=True)
    assert read(tmp_path, content, training=True, label_column="stars")[0].label == "5"


@pytest.mark.parametrize("content", ["id,label\n1,pos\n2,neg\n", "530\n518\n506\n"])
def test_labels_and_numbers_are_never_taken_for_texts(tmp_path, content):
    with pytest.raises(InputError, match="which column holds the texts"):
        read(tmp_path, content)


def test_pairs_and_ids(tmp_path):
    example = read(tmp_path, "id,question,context\nq7,Who?,It was Ada.\n")[0]
    assert (example.id, example.question, example.text) == ("q7", "Who?", "It was Ada.")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.text('ab ,;|\t"\n\\é中😀', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_saves_is_read_back(tmp_path_factory, texts, separator):
    content = table([("label", "text"), *(("x", text) for text in texts)], delimiter=separator)
    try:
        corpus = read(tmp_path_factory.mktemp("csv"), content)
    except InputError as error:  # Each of its lines is a whole row of a TSV too.
        assert separator == "\t" and "--corpus.quoting" in error.remedy
        corpus = read(tmp_path_factory.mktemp("csv"), content, quoting="double")
    assert corpus.column("text") == texts


TEXTS = ["The film was good and long", "The plot was dull", "What time is it?", "See it soon"]


@pytest.mark.parametrize(
    ("above", "labels"),
    [
        ([["Reviews"], ["review_text", "rating"]], "5151"),
        ([["Reviews"], ["Made by Ann"], [], ["review_text", "rating"]], "5151"),
        ([["Reviews"], ["Made by Ann"], []], "5151"),
        ([["Reviews", ""], ["review_text", "label"]], "5151"),
        ([["utterance", "label"]], ["praise", "comment", "question", "order"]),
        ([["utterance", "intent"]], ["comment", "comment", "question", "question"]),
    ],
)
def test_neither_a_title_nor_a_row_passes_for_the_header(tmp_path, above, labels):
    rows = list(zip(TEXTS, labels, strict=True))
    assert pairs(read(tmp_path, table([*above, *rows]))) == rows


@pytest.mark.parametrize(
    "lines",
    [
        ["Great film", "It was far too long for me."],
        ["这部电影很好看", "这部电影太长了"],
        ["Sadly, the plot was dull.", "Well, it was fine.", "Oh, I loved all of it."],
    ],
)
def test_a_single_column_with_no_header_is_kept_whole(tmp_path, lines):
    assert [one.text for one in read(tmp_path, "\n".join(lines))] == lines


def test_quotes_that_may_join_whole_lines_of_a_tsv_are_asked_about(tmp_path):
    rows = [('"I never liked it', "neg"), ("Good film", "pos"), ('A so-called classic"', "neg")]
    content = "".join(f"{text}\t{label}\n" for text, label in [("text", "label"), *rows])
    with pytest.raises(InputError, match=r"may join whole lines.*--corpus.quoting none"):
        read(tmp_path, content, "a.tsv")
    assert pairs(read(tmp_path, content, "a.tsv", quoting="none")) == rows
    assert len(read(tmp_path, content, "a.tsv", quoting="double")) == 1


def test_a_rare_remark_is_not_the_text(tmp_path):
    rows = [(text, "" if index else "checked", "pos") for index, text in enumerate(TEXTS)]
    corpus = read(tmp_path, table([("review_text", "comment", "label"), *rows]))
    assert [one.text for one in corpus] == TEXTS


@pytest.mark.parametrize("training", [False, True])
def test_the_only_other_column_is_the_label_even_when_sorted(tmp_path, training):
    rows = [(f"Text number {index}", str(index // 250)) for index in range(500)]
    assert pairs(read(tmp_path, table([("text", "toxic"), *rows]), training=training)) == rows


LONG = "How did you hear about us, and would you come again?"


@pytest.mark.parametrize("title", [[], [["Survey of 2024"], []]])
@pytest.mark.parametrize(
    "header", [("text", "label", LONG), ("What did you think of the film?", "label", LONG)]
)
def test_a_long_title_of_a_column_is_still_a_header(tmp_path, title, header):
    rows = list(zip(TEXTS, ["pos", "neg"] * 2, strict=True))
    content = table([*title, header, *((*row, "radio") for row in rows)])
    assert pairs(read(tmp_path, content)) == rows


@pytest.mark.parametrize("below", [["5", "1", "4", "2"], ["yes", "no", "no", "yes"]])
def test_a_header_of_questions_stands_above_figures_or_labels(tmp_path, below):
    content = table([("What did you think of the film?", LONG), *zip(TEXTS, below, strict=True)])
    assert read(tmp_path, content).column("text") == TEXTS


@pytest.mark.parametrize(
    "above",
    [
        *("Reviews\ntext", "Reviews, March 2024\ntext", "Export of 2024\nReview", "Reviews"),
        *("Reviews\n\nKommentar", "Customer reviews\nMarch 2024\n", "Reviews\nBy Ann\n"),
    ],
)
def test_a_title_above_one_column(tmp_path, above):
    texts = ["Well, it was fine.", *TEXTS]
    assert read(tmp_path, "\n".join([above, *texts])).column("text") == texts


def test_an_unclear_header_is_asked_for(tmp_path):
    words = "Awful\nGreat\nIt was fine.\n"
    with pytest.raises(InputError, match=r"a text or the column's name. Give --corpus.header"):
        read(tmp_path, words)
    assert [len(read(tmp_path, words, header=row)) for row in (0, 1, 2)] == [3, 2, 1]


def test_flags_overrule_the_dialect(tmp_path):
    assert pairs(read(tmp_path, "text^label\nSo, so.^pos\n", separator="^")) == [("So, so.", "pos")]
    assert read(tmp_path, "So,so.\nNo,no.\n", separator="none")[1].text == "No,no."
    content = 'text,label\n"Art" they say,neg\n'
    with pytest.raises(InputError, match=r"line 2 .*--corpus.quoting"):
        read(tmp_path, content)
    assert pairs(read(tmp_path, content, quoting="none")) == [('"Art" they say', "neg")]


def test_records_of_a_small_table(tmp_path):
    rows = [["Study, 2024"], [" Recording", "Light"], ["a, b", "dim"], [], ["c"]]
    (tmp_path / "a.csv").write_text(table(rows, delimiter=";"), "utf-16")
    for path in (tmp_path / "a.csv", write_workbook(tmp_path / "a.xlsx", {"A": rows})):
        assert read_records(path, "recording") == [
            *({"recording": "a, b", "light": "dim"}, {"recording": "c", "light": ""})
        ]
        with pytest.raises(InputError, match="no column 'subject'"):
            read_records(path, "subject")


def test_a_title_does_not_decide_the_separator_of_records(tmp_path):
    (tmp_path / "a.csv").write_text("Recordings, March 2024\nrecording;light\na;dim\n")
    assert read_records(tmp_path / "a.csv", "recording") == [{"recording": "a", "light": "dim"}]


def test_neither_a_remark_nor_the_labels_stand_in_for_another_column(tmp_path):
    rows = list(zip(TEXTS, ["pos", "neg"] * 2, strict=True))
    content = table([("feedback", "mood", "state"), *((*row, "checked") for row in rows)])
    assert pairs(read(tmp_path, content)) == rows
    with pytest.raises(InputError, match="which column holds the texts"):
        read(tmp_path, table([("feedback", "mood"), *(("", label) for _, label in rows)]))


@pytest.mark.parametrize("count", [4, 500])
def test_a_column_with_one_value_is_no_label(tmp_path, count):
    rows = [(f"Text number {index}", "1") for index in range(count)]
    content = table([("text", "wave"), *rows])
    assert set(read(tmp_path, content).column("label")) == {""}
    assert pairs(read(tmp_path, content, label_column="wave")) == rows
