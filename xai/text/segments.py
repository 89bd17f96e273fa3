"""Words, sentences and paragraphs, as character spans into the untouched text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer, PunktTokenizer

from attriscope.settings.text_explaining import Unit

LINE_BREAK_TAG = re.compile(r"<br\s*/?>", re.IGNORECASE)
BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
# Chinese and Japanese put no space between words or after a sentence.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
WORD = re.compile(rf"[^\w\s]*[{UNSPACED}][^\w\s]*|[^\s{UNSPACED}]+")
OTHER_SENTENCE_END = re.compile(r"[。！？।؟]+[”’」』）》\"')]*")
ABBREVIATIONS = (
    "mr mrs ms dr prof st mt ft jr sr gen col lt sgt capt rev gov sen rep inc ltd co corp bros "
    "vs v e.g i.e cf ca approx vol pp fig al u.s u.k u.n d.c a.m p.m ph.d "
    "jan feb aug sept oct nov dec"
)


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def split(text: str, unit: Unit = "sentence") -> list[Span]:
    """The segments in order. Only white space and `<br />` lie between them."""
    plain = LINE_BREAK_TAG.sub(lambda tag: "\n".ljust(len(tag[0])), text)
    return list(SPLITTERS[unit](plain))


def splitter_name(unit: Unit = "sentence") -> str:
    if unit != "sentence":
        return {"word": "white space", "paragraph": "blank lines"}[unit]
    if isinstance(_punkt(), PunktTokenizer):
        return "pretrained Punkt"
    return "untrained Punkt with a list of abbreviations"


def splitter_note(unit: Unit) -> str:
    return f"{unit.capitalize()}s were split by {splitter_name(unit)}."


def join(text: str, spans: Sequence[Span], kept: Iterable[bool]) -> str:
    """The kept segments with one space between them, or none where the text itself has none."""
    pieces: list[str] = []
    spaced = False
    for index, (span, keep) in enumerate(zip(spans, kept, strict=True)):
        spaced |= index > 0 and spans[index - 1].end < span.start
        if keep:
            pieces.append(" " * (spaced and bool(pieces)) + span.of(text))
            spaced = False
    return "".join(pieces)


def segments_at(spans: Sequence[Span], offsets: Iterable[int]) -> list[int]:
    """Which segments hold these characters. White space belongs to the segment after it."""
    ends = [span.end for span in spans]
    return sorted({bisect_right(ends, offset) for offset in offsets} - {len(spans)})


def _words(text: str) -> Iterator[Span]:
    """Punctuation stays on its word, so that joining the words gives the text back."""
    return (Span(*word.span()) for word in WORD.finditer(text))


def _paragraphs(text: str) -> Iterator[Span]:
    return _cut(text, (blank.start() for blank in BLANK_LINE.finditer(text)))


def _sentences(text: str) -> Iterator[Span]:
    ends = [end for _, end in _punkt().span_tokenize(text)]
    ends += [stop.end() for stop in OTHER_SENTENCE_END.finditer(text)]
    ends += [paragraph.end for paragraph in _paragraphs(text)]
    return _cut(text, ends)


def _cut(text: str, places: Iterable[int]) -> Iterator[Span]:
    for start, end in pairwise(sorted({0, *places, len(text)})):
        piece = text[start:end]
        if content := piece.strip():
            first = end - len(piece.lstrip())
            yield Span(first, first + len(content))


@cache
def _punkt() -> PunktSentenceTokenizer:
    """NLTK's English model where the user has installed it; its licence keeps it from shipping."""
    try:
        return PunktTokenizer()
    except LookupError:
        parameters = PunktParameters()
        parameters.abbrev_types = set(ABBREVIATIONS.split())
        return PunktSentenceTokenizer(parameters)


SPLITTERS: dict[str, Callable[[str], Iterator[Span]]] = {
    "word": _words,
    "sentence": _sentences,
    "paragraph": _paragraphs,
}
