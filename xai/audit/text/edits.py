"""Applying a saved test to a text. It needs no model and no other texts: the `spec` has all.

Every spec names its `edit`, and the `side` of a pair that is changed.
"""

import random
from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from attriscope.errors import InputError
from attriscope.xai.audit.test import Test
from attriscope.xai.audit.text.words import Phrase, tokenised, with_phrases, without

Input = tuple[str, ...]  # One text, or a pair.
Spec = Mapping[str, Any]
Functions = Mapping[str, Callable[..., Any]]  # The user's tests, by name.


def phrases_of(spec: Spec) -> list[Phrase]:
    return [Phrase(*one) for one in spec.get("phrases", ())]


def add_phrase(text: str, spec: Spec, chooser: random.Random) -> str | None:
    phrases = phrases_of(spec)
    if any(tokenised(text).has([one]) for one in phrases):
        return None
    return with_phrases(text, phrases, chooser)


def remove_phrase(text: str, spec: Spec, chooser: random.Random) -> str | None:
    words, phrases = tokenised(text), phrases_of(spec)
    if not words.has(phrases):
        return None
    return without(text, [span for one in phrases for span in words.spans_of(one)])


EDITS = {one.__name__: one for one in (add_phrase, remove_phrase)}


def change(test: Test, text: str | Input, seed: int, functions: Functions | None = None) -> Any:
    """The text or the pair after the test's edit, which should leave its label as it was.

    None where the test does not apply. A user's test needs its function among `functions`.
    """
    given = (text,) if isinstance(text, str) else tuple(text)
    after = edited(test, given, seed, functions or {})
    return after and (after[0] if isinstance(text, str) else after)


def edited(test: Test, given: Input, seed: int, functions: Functions) -> Input | None:
    spec, side = test.spec, test.spec.get("side", -1)
    if test.kind == "own":
        after = test.id in functions and _call(test.id, functions[test.id], given, side)
    else:
        edit = EDITS.get(spec.get("edit", ""))
        after = edit and edit(given[side], spec, random.Random(seed))
    if after and isinstance(after, str):
        after = with_side(given, side, after)
    return after if after and after != given and all(map(str.strip, after)) else None


def with_side(given: Input, side: int, text: str) -> Input:
    return (text, *given[1:]) if side == 0 else (*given[:-1], text)


def _call(name: str, function: Callable[..., Any], given: Input, side: int) -> Any:
    """A function that needs one text is given one side of a pair."""
    try:
        signature(function).bind(given[side])
        texts = [given[side]]
    except TypeError:
        texts = list(given)
    except ValueError:  # Some built-in functions have no signature.
        texts = [given[side]]
    remedy = "Let it take a text, or a pair's two, and return the same, changed, or None to pass"
    try:
        after = function(*texts)
    except Exception as error:  # The user's code may raise anything.
        cause = f"this test raised {type(error).__name__}: {error}"
        raise InputError(name, cause, remedy) from error
    if after is None or (isinstance(after, str) and len(texts) == 1):
        return after
    is_pair = isinstance(after, tuple | list) and len(after) == len(given) == 2
    if is_pair and all(isinstance(one, str) for one in after):
        return tuple(after)
    raise InputError(name, f"this test returned a {type(after).__name__}", remedy)
