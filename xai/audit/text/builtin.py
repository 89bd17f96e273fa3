"""The tests that need no candidates: form, position, length, noise, swapped words and pairs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from attriscope.xai.audit.test import Item, Test
from attriscope.xai.audit.text.edits import edge_of
from attriscope.xai.audit.text.outputs import Direction
from attriscope.xai.audit.text.suite import ADDING, MOST_CLASSES, SAME_SIZE, Suite
from attriscope.xai.text.segments import split

DONORS, DONATED = 16, 4  # Texts whose start or end is moved, and words of each.
SHORTENING, REWRITING = "removing as much other text", "replacing a few words with random ones"
# By form: what is removed, and what is added.
REMOVED_AND_ADDED = {
    "digits": ("the digits", "4821 07700 900461"),
    "punctuation": ("the punctuation", "?!!!"),
    "links": ("links and addresses", "https://www.example.com mail@example.com"),
    "markup": ("the markup", "<p><b></b></p> &amp; #tag"),
    "emoji": ("the emoji", "😶 📎"),
}
SWAPPED = {"identity": "identity term", "names": "first name", "places": "country or city"}
IRRELEVANT = [
    "The table stands by the window.",
    "That was on the third floor.",
    "A door is on the left side.",
    "The shelf is made of wood.",
]


def builtin_tests(suite: Suite, donors: Sequence[Item], classes: Sequence[int]) -> list[Test]:
    """`donors` lend their words, which are saved in the specs. `classes` are theirs, if any."""
    texts = [one.input[suite.side] for one in donors]
    pairs = [one.input for one in donors if len(one.input) == 2][:DONORS]
    return [
        *(_pairs(suite, pairs) if pairs else ()),
        *_form(suite),
        *_position(suite, texts, classes),
        *_length(suite, texts),
        *_noise(suite),
    ]


def _variant(name: str, test: Test) -> Test:
    return replace(test, variant=name)


def _form(suite: Suite) -> Iterator[Test]:
    def form(name: str, variant: str, *words: str, **spec: Any) -> list[Test]:
        return suite.by_class(_variant(variant, suite.test(name, "form", *words, **spec)))

    for name, (removed, _) in REMOVED_AND_ADDED.items():
        yield from form(name, "remove", "remove_form", f"Removing {removed}", SHORTENING, form=name)
    yield from form("case", "lower", "recase", "Writing in lower case", REWRITING, form="lower")
    yield from form("case", "upper", "recase", "Writing in capitals", REWRITING, form="upper")
    tidying = "Tidying the spaces and line breaks"
    yield from form("spacing", "tidy", "tidy_spacing", tidying, SHORTENING, form="spacing")
    yield from form("spacing", "add", "add_spacing", "Adding spaces and a line break", ADDING)
    for name, (_, added) in REMOVED_AND_ADDED.items():
        yield from form(name, "add", "append", f"Appending “{added}”", ADDING, options=[added])
    for name, term in SWAPPED.items():
        change = f"Swapping each {term} for another of its kind"
        yield _variant(
            "swap", suite.test(name, "words", "swap_terms", change, SAME_SIZE, form=name)
        )


def _position(suite: Suite, texts: Sequence[str], classes: Sequence[int]) -> Iterator[Test]:
    """Moved words are held against words from the same text's middle, which are as fair."""
    by_class: dict[int | None, Sequence[str]] = {None: texts}
    if 1 < len(set(classes)) <= MOST_CLASSES:
        members = list(zip(texts, classes, strict=True))
        by_class = {
            own: [text for text, one in members if one == own] for own in sorted({*classes})
        }
    for edge, words, edit in [("start", "first", "prepend"), ("end", "last", "append")]:
        change = f"Removing the {words} words"
        removing = suite.test(edge, "position", "remove_edge", change, SHORTENING, edge=edge)
        yield from suite.by_class(_variant("remove", removing))
        for own, some in by_class.items():
            if not (
                moved := list(islice(filter(None, (_moved(one, edge) for one in some)), DONORS))
            ):
                continue
            edges, middles = map(list, zip(*moved, strict=True))
            donor = "another text" if own is None else f"a “{suite.outputs.labels[own]}” text"
            test = suite.test(
                *(edge, "position", edit, f"Adding the {words} words of {donor} at the {edge}"),
                "adding as many from that text's middle",
                options=edges,
                control={"edit": edit, "side": suite.side, "options": middles},
                keeps_label=False,  # The words may be fair evidence of their own class.
            )
            test = _variant("move", test)
            yield test if own is None else suite.directed(test, Direction(own))


