"""Words, phrases, sentences and paragraphs, as character spans into the untouched text."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from attriscope.errors import InputError
from attriscope.settings.text_explaining import Splitter, Unit
from attriscope.xai.text.sentences import punkt_ends, punkt_name, sentence_ends

SEPARATOR = "\x1e"  # Between the texts of a pair, where both are explained. It is white space.
LINE_BREAK_TAG = re.compile(r"<br\s*/?>", re.IGNORECASE)
PARAGRAPH_END = re.compile(rf"\n[^\S\n]*\n|{SEPARATOR}")
# Chinese and Japanese put no space between words or after a sentence.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
WORD = re.compile(rf"[^\w\s]*[{UNSPACED}][^\w\s]*|[^\s{UNSPACED}]+")
PHRASE_END = re.compile(
    r"[,;:،؛](?=\s)|[，、；：]|—+|\s(?:–|--?)(?=\s)"
    r"|\w(?=\s(?:but|although|though|because|while|whereas|unless)\s)"
)


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def split(
    text: str, unit: Unit = "sentence", language: str = "en", splitter: Splitter = "sentencex"
) -> list[Span]:
    """The segments in order. Only white space and `<br />` lie between them."""
    plain = LINE_BREAK_TAG.sub(lambda tag: "\n".ljust(len(tag[0])), text)
    if unit == "word":  # Punctuation stays on its word, so that joining them gives the text back.
        return [Span(*word.span()) for word in WORD.finditer(plain)]
    paragraphs = list(_cut(plain, (blank.start() for blank in PARAGRAPH_END.finditer(plain))))
    if unit == "paragraph":
        return paragraphs
    ends = {paragraph.end for paragraph in paragraphs}
    if splitter == "punkt":
        ends |= punkt_ends(plain)
    else:
        ends |= {
            one.start + end for one in paragraphs for end in sentence_ends(one.of(plain), language)
        }
    if unit == "phrase":
        ends |= {pause.end() for pause in PHRASE_END.finditer(plain)}
    return list(_cut(plain, ends))


def covering(text: str, given: Iterable[Sequence[int]]) -> list[Span]:
    """A user's own spans in order, and one more for each stretch of text that they leave out."""
    spans = sorted(Span(*one) for one in given)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    if edges != sorted(edges) or any(start == end for start, end in spans):
        cause = "one is empty, overlaps another or lies outside the text"
        raise InputError("spans", cause, "Give (start, end) character offsets")
    gaps = zip(edges[::2], edges[1::2], strict=True)
    rest = [(start, one) for start, end in gaps for one in _cut(text[start:end], ())]
    return sorted([*spans, *(Span(start + one.start, start + one.end) for start, one in rest)])


def splitter_name(unit: Unit = "sentence", splitter: Splitter = "sentencex") -> str:
    if unit in ("word", "paragraph"):
        return "white space" if unit == "word" else "blank lines"
    name = punkt_name() if splitter == "punkt" else "sentencex with rules for lines and lists"
    return name if unit == "sentence" else f"{name}, then at commas and conjunctions"


def splitter_note(unit: Unit, splitter: Splitter = "sentencex") -> str:
    return f"{unit.capitalize()}s were split by {splitter_name(unit, splitter)}."


def join(text: str, spans: Sequence[Span], kept: Iterable[bool]) -> str:
    """The kept segments with one space between them, or none where the text itself has none."""
    chosen = list(zip(spans, kept, strict=True))
    if (border := text.find(SEPARATOR)) < 0:
        return _joined(text, chosen)
    first = _joined(text, [one for one in chosen if one[0].start < border])
    return first + SEPARATOR + _joined(text, [one for one in chosen if one[0].start >= border])


def _joined(text: str, chosen: list[tuple[Span, bool]]) -> str:
    pieces: list[str] = []
    spaced, previous = False, 0
    for (start, end), keep in chosen:
        spaced, previous = spaced or previous < start, end
        if keep:
            pieces.append((" " if spaced and pieces else "") + text[start:end])
            spaced = False
    return "".join(pieces)


def segments_at(spans: Sequence[Span], offsets: Iterable[int]) -> list[int]:
    """Which segments hold these characters. White space belongs to the segment after it."""
    ends = [span.end for span in spans]
    return sorted({bisect_right(ends, offset) for offset in offsets} - {len(spans)})


def _cut(text: str, places: Iterable[int]) -> Iterator[Span]:
    for start, end in pairwise(sorted({0, *places, len(text)})):
        piece = text[start:end]
        if content := piece.strip():
            first = end - len(piece.lstrip())
            yield Span(first, first + len(content))
