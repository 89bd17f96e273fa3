"""An explained text as pieces to colour, for the page and the terminal alike."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from rich.console import Console
from rich.text import Text

from attriscope.report.formatting import printable, signed_text
from attriscope.runs.folder import RunFolder

FOR, AGAINST = (0, 114, 178), (213, 94, 0)  # Blue and orange, as in the figures.
DEEPEST = 0.6  # Dark text must stay readable on the strongest colour.
MOST_CHARACTERS = 20_000  # Enough for a whole film review.


class Piece(NamedTuple):
    text: str
    score: float | None = None  # None between segments.
    strength: float = 0.0  # The score as a share of the method's largest, from -1 to 1.
    gold: bool = False
    unprobed: bool = False
    omitted: bool = False  # It stands for segments that are not shown.

    @property
    def colour(self) -> str:
        """White, shaded towards the colour of the score's sign."""
        depth = DEEPEST * abs(self.strength)
        full = FOR if self.strength > 0 else AGAINST
        return "#" + "".join(f"{round(255 + depth * (channel - 255)):02x}" for channel in full)


class Panel(NamedTuple):
    title: str
    pieces: list[Piece]
    largest: float = 0.0
    failure: str = ""


def panels(
    details: dict[str, Any], methods: Sequence[str], characters: int, signed: Sequence[str] = ()
) -> Iterator[Panel]:
    """A panel a method, and one for each zoom. Past `characters`, only the strongest segments."""
    text, spans = details["text"], details["spans"]
    shown = _strongest(details, methods, characters)
    for method in methods:
        if method in details["failures"]:
            yield Panel(method, [], failure=details["failures"][method])
            continue
        scores, unprobed = details["scores"][method], set(details["unprobed"][method])
        pieces = _pieces(text, spans, scores, shown, characters, details["gold"], unprobed)
        title = method if method in signed else f"{method} (has no sign)"
        yield Panel(title, list(pieces), max(scores, key=abs))
        if words := details["words"].get(method):
            stop = words["spans"][0][0] + characters
            first = [index for index, (start, _) in enumerate(words["spans"]) if start < stop]
            pieces = _pieces(text, words["spans"], words["scores"], first, characters)
            yield Panel(f"{method}, by word", list(pieces), max(words["scores"], key=abs))


def _strengths(scores: Sequence[float]) -> list[float]:
    largest = max(map(abs, scores)) or 1
    return [score / largest for score in scores]


def _strongest(details: dict[str, Any], methods: Sequence[str], characters: int) -> list[int]:
    spans = details["spans"]
    weights = [2.0 * (index in details["gold"]) for index in range(len(spans))]
    for method in details["scores"].keys() & set(methods):
        strengths = _strengths(details["scores"][method])
        weights = [max(old, abs(new)) for old, new in zip(weights, strengths, strict=True)]
    shown = []
    for index in sorted(range(len(spans)), key=lambda index: -weights[index]):
        if characters <= 0:
            break
        shown.append(index)
        characters -= spans[index][1] - spans[index][0]
    return sorted(shown)


def _pieces(
    text: str,
    spans: Sequence[Sequence[int]],
    scores: Sequence[float],
    shown: Sequence[int],
    characters: int,
    gold: Collection[int] = (),
    unprobed: Collection[int] = (),
) -> Iterator[Piece]:
    strengths, previous = _strengths(scores), -1
    for index in shown:
        start, end = spans[index]
        if index > previous + 1:
            yield _omission(index - previous - 1, "segments")
        elif index and (gap := text[spans[previous][1] : start]):
            yield Piece("\n" * min(gap.count("\n"), 2) or " ")
        words = text[start : min(end, start + characters)]
        yield Piece(words, scores[index], strengths[index], index in gold, index in unprobed)
        if end - start > characters:
            yield _omission(end - start - characters, "characters")
        previous = index
    if previous < len(spans) - 1:
        yield _omission(len(spans) - 1 - previous, "segments")


def _omission(count: int, what: str) -> Piece:
    return Piece(f" [{what} not shown: {count:,}] ", omitted=True)


def print_text(run: RunFolder) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    coloured = console.color_system is not None and not console.no_color

    def safe(text: str) -> str:
        lines = "\n".join(map(printable, text.split("\n")))
        return lines.encode(console.encoding, "replace").decode(console.encoding)

    for sample in run.samples:
        if sample.skipped:
            continue
        details = sample.details
        if details["question"]:
            console.print(safe(f"\nQuestion: {details['question']}"), end="")
        console.print(safe(f"\nP({details['label']}) = {details['prediction']:.3f}"), style="bold")
        legend = "A positive score raises it, and a negative one lowers it."
        console.print(f"{legend} {details['note']}".strip())
        for panel in panels(
            details, list(run.manifest().methods), MOST_CHARACTERS, run.manifest().signed
        ):
            console.print(f"\n{panel.title}", style="bold")
            line = Text(panel.failure and f"No explanation: {panel.failure}.")
            for piece in panel.pieces:
                shaded = coloured and piece.score is not None and not piece.unprobed
                line.append(safe(piece.text), f"black on {piece.colour}" if shaded else "")
                line.append(_score(piece), "dim")
            console.print(line)


def _score(piece: Piece) -> str:
    if piece.score is None:
        return ""
    return " [unprobed]" if piece.unprobed else f" [{signed_text(piece.score)}]"
