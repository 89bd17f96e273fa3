"""Where sentences end: by sentencex with rules for how people type, or by Punkt as in the paper."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

OTHER_SENTENCE_END = re.compile(r"[。！？।؟]+[”’」』）》\"')]*")
ABBREVIATIONS = (
    "mr mrs ms dr prof st mt ft jr sr gen col lt sgt capt rev gov sen rep inc ltd co corp bros "
    "vs v e.g i.e cf ca approx vol pp fig al u.s u.k u.n d.c a.m p.m ph.d "
    "jan feb aug sept oct nov dec"
)

MARKER = r"(?:\d{1,3}|[A-Za-z])[.)]"
LIST_ITEM = re.compile(rf"\s*(?:[-*•–]|\(?{MARKER})\s")
ONLY_MARKER = re.compile(rf"\s*{MARKER}")
# No sentence ends in these, so the line was wrapped.
OPEN_END = re.compile(r"(?:[,;(-]|\b(?:an?|the|of|to|in|on|at|by|for|from|with|and|or|but))$")
NARROWEST_WRAP, FULL_LINE = 35, 0.8  # In characters; as a share of the longest line.

ORDINAL = re.compile(
    r"\b(?:(?<!\bI )[AaIi]m|[Vv]om|[Zz]u[mr]|[Bb]eim|[Dd](?:e[mnrs]|as|ie)"
    r"|(?:[MmDdSs]ein|[Ii]hr|[Uu]nser|[Jj]ede)e?[mnrs]?)\s+\d{1,3}\.(?=\s)"
    r"|\b\d{1,2}\.(?=\s+(?:Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember|Jahrhundert)\b)"
)
# ASP.NET, Node.js, Dr. No
WITHIN_NAME = re.compile(r"\.(?=[A-Z]{2}|[a-z0-9])|\b(?:Mrs?|Ms|Dr|Prof)\.(?= )")
# Abbreviations that lead on to a number, as in "fig. 3". The last few are words too.
BEFORE_NUMBER = re.compile(
    r"(?:\b(?i:figs?|vols?|eqn?s?|pp?|pg|chs?|chaps?|refs?|nos|nr|tbl|para|sect|ver|ed|eps?|pts?"
    r"|approx|ca|ext|tel|rm|apt|op|est|jan|feb|apr|aug|sept?|oct|nov|dec|abb|bd|kap|abs)"
    r"|(?<=[a-z,(] )(?:No|Art|Tab|Sec|Ex|App|Rev|Mar)|\b(?i:see|in|of|cf\.) (?:no|art|tab|sec|ex))"
    r"\.(?=\s+[(#$€£]?(?:[A-Z]?\d|[IVX]{2,}\b))"
)
AFTER_EMOJI = re.compile(r"[\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f?(?= +[A-Z][a-z])")
AFTER_ELLIPSIS = re.compile(r"(?<=\w)(?:\.\.\.|…)(?= +[A-Z])")
EXCLAIMED = re.compile(r"[!?](?=\s+\w)")
# Thai has no full stop. A space ends a sentence or a clause, unless it sets off a name or a number.
THAI_PAUSE = re.compile(r"(?<=[ก-ๅ็-๎]{8})(?= +(?:[ก-ๅ็-๎](?: ๆ )?){10})")


def sentence_ends(paragraph: str, language: str) -> set[int]:
    from sentencex import get_sentence_boundaries

    encodable = paragraph.encode(errors="replace").decode()  # Half an emoji becomes one `?`.
    found = get_sentence_boundaries(language, encodable)
    ends = {one["start_index"] + len(one["text"].rstrip()) for one in found}
    removed = (ORDINAL, WITHIN_NAME, BEFORE_NUMBER)
    ends -= {mark.end() for rule in removed for mark in rule.finditer(paragraph)}
    # Without capitals, nothing tells "Yahoo! was sold" from two sentences.
    added = (AFTER_EMOJI, AFTER_ELLIPSIS, THAI_PAUSE, *([EXCLAIMED] if paragraph.islower() else []))
    ends |= {mark.end() for rule in added for mark in rule.finditer(paragraph)}
    ends |= set(_meant_line_ends(paragraph))
    pieces = pairwise([0, *sorted(ends)])
    return {end for start, end in pieces if not _leads_on(paragraph, start, end)}


def _leads_on(text: str, start: int, end: int) -> bool:
    """A list's number or an initial belongs to the rest of its line."""
    return bool(ONLY_MARKER.fullmatch(text, start, end)) and text[end : end + 1] == " "


def _meant_line_ends(paragraph: str) -> Iterator[int]:
    """The line breaks that the writer meant, and not those that only wrap prose."""
    lines = paragraph.split("\n")
    width = max(len(line.rstrip()) for line in lines)
    is_prose = any(stop in paragraph for stop in ".!?。")
    is_list = not is_prose and len(lines) > 2 and width < NARROWEST_WRAP
    places = accumulate(len(line) + 1 for line in lines)
    for line, following, place in zip(map(str.rstrip, lines), lines[1:], places, strict=False):
        word = "".join(following.split(maxsplit=1)[:1])
        is_full = width >= NARROWEST_WRAP and len(line) + 1 + len(word) > FULL_LINE * width
        runs_on = word.lstrip("(\"'“‘")[:1].islower() or OPEN_END.search(line[-6:])
        if LIST_ITEM.match(following) or is_list or not (runs_on or (is_prose and is_full)):
            yield place - 1


def punkt_ends(text: str) -> set[int]:
    ends = {end for _, end in _punkt()[0].span_tokenize(text)}
    return ends | {stop.end() for stop in OTHER_SENTENCE_END.finditer(text)}


def punkt_name() -> str:
    return _punkt()[1]


@cache
def _punkt() -> tuple[Any, str]:
    """NLTK's English model where the user has installed it; its licence keeps it from shipping."""
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer, PunktTokenizer

    try:
        return PunktTokenizer(), "pretrained Punkt"
    except LookupError:
        parameters = PunktParameters()
        parameters.abbrev_types = set(ABBREVIATIONS.split())
        return PunktSentenceTokenizer(parameters), "untrained Punkt with a list of abbreviations"
