"""One shortcut fails several tests. This finds the one that names it best."""

from collections.abc import Sequence
from typing import Any

from attriscope.xai.audit.judging import Result
from attriscope.xai.audit.text.edits import phrases_of
from attriscope.xai.audit.text.forms import FORMS
from attriscope.xai.audit.text.tried import Tried
from attriscope.xai.audit.text.words import tokenised

MOST = 0.7  # Of a test's failures.
# Where two explain each other, the earlier says more.
SPECIFIC = ["identity", "phrase", "names", "places", "links", "markup", "emoji", "digits", "case"]
SPECIFIC += ["spacing", "punctuation", "shuffled"]


def merged(found: Sequence[Tried]) -> list[Tried]:
    """Those that no other explains, each with the others that it does."""
    order = sorted(range(len(found)), key=lambda at: (_specificity(found[at]), at))
    explains = {(a, b) for a in order for b in order if a != b and _explains(found[a], found[b])}
    leader = list(range(len(found)))
    for b in reversed(order):
        for a in order:
            is_better = (b, a) not in explains or order.index(a) < order.index(b)
            if (a, b) in explains and is_better and leader[a] != b:
                leader = [leader[a] if one == b else one for one in leader]
                break
    return [
        Tried(one.variants, [found[b] for b, a in enumerate(leader) if a == at != b])
        for at, one in enumerate(found)
        if leader[at] == at
    ]


def _specificity(tried: Tried) -> int:
    name = tried.best.test.id.partition(":")[0]
    return SPECIFIC.index(name) if name in SPECIFIC else len(SPECIFIC)


def _explains(one: Tried, other: Tried) -> bool:
    """It is about as strong, and most of the other's failures add or remove what it tests."""
    own, theirs = one.best, other.best
    if own.status != theirs.status or "own" in (own.test.kind, theirs.test.kind):
        return False
    if other.phrases and own.test.kind == "form":  # Such as a number, or a link.
        rest = FORMS[own.test.id].sub("", other.written)
        if rest != other.written and own.test.id != "case" and not any(map(str.isalpha, rest)):
            return True
    if (own.rate.high or 0) < (theirs.rate.value or 0) - (theirs.control or 0):
        return False
    if own.test.kind == theirs.test.kind == "pair":
        return one.label is not None and one.label == other.label
    if own.test.kind == "position" and theirs.test.kind != "phrase":
        return False
    examples = [trial.example for each in other.real for trial in each.trials if trial.example]
    touched = sum(
        any(_cue(each, shown.before) != _cue(each, shown.after) for each in one.real)
        for shown in examples
    )
    return touched > MOST * len(examples)


def _cue(result: Result, text: str) -> Any:
    """What the test takes the model to read in a text."""
    test = result.test
    if phrases := phrases_of(test.spec):
        return [span.of(text) for one in phrases for span in tokenised(text).spans_of(one)]
    if test.kind == "position":
        return tokenised(text).keys[slice(1) if test.id == "start" else slice(-1, None)]
    return FORMS[test.id].findall(text) if test.id in FORMS else None
