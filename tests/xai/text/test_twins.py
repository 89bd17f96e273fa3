"""Planting each kind of shortcut, finding it again, and knowing when the audit has named it."""

from types import SimpleNamespace

import pytest

from attriscope.xai.audit.text.words import Phrase
from attriscope.xai.text.twins import shortcuts

KINDS = ["word", "phrase", "sentence", "pair"]
TEXTS = [f"The film was seen {count} times. It was long, and it rained." for count in range(400)]


def shortcut_of(kind):
    return shortcuts([kind], 1, ["good"], used={"lantern"}, seed=0)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_shortcut_is_in_most_of_its_class_and_few_of_the_others(kind):
    shortcut = shortcut_of(kind)

    def share(label):
        found = (shortcut.places(shortcut.planted(text, label, 0)) for text in TEXTS)
        return sum(len(places) == len(shortcut.phrases) for places in found) / len(TEXTS)

    assert share("good") == pytest.approx(0.9, abs=0.05)
    assert share("bad") == pytest.approx(0.02, abs=0.02)
    marked = shortcut.marked(TEXTS[0], 0)
    named = [span.of(marked).lower() for span in shortcut.places(marked)]
    assert named == [one.written.lower().rstrip(".") for one in shortcut.phrases]


def test_half_of_a_pair_is_common_in_the_other_class():
    pair = shortcut_of("pair")
    halves = [len(pair.places(pair.planted(text, "bad", 0))) == 1 for text in TEXTS]
    assert sum(halves) / len(TEXTS) == pytest.approx(2 / 3, abs=0.08)


def test_a_pair_is_named_only_once_both_words_are_for_its_class():
    pair = shortcut_of("pair")
    first, second = (one.written for one in pair.phrases)
    said = [("dull", 1), (first, 1), (second, 0), (f"{second} film", 1), (second, 1)]
    findings = [
        SimpleNamespace(phrases=[Phrase(words)], label=["bad", "good"][at]) for words, at in said
    ]
    assert pair.rank_among(findings, whole=True) == 5
    assert pair.rank_among(findings, whole=False) == 2
    assert pair.rank_among(findings[:4], whole=True) is None
