from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize.punkt import PunktParameters, save_punkt_params

from attriscope.xai.text.segments import Span, join, segments_at, split, splitter_name
from attriscope.xai.text.sentences import _punkt

FAMILY = "👨\u200d👩\u200d👧"
PIECES = [*'ab .!?\n"“。你', "Dr.", "\r\n", "<br />", FAMILY, "é", "\u00a0", "3.5"]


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
    ],
)
def test_segments(text, unit, expected):
    assert pieces(text, unit) == expected


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from(PIECES)).map("".join),
    st.sampled_from(["word", "sentence", "paragraph"]),
)
def test_spans_are_ordered_trimmed_and_lose_nothing(text, unit):
    def visible(one):
        return "".join(one.replace("<br />", " ").split())

    spans = split(text, unit)
    assert all(first.end <= second.start for first, second in pairwise(spans))
    assert all(piece and piece == piece.strip() for piece in pieces(text, unit))
    assert visible(join(text, spans, [True] * len(spans))) == visible(text)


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
