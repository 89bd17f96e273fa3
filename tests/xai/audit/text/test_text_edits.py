"""Edits, their controls, and groups of copies. No model is needed."""

import json
import random
from dataclasses import asdict

import pytest
from hypothesis import given as drawn
from hypothesis import settings, strategies

from attriscope.errors import InputError
from attriscope.xai.audit.test import Item, Test
from attriscope.xai.audit.text.augmentation import TextAugmentation
from attriscope.xai.audit.text.builtin import builtin_tests
from attriscope.xai.audit.text.catalogue import TESTS
from attriscope.xai.audit.text.controls import Controls
from attriscope.xai.audit.text.edits import edited
from attriscope.xai.audit.text.groups import copy_groups, selecting_half
from attriscope.xai.audit.text.outputs import Direction, Outputs
from attriscope.xai.audit.text.suite import Cue, Suite
from attriscope.xai.audit.text.words import Phrase
from tests.support.audit_texts import filler_texts

SUITE = Suite(Outputs("classes", ["ham", "spam"]))


def saved(test):
    return Test(**json.loads(json.dumps(asdict(test))))


def change(test, given, seed, functions=None):
    if isinstance(given, tuple):
        return edited(test.spec, given, seed, functions)
    after = edited(test.spec, (given,), seed, functions)
    return after and after[0]


def phrase_tests(*phrase):
    return map(saved, SUITE.phrase(Cue((Phrase(*phrase),), Direction(1))))


@pytest.mark.parametrize(
    ("text", "phrase", "left"),
    [
        ("Good. Sent by mail. Fine.", "Sent by mail.", "Good. Fine."),
        ("PARIS (Reuters) - It rained.", "(Reuters) -", "PARIS It rained."),
        ("A cat, a catalogue and a CAT sat.", "cat", "A , a catalogue and a sat."),
        ("我喜欢这部电影。", "喜欢", "我这部电影。"),
        ("यह फ़िल्म अच्छी है", "अच्छी", "यह फ़िल्म है"),
        ("No such word.", "cat", None),
    ],
)
def test_a_phrase_is_removed_wherever_it_stands_as_words(text, phrase, left):
    _, removing = phrase_tests(phrase)
    assert change(removing, text, 0) == left


def test_a_phrase_is_added_in_its_place_to_one_side_of_a_pair():
    adding, _ = phrase_tests("(Reuters) -", "start")
    assert change(adding, ("Is it?", "It is."), 0) == ("Is it?", "(Reuters) - It is.")
    assert change(adding, "Says Reuters.", 0) is None


@pytest.mark.parametrize(
    ("function", "given", "after"),
    [
        (str.upper, "a b", "A B"),
        (str.upper, ("a", "b"), ("a", "B")),
        (lambda first, second: (second, first), ("a", "b"), ("b", "a")),
        (lambda text: None, "a b", None),
        (lambda text: text, "a b", None),
    ],
)
def test_a_users_function_takes_a_text_or_a_pair(function, given, after):
    (test,) = SUITE.own("mine")
    assert change(saved(test), given, 0, {"mine": function}) == after
    assert change(test, given, 0) is None


@pytest.mark.parametrize("function", [len, lambda text: 1 / 0])
def test_a_function_that_gives_no_text_is_named(function):
    with pytest.raises(InputError, match="mine: this test"):
        change(SUITE.own("mine")[0], "a b", 0, {"mine": function})


def builtin():
    items = [Item("", "", (f"Is {one}", one), None) for one in filler_texts(4)]
    return {one.key: saved(one) for one in builtin_tests(SUITE, items, [])}


BUILTIN = builtin()


def test_the_list_names_every_test():
    assert {one.id for one in BUILTIN.values()} == set(TESTS) - {"phrase"}


@pytest.mark.parametrize(
    ("key", "text", "after"),
    [
        ("digits/remove", "Call 0800 123 by 5pm", "Call by pm"),
        ("punctuation/remove", "Don't, ever - e-mail me!", "Don't ever e-mail me"),
        ("links/remove", "See www.a.org/b or me@a.org, @ann", "See or ,"),
        ("markup/remove", "<b>Hot</b> &amp; #new, 1 < 2", "Hot new, 1 < 2"),
        ("emoji/remove", "Fine 👍🏽 :) at 10:30", "Fine at 10:30"),
        ("spacing/tidy", "So  it\ngoes , yes", "So it goes, yes"),
        ("start/remove", "From: Ann\nWe met at noon today.", "We met at noon today."),
        ("end/remove", "a b c d e f g h", "a b c d e"),
        ("identity/swap", "The MEN saw a woman.", "The WOMEN saw a man."),
        ("case/lower", "no capitals", None),
    ],
)
def test_an_edit_changes_its_form_alone(key, text, after):
    assert change(BUILTIN[key], text, 0) == after


@pytest.mark.parametrize(
    ("key", "text"),
    [("start/move", "Another text's words may be fair evidence."), ("spacing/add", " ")],
)
def test_training_gets_no_edit_that_may_change_the_label_and_none_of_a_blank_text(key, text):
    assert {TextAugmentation([BUILTIN[key]])(text, seed=seed) for seed in range(20)} == {text}


@settings(max_examples=60, deadline=None, derandomize=True)
@drawn(strategies.text("aAé我 \n.!7<>@😶\u200b", min_size=1, max_size=40).filter(str.strip))
def test_every_edit_takes_any_text_and_repeats_itself(text):
    controls, pair = Controls([text]), (text, text)
    for test in BUILTIN.values():
        after = edited(test.spec, pair, 3)
        assert after == edited(test.spec, pair, 3) != pair
        if after and "control" not in test.spec:
            control = controls.of(pair, after, 3)
            assert control is None or all(map(str.strip, control))


def test_a_control_is_at_least_as_large_as_its_edit_and_spares_what_that_touches():
    texts = filler_texts(50)
    controls = Controls(texts)
    for seed, text in enumerate(texts):
        marked = f"{text} Call 0800 123 now."
        for before, after, sign in [(text, marked, 1), (marked, text, -1)]:
            control = controls.of_same_size(before, after, seed)
            assert sign * (len(control) - len(after)) >= 0
            assert sign * (len(control.split()) - len(after.split())) >= 0
            assert ("0800" in control) == ("0800" in before)
        rewritten = controls.of_same_size(text, text.upper(), seed)
        assert len(rewritten) == len(text) and rewritten != text


def test_near_copies_are_one_group_and_lie_in_one_half():
    chooser, originals = random.Random(0), filler_texts(40)
    signature = " This message and its attachments are private, and meant for you alone."
    forms = ["{}", "{} ", "{}!!", "RT {}", "{} #17", "fwd: {}"]
    texts = [form.format(one + signature) for one in originals for form in forms]
    texts = [chooser.choice([str.upper, str])(one) for one in texts]
    names = [f"{place:03}" for place in range(len(texts))]
    groups = copy_groups(texts, names)
    assert groups == [names[place - place % 6] for place in range(len(texts))]
    half = selecting_half([*map(Item, names, groups, texts, texts)], seed=0)
    assert (len(half), len({one.group for one in half})) == (120, 20)
