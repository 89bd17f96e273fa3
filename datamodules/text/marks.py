"""The parts of a text that a user marked, by quotations or offsets, as character spans."""

import ast
import json
import re
import warnings
from bisect import bisect_left
from contextlib import suppress
from itertools import groupby, pairwise
from typing import Any

from attriscope.datamodules.text.examples import original_offsets, plain_line_breaks

Spans = list[tuple[int, int]]
RANGES = re.compile(r"(\d+\s*[-–:,\s]\s*\d+[;,|\s]*)+")
BETWEEN_QUOTATIONS = re.compile(r"\s*(?:\|+|;|\n|\.\.\.|…)\s*")
PRINTED_ARRAY = re.compile(r"\[(\s*('[^']*'|\d+\b\.?))+\s*\]")  # As NumPy prints one.
NO_LITERAL = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
MAX_LITERAL = 1_000_000  # Characters.


def as_literal(value: Any) -> Any:
    """The list or mapping that a CSV cell spells in JSON or Python; anything else as it is."""
    if isinstance(value, str) and value[:1] in ("[", "(", "{") and len(value) < MAX_LITERAL:
        with suppress(*NO_LITERAL):
            return json.loads(value)
        if PRINTED_ARRAY.fullmatch(value):  # With no commas, Python would join its strings.
            value = re.sub(r"(?<=['\d.])\s+(?=['\d])", ", ", value)
        with suppress(*NO_LITERAL), warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(value)
    return value


def as_list(value: Any) -> list[Any] | None:
    value = as_literal(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, list | tuple) else None


def rationale_spans(marks: Any, written: str) -> Spans | None:
    """Every place where each quotation stands. None if the marks do not fit the text."""
    spans = _spans(marks, written, everywhere=True)
    return spans and sorted(set(spans))


def segment_spans(marks: Any, written: str) -> Spans | None:
    """Quotations are followed in their order. None if they do not fit the text, or overlap."""
    spans = _spans(marks, written, everywhere=False)
    if spans is None or any(end > start for (_, end), (start, _) in pairwise(sorted(spans))):
        return None
    return sorted(spans)


def _spans(marks: Any, written: str, everywhere: bool) -> Spans | None:
    """The user's offsets are into the text as written, and ours into it as it is explained."""
    text = plain_line_breaks(written).strip()
    items = as_list(marks)
    if items is None and isinstance(marks, str):
        whole = _quoted([marks], text, everywhere) or _quoted([marks.strip("\"“”'")], text, True)
        if whole or not RANGES.fullmatch(marks):
            return whole or _quoted(BETWEEN_QUOTATIONS.split(marks), text, everywhere)
        items = re.findall(r"(\d+)\D+(\d+)", marks)
    items = [marks] if items is None else items
    if all(isinstance(item, str) for item in items):
        return _quoted(items, text, everywhere)
    if len(items) == len(text.split()) and all(item in (0, 1) for item in items):
        return _flagged_words(items, text)
    try:
        pairs = [items] if isinstance(items[0], int | float) else items
        pairs = [(one["start"], one["end"]) if isinstance(one, dict) else one[:2] for one in pairs]
        offsets = [(int(start), int(end)) for start, end in pairs]
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    if len(pairs[0]) < len(items) and pairs == [items[:2]]:  # A longer list of numbers is no span.
        return None
    return _moved(offsets, written, len(text))


def _moved(offsets: Spans, written: str, length: int) -> Spans | None:
    if not all(0 <= start < end <= len(written) for start, end in offsets):
        return None
    plain, places = plain_line_breaks(written), original_offsets(written)
    trimmed = len(plain) - len(plain.lstrip())

    def move(offset: int) -> int:
        return min(max(bisect_left(places, offset) - trimmed, 0), length)

    return [(move(start), move(end)) for start, end in offsets if move(start) < move(end)]


def _quoted(quotations: list[str], text: str, everywhere: bool) -> Spans | None:
    spans: Spans = []
    for words in filter(None, (plain_line_breaks(one).split() for one in quotations)):
        pattern, start = r"\s+".join(map(re.escape, words)), spans[-1][1] if spans else 0
        # Whole words come first, so that "art" is not found in "start".
        for way in (rf"(?<!\w){pattern}(?!\w)", rf"(?i)(?<!\w){pattern}(?!\w)", pattern):
            matches = re.compile(way).finditer(text, 0 if everywhere else start)
            if first := next(matches, None):
                spans += [first.span(), *(one.span() for one in (matches if everywhere else ()))]
                break
        else:
            return None
    return spans


def _flagged_words(flags: list[int], text: str) -> Spans:
    words = zip(flags, re.finditer(r"\S+", text), strict=True)
    runs = [[word for _, word in run] for on, run in groupby(words, lambda one: one[0]) if on]
    return [(run[0].start(), run[-1].end()) for run in runs]
