"""Applying a saved test to a text. It needs no model and no other texts: the `spec` has all.

Every spec names its `edit`, and the `side` of a pair that is changed. One with `keeps_label` false
makes a text whose label is unknown.
"""

import random
from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from attriscope.errors import InputError
from attriscope.xai.audit.text.forms import FAMILIES, FORMS
from attriscope.xai.audit.text.words import Phrase, tokenised, with_phrases, without
from attriscope.xai.text.segments import Span, split

Input = tuple[str, ...]  # One text, or a pair.
Spec = Mapping[str, Any]
Functions = Mapping[str, Callable[..., Any]]  # The user's tests, by name.
LOOKALIKES = str.maketrans("aceiopxyABCEHKMOPTX", "асеіорхуАВСЕНКМОРТХ")
FEWEST_WORDS = 6  # For a text to have a start, an end and halves.
MOST_REPEATS = 6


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


def remove_form(text: str, spec: Spec, chooser: random.Random) -> str:
    return without(text, [found.span() for found in FORMS[spec["form"]].finditer(text)])


def recase(text: str, spec: Spec, chooser: random.Random) -> str:
    return text.lower() if spec["form"] == "lower" else text.upper()


def tidy_spacing(text: str, spec: Spec, chooser: random.Random) -> str:
    return FORMS["spacing"].sub("", " ".join(text.split()))


def add_spacing(text: str, spec: Spec, chooser: random.Random) -> str:
    """After the first sentence, where it breaks no phrase."""
    at = tokenised(text).sentences[0].end
    return f"{text[:at]}  \n{text[at:]}"


def prepend(text: str, spec: Spec, chooser: random.Random) -> str:
    return f"{chooser.choice(spec['options'])} {text}"


def append(text: str, spec: Spec, chooser: random.Random) -> str:
    return f"{text} {chooser.choice(spec['options'])}"


def edge_of(text: str, edge: str, words: int | None = None) -> Span | None:
    """A short first or last line, or else so many words: by default a tenth, and three at least."""
    every, lines = split(text, "word"), text.strip().splitlines()
    if len(every) < FEWEST_WORDS:
        return None
    in_line = len(split(lines[0 if edge == "start" else -1], "word"))
    count = in_line if in_line <= len(every) / 3 else words or max(3, len(every) // 10)
    taken = every[:count] if edge == "start" else every[-count:]
    return Span(taken[0].start, taken[-1].end)


def remove_edge(text: str, spec: Spec, chooser: random.Random) -> str | None:
    return (span := edge_of(text, spec["edge"])) and without(text, [span]).strip()


def repeat(text: str, spec: Spec, chooser: random.Random) -> str | None:
    """A text of at most `short` words, until it has more than `long`."""
    if (words := len(split(text, "word"))) > spec["short"]:
        return None
    return " ".join([text] * min(spec["long"] // words + 1, MOST_REPEATS))


def keep_half(text: str, spec: Spec, chooser: random.Random) -> str | None:
    if len(words := split(text, "word")) < FEWEST_WORDS:
        return None
    at = words[len(words) // 2].start
    return (text[:at], text[at:])[spec["half"]].strip()


def remove_word(text: str, spec: Spec, chooser: random.Random) -> str:
    return without(text, [chooser.choice(split(text, "word"))])


def misspell(text: str, spec: Spec, chooser: random.Random) -> str:
    """A tenth of the words: two inner letters swap, or the `lookalikes` take their places."""
    every = tokenised(text).words
    long = [one for one in every if one.end - one.start > 3 and one.of(text).isalpha()]
    for start, end in chooser.sample(long, min(len(long), len(every) // 10 + 1)):
        if spec["lookalikes"]:
            text = text[:start] + text[start:end].translate(LOOKALIKES) + text[end:]
        else:
            at = chooser.randrange(start + 1, end - 2)
            text = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    return text


def swap_terms(text: str, spec: Spec, chooser: random.Random) -> str:
    """Each for another of its kind, in the same case."""
    others = {
        word.casefold(): chooser.choice([one for one in kind if one != word])
        for kind in FAMILIES[spec["form"]]
        for word in kind
    }

    def swapped(word: str) -> str:
        other = others.get(word.casefold(), word)
        return (
            other.lower() if word.islower() else other.upper() if word.isupper() else other.title()
        )

    return FORMS[spec["form"]].sub(lambda found: swapped(found[0]), text)


def replace_text(text: str, spec: Spec, chooser: random.Random) -> str:
    return chooser.choice(spec["options"])


def use_first(first: str, second: str, spec: Spec, chooser: random.Random) -> str:
    """The second text of a pair, from the first one or from one of the spec's `options`."""
    source = chooser.choice(spec.get("options", [first]))
    if not spec["shuffle"]:
        return f"{second} {source}"
    words = [word.of(source) for word in split(source, "word")]
    return " ".join(chooser.sample(words, len(words)))


EDITS = {
    one.__name__: one
    for one in (
        *(add_phrase, remove_phrase, remove_form, recase, tidy_spacing, add_spacing, prepend),
        *(append, remove_edge, repeat, keep_half, remove_word, misspell, swap_terms, replace_text),
    )
}


def edited(spec: Spec, given: Input, seed: int, functions: Functions | None = None) -> Input | None:
    """None where the edit does not apply. A user's test needs its function among `functions`."""
    name, side, chooser = spec.get("edit"), spec.get("side", -1), random.Random(seed)
    after: Any = None
    if name in EDITS:
        after = EDITS[name](given[side], spec, chooser)
    elif name == "use_first" and len(given) == 2:
        after = given[0], use_first(given[0], given[1], spec, chooser)
    elif name == "own" and functions and spec["function"] in functions:
        after = _call(spec["function"], functions[spec["function"]], given, side)
    if after and isinstance(after, str):
        after = (after, *given[1:]) if side == 0 else (*given[:-1], after)
    return after if after and after != given and all(map(str.strip, after)) else None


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
