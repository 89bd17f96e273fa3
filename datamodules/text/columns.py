"""Which columns of a table hold the text, its pair, the labels and the id."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

from attriscope.datamodules.text.examples import ReadContext, as_number
from attriscope.datamodules.text.labels import MISSING, class_name
from attriscope.errors import InputError

# The first name of each kind wins over the others.
TEXT_NAMES = (
    "text", "review", "sentence", "content", "context", "passage", "document", "body", "comment",
    "message", "tweet", "texts", "reviews",
)  # fmt: skip
LABEL_NAMES = ("label", "labels", "class", "sentiment", "category", "target", "polarity", "cats")
ANNOTATED, REPLY = "annotations.", "messages.assistant"  # Columns that `nested.py` makes.
SCORE_NAMES = ("score", "rating", "stars", "relevance", "similarity")
PAIR_NAMES = (  # Less their spaces and underscores.
    ("premise", "hypothesis"), ("text", "textpair"), ("claim", "evidence"), ("anchor", "positive"),
    *(("query", name) for name in ("passage", "document", "doc", "context", "text", "answer")),
    *((f"{name}{a}", f"{name}{b}") for name in ("sentence", "sent", "text", "question")
      for a, b in ("12", "ab")),
)  # fmt: skip
FLAGS = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
ROW_NUMBERS = re.compile(r"\(\d+\)|Unnamed: 0|__index_level_0__")  # They have no heading.
ROWS_LOOKED_AT = 200
LONGEST_RUN = 50_000  # Rows with one value, in a table that is sorted by its label.
PROSE_LENGTH = 12  # Characters, on average.
PROSE = re.compile(r"[^\W\d]\W*\s\W*[^\W\d]|[^\x00-\u0dff]{4}")  # Two words, or unspaced script.


class Columns(NamedTuple):
    text: str
    question: str | None
    pair: str | None  # A first text that is no question.
    label: str | None
    flags: list[str]  # In place of `label`: a 0/1 column for each.
    id: str | None
    rationale: str | None
    spans: str | None


def normalise(name: str) -> str:
    return name.strip().casefold()


def as_flag(cell: str) -> bool | None:
    return FLAGS.get(class_name(cell).lower())


def choose_columns(
    rows: Sequence[dict[str, Any]], later: Iterable[Any], source: str, context: ReadContext
) -> Columns:
    """From the settings, else the names, else the first rows; never from among several."""
    table, settings = _Candidates(rows, source), context.settings
    text, question, pair, rationale, spans = (
        table.given(kind, getattr(settings, f"{kind}_column"))
        for kind in ("text", "question", "pair", "rationale", "spans")
    )
    labels = table.given_labels(settings.label_column)
    identifier = table.take(_only(table.named("id", "idx")))
    if not (text or question or pair):
        pair, text = table.pair()
    text = text or table.text()
    if not pair and settings.question_column is None:
        question = table.take(_only(table.named("question")))
    if settings.label_column is None:
        labels = table.labels(settings.label_kind, bool(pair), text, later)
    if not labels and context.for_training:
        raise table.ask("label", "it is not clear which column holds the labels to learn")

    label, flags = (None, labels) if len(labels) > 1 else (_only(labels), [])
    columns = Columns(text, question, pair, label, flags, identifier, rationale, spans)
    wording = {"pair": "first text", "flags": "a label each"}
    used = [
        f"{wording.get(kind, kind)} from {', '.join(map(repr, flags if kind == 'flags' else [of]))}"
        for kind, of in columns._asdict().items()
        if of
    ]
    if len(table.values) > 1:
        hint = " For labels, give --corpus.label_column." if table.free and not labels else ""
        if question and settings.question_column is None:
            hint += ' To read the texts without it, give --corpus.question_column "".'
        context.notes.append(f"{source}: {', '.join(used)}.{hint}")
    return columns


class _Candidates:
    """The columns of the first rows. Each is taken for one role at most."""

    def __init__(self, rows: Sequence[dict[str, Any]], source: str) -> None:
        self.rows, self.source = len(rows), source
        self.values = {
            name: [cell for row in rows if (cell := _filled(row.get(name)))]
            for name in dict.fromkeys(name for row in rows for name in row)
        }
        self.free = list(self.values)

    def take(self, name: str | None) -> str | None:
        self.free = [one for one in self.free if one != name]
        return name

    def named(self, *wanted: str, among: Sequence[str] | None = None) -> list[str]:
        names = self.free if among is None else among
        best = [name for name in names if normalise(name) == normalise(wanted[0])]
        return best or [name for name in names if normalise(name) in wanted]

    def ask(self, kind: str, cause: str) -> InputError:
        choices = ", ".join(map(repr, list(self.values)[:20]))
        remedy = f"Give --corpus.{kind}_column, one of {choices}"
        if kind == "label" and len(flags := list(filter(self._is_flag, self.free))) > 1:
            remedy += f"; or several 0/1 columns, as {','.join(flags[:20])}"
        return InputError(self.source, cause, remedy)

    def given(self, kind: str, wanted: str | None) -> str | None:
        if wanted is None or (kind, wanted) == ("question", ""):
            return None
        if not (found := self.named(wanted, among=list(self.values))):
            raise self.ask(kind, f"it has no column {wanted!r}")
        return self.take(wanted if wanted in found else found[0])

    def given_labels(self, wanted: str | None) -> list[str]:
        names = [] if not wanted else [wanted] if self.named(wanted) else wanted.split(",")
        return [found for name in names if (found := self.given("label", name))]

    def pair(self) -> tuple[str | None, str | None]:
        plain = {re.sub(r"[\s_.-]", "", normalise(name)): name for name in self.free}
        for names in PAIR_NAMES:
            found = [plain[name] for name in names if name in plain]
            # These names leave no doubt, even where the first text is one repeated word.
            doubtful = found[1:] if names[1] in ("textpair", "passage") else found
            if len(found) == 2 and all(map(self._holds_texts, doubtful)):
                return self.take(found[0]), self.take(found[1])
        return None, None

    def text(self) -> str:
        worded = list(filter(self._is_worded, self.free))
        known = self.named(*TEXT_NAMES) or [
            name for name in self.free if normalise(name).rpartition(".")[2] in TEXT_NAMES
        ]
        others = [name for name in worded if normalise(name) not in LABEL_NAMES]
        prose = list(filter(self._is_prose, others))
        # `review` may hold stars, and `comment` a rare remark: then a column of prose comes first.
        fullest = max((len(self.values[name]) for name in prose), default=0)
        filled = [
            name for name in known if name in worded and 2 * len(self.values[name]) >= fullest
        ]
        others = [name for name in others if not self._repeats(name)]
        if (text := self.take(_only(filled or prose or known or others))) is None:
            raise self.ask("text", "it is not clear which column holds the texts")
        return text

    def labels(self, kind: str, is_pair: bool, text: str, later: Iterable[Any]) -> list[str]:
        beside = [f"{text.rpartition('.')[0]}.{name}" for name in LABEL_NAMES]
        annotated = [name for name in self.free if name.startswith(ANNOTATED)]
        if label := _only(self.named(*LABEL_NAMES) or annotated or self.named(*beside)):
            return [label]
        if REPLY in self.free and self.values[REPLY]:  # A reply in prose is no label.
            return [] if self._is_prose(REPLY) and not self._repeats(REPLY) else [REPLY]
        # Beside a single text, a score may be only its votes.
        if (is_pair or kind == "number") and (label := _only(self.named(*SCORE_NAMES))):
            return [label]
        rest = [one for one in self.free if self.values[one] and not ROW_NUMBERS.fullmatch(one)]
        flags = list(filter(self._is_flag, rest))
        if len(flags) > 1 and (flags == rest or kind == "multi"):
            return flags
        if len(rest := self._varying(rest, later)) != 1:
            return []
        values = self.values[rest[0]]
        is_score = kind == "number" or normalise(rest[0]) in SCORE_NAMES
        is_score |= any((as_number(value) or 0) % 1 for value in values)
        is_list = kind == "multi" or all(value.startswith("[") for value in values)
        return rest if is_score or is_list or self._repeats(rest[0]) else []

    def _varying(self, names: list[str], later: Iterable[Any]) -> list[str]:
        """A column with one value is a remark, and no label."""
        constant = {name for name in names if len(set(self.values[name])) == 1}
        for row in islice(later, LONGEST_RUN):
            if not constant:
                break
            if isinstance(row, dict):
                constant = {
                    name
                    for name in constant
                    if _filled(row.get(name)) in ("", self.values[name][0])
                }
        return [name for name in names if name not in constant]

    def _is_worded(self, name: str) -> bool:
        return any(map(str.isalpha, "".join(self.values[name])))

    def _is_flag(self, name: str) -> bool:
        flags = [as_flag(one) for one in set(self.values[name]) if not MISSING.fullmatch(one)]
        return bool(flags) and None not in flags

    def _is_prose(self, name: str) -> bool:
        values = self.values[name]
        worded = fmean(bool(PROSE.search(value)) for value in values)
        return worded >= 0.5 and fmean(map(len, values)) >= PROSE_LENGTH

    def _repeats(self, name: str) -> bool:
        return len(set(self.values[name])) <= self.rows / 2

    def _holds_texts(self, name: str) -> bool:
        """A query repeats for each of its passages, but is more than a label's one word."""
        spaced = any(PROSE.search(value) for value in self.values[name])
        return self._is_worded(name) and (spaced or not self._repeats(name))


def _filled(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _only(names: list[str]) -> str | None:
    return names[0] if len(names) == 1 else None
