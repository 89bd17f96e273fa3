import re

import pytest

from attriscope.xai.text.segments import Span
from attriscope.xai.text.shift.alterations import (
    alter,
    can_alter,
    cut_out,
    explored,
    rejoin,
    search_space,
)

SENTENCES = ["A well-known (old) tale began.", "It  ended badly, they say.", "Nobody minded."]
TEXT = " ".join(SENTENCES)


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(word in rest for word in part)


@pytest.mark.parametrize("seed", range(6))
def test_removals_take_what_they_say_and_change_nothing_else(seed):
    texts = alter(TEXT, seed)
    assert texts["sentence"] in [" ".join(SENTENCES[:i] + SENTENCES[i + 1 :]) for i in range(3)]
    assert len(texts["matched_words"].split()) == len(texts["sentence"].split())
    assert len(texts["few_words"].split()) == len(TEXT.split()) - 5
    assert is_subsequence(texts["few_words"].split(), TEXT.split())
    assert texts == alter(TEXT, seed) != alter(TEXT, seed + 100)


def test_cutting_keeps_the_spacing_that_rejoining_spoils():
    assert cut_out(TEXT, []) == TEXT
    assert cut_out("a  b\nc d", [Span(7, 8), Span(5, 6)]) == "a  b"
    assert rejoin("a well-known (old) tale", 1) == "awell-known( old) tale"


def test_each_round_of_the_published_removal_glues_one_more_word():
    assert rejoin("so it is a well-known tale", 3) == "so itisawell-known tale"
    text = "One two three four five six a well-known tale. It ends."
    assert alter(text, 0)["rejoined"] == "One two threefourfivesixawell-known tale. It ends."


@pytest.mark.parametrize("seed", range(6))
def test_the_published_removals_take_words_and_leave_punctuation_and_spaces(seed):
    text = "One two three, four five. Six seven eight, nine ten. Eleven twelve."
    texts = alter(text, seed)
    left = re.findall(r"\w+", texts["published_words"])
    assert len(left) == 7 and is_subsequence(left, re.findall(r"\w+", text))
    assert re.sub(r"[\w ]", "", texts["published_words"]) == ",.,.."
    assert texts["published_sentence"].split() == texts["sentence"].split()
    assert len(texts["published_sentence"]) == len(texts["sentence"]) + 1


def test_a_removal_must_leave_something():
    assert can_alter(TEXT)
    assert not can_alter("Just one sentence that is quite long.")
    assert not can_alter("Too short. By far.")


def test_search_space():
    sizes = search_space(["It rained, hard.", "Go home. " * 6])
    assert sizes == {"texts": 2, "words": 11.5, "sentences": 3.5, "explored": (1 + 20 / 64) / 2}
    assert explored(5.1) == pytest.approx(0.58, abs=0.005)  # The paper's figure.