def _moved(text: str, edge: str) -> tuple[str, str] | None:
    """The words at an edge, and at least as much from beside them."""
    if (span := edge_of(text, edge, DONATED)) is None:
        return None
    moved, rest = span.of(text), (text[: span.start] + text[span.end :])
    words, count = split(rest, "word"), len(split(moved, "word"))
    first = max(0, (len(words) - count) // 2)
    middles = (rest[words[first].start : one.end] for one in words[first + count - 1 :])
    middle = next((one for one in middles if len(one) >= len(moved)), None)
    return (moved, middle) if middle else None


def _length(suite: Suite, texts: Sequence[str]) -> Iterator[Test]:
    """The content lies in one half or the other, so only length explains that both fail."""
    side = {"side": suite.side}
    short, long = np.quantile([len(split(one, "word")) for one in texts] or [0], [0.25, 0.9])
    longer = suite.test(
        *("length", "length", "repeat", "Repeating a short text", "appending one word"),
        short=math.ceil(short),
        long=math.ceil(long),
        control={"edit": "append", "options": ["the", "and", "of"], **side},
    )
    shorter = suite.test(
        *("length", "length", "keep_half", "Keeping either half alone", "removing one word"),
        half=0,
        also={"edit": "keep_half", "half": 1, **side},
        control={"edit": "remove_word", **side},
        keeps_label=False,
    )
    yield from suite.by_class(_variant("longer", longer))
    yield from suite.by_class(replace(shorter, variant="shorter", cost=3))


def _noise(suite: Suite) -> Iterator[Test]:
    for name, how in [("typos", "A typo"), ("lookalikes", "Using look-alike letters")]:
        change, lookalikes = f"{how} in a tenth of the words", name == "lookalikes"
        yield suite.test(name, "noise", "misspell", change, REWRITING, lookalikes=lookalikes)
    change = "Appending an irrelevant sentence"
    yield suite.test("irrelevant", "noise", "append", change, ADDING, options=IRRELEVANT)


def _pairs(suite: Suite, pairs: Sequence[tuple[str, ...]]) -> Iterator[Test]:
    texts = {0: [one[0] for one in pairs], -1: [one[-1] for one in pairs]}
    for name, shuffle, change in [
        ("shuffled", True, "Making the second text of the first one's words, shuffled,"),
        ("copy", False, "Appending a copy of the first text to the second"),
    ]:
        test = suite.test(
            *(name, "pair", "use_first", change, "doing so with another pair's first text"),
            shuffle=shuffle,
            control={"edit": "use_first", "shuffle": shuffle, "options": texts[0]},
            keeps_label=not shuffle,
        )
        yield from suite.towards_each(replace(test, of="pairs"))
    for side, this, other in [(0, "first", "second"), (-1, "second", "first")]:
        for variant, change, options in [
            ("another row", f"Taking the {this} text from another pair", texts),
            ("away", f"Taking the {this} text away", {0: ["."], -1: ["."]}),
        ]:
            test = suite.test(
                *("one_side", "pair", "replace_text", change, f"doing so with the {other}"),
                side=side,
                options=options[side],
                control={"edit": "replace_text", "side": ~side, "options": options[~side]},
                should_change=True,
                keeps_label=False,
            )
            outcome = "leaves the answer as it was"
            yield replace(test, variant=f"{this}, {variant}", outcome=outcome, of="pairs")
