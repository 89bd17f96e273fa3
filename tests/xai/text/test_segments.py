from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize.punkt import PunktParameters, save_punkt_params

from attriscope.xai.text.segments import Span, join, segments_at, split, splitter_name
from attriscope.xai.text.sentences import _punkt

FAMILY = "👨\u200d👩\u200d👧"
PIECES = [
    *'ab .!?\n"“。你',
    "Dr.",
    "\r\n",
    "<br />",
    FAMILY,
    "é",
    "\u00a0",
    "3.5",
    "1.",
    "ก",
    "\x1e",
]


def pieces(text, unit="sentence", **options):
    return [span.of(text) for span in split(text, unit, **options)]


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        (
            "Dr. No paid 3.50 in the U.S. market. Why?",
            "sentence",
            ["Dr. No paid 3.50 in the U.S. market.", "Why?"],
        ),
        ("it was bad . very bad !", "sentence", ["it was bad .", "very bad !"]),
        ("no punctuation\nat all", "sentence", ["no punctuation\nat all"]),
        ("他说：“好。”然后走了！", "sentence", ["他说：“好。”", "然后走了！"]),
        ("Good.<br /><br />A title<BR/><br>Bad.", "sentence", ["Good.", "A title", "Bad."]),
        ("One. Two.\r\n\r\nThree.", "paragraph", ["One. Two.", "Three."]),
        (f"It's {FAMILY}, 你好。", "word", ["It's", f"{FAMILY},", "你", "好。"]),
        (" \n<br />", "sentence", []),
        (
            "It was long, dull and loud but fun.",
            "phrase",
            ["It was long,", "dull and loud", "but fun."],
        ),
        ("Half \ud83d an emoji. Next.", "sentence", ["Half \ud83d an emoji.", "Next."]),
    ],
)
def test_segments(text, unit, expected):
    assert pieces(text, unit) == expected


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from(PIECES)).map("".join),
    st.sampled_from(["word", "phrase", "sentence", "paragraph"]),
)
def test_spans_are_ordered_trimmed_and_lose_nothing(text, unit):
    def visible(one):
        return "".join(one.replace("<br />", " ").split())

    spans = split(text, unit)
    assert all(first.end <= second.start for first, second in pairwise(spans))
    assert all(piece and piece == piece.strip() for piece in pieces(text, unit))
    assert visible(join(text, spans, [True] * len(spans))) == visible(text)


@pytest.mark.parametrize(
    "marked",
    [
        "The rooms, meals, etc. were not good at all.| We came by train.",
        "We stayed in room no. 12 for a week.| It was loud.",
        "See fig. 3 and vol. 2 for more.| It is short.",
        "It is in Figs. 3 and 4, eq. (2), ch. 7, pp. 12-14 and Vol. II of the set.| Read it.",
        "Under Art. 5 it cost approx. $40 on Sept. 3 alone.| See tab. 2 as well.",
        "We ate a fig.| It was ripe.",
        "It was the M.D.'s idea.| It failed.",
        'He shouted "Stop!" and ran off.| We stayed.',
        "Faults:|\n1. The lid leaks.|\n2. The cord is short.",
        "The start was lovely...| Then it fell apart...| I left early.",
        "Great screen|\nAwful battery|\nLate delivery",
        "great screen|\nawful battery|\nlate delivery",
        "The screen is lovely.|The battery is awful.|We use ASP.NET.",
        "On the second evening of our stay we met our guide\nMaria, who took us to\nRome.",
        "Am 3. Oktober kam der 2. Versuch.| Wir waren 5.| Das reichte.",
        "I am 25.| My wife is not.",
        "یہ فلم اچھی ہے۔| کہانی کمزور ہے۔",
        "อาหารอร่อยมากทุกจาน| เด็ก ๆ ชอบห้องราคา 900 บาทต่อคืน",
        "Loved it 😍| Will come back!",
    ],
)
def test_sentences_as_people_write_them(marked):
    assert pieces(marked.replace("|", "")) == [one.strip() for one in marked.split("|")]


def test_a_language_brings_its_abbreviations():
    text = "Es fehlen Tücher bzw. Seife. Schade."
    assert (len(pieces(text)), len(pieces(text, language="de"))) == (3, 2)


def test_kept_segments_are_joined_by_one_space_unless_the_script_has_none():
    text = "One.  Two.\nThree."
    assert join(text, split(text), [True, False, True]) == "One. Three."
    assert join(text, split(text), [False, True, False]) == "Two."
    assert join("一。二。三。", split("一。二。三。"), [True, False, True]) == "一。三。"


def test_offsets_find_their_segments():
    assert segments_at([Span(0, 4), Span(5, 9), Span(10, 12)], [3, 0, 4, 12]) == [0, 1]


def test_an_installed_punkt_model_is_used_and_named(tmp_path, monkeypatch, request):
    parameters = PunktParameters()
    parameters.abbrev_types = {"zork"}
    folder = tmp_path / "tokenizers" / "punkt_tab" / "english"
    folder.mkdir(parents=True)
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    save_punkt_params(parameters, str(folder))
    _punkt.cache_clear()
    request.addfinalizer(_punkt.cache_clear)
    assert pieces("Ask zork. about it.", splitter="punkt") == ["Ask zork. about it."]
    assert splitter_name(splitter="punkt") == "pretrained Punkt"


def test_no_nltk_data_is_needed(monkeypatch, request):
    monkeypatch.setattr("nltk.data.path", [])
    _punkt.cache_clear()
    request.addfinalizer(_punkt.cache_clear)
    assert pieces("Ask zork. about it.", splitter="punkt") == ["Ask zork.", "about it."]
    assert splitter_name(splitter="punkt").startswith("untrained Punkt")
