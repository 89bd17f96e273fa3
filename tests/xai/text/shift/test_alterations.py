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
    assert rejoin("a well-known (old) tale") == "awell-known( old) tale"


def test_a_removal_must_leave_something():
    assert can_alter(TEXT)
    assert not can_alter("Just one sentence that is quite long.")
    assert not can_alter("Too short. By far.")


def test_search_space():
    sizes = search_space(["It rained, hard.", "Go home. " * 6])
    assert sizes == {"texts": 2, "words": 11.5, "sentences": 3.5, "explored": (1 + 20 / 64) / 2}
    assert explored(5.1) == pytest.approx(0.58, abs=0.005)  # The paper's figure.
