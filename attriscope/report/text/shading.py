"""An explained text as pieces to colour, for the page and the terminal alike."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from attriscope.analysis.formatting import printable, signed_text
from attriscope.analysis.text.texts import prediction_text
from attriscope.report.drawing import COLOURS
from attriscope.runs.folder import RunFolder
from attriscope.xai.samples import TextSample

FOR, AGAINST = (0, 114, 178), (213, 94, 0)  # Blue and orange, as in the figures.
DEEPEST = 0.6  # Dark text must stay readable on the strongest colour.
# By scale, the least effect that gets full colour, so that tiny effects look tiny.
LARGE_EFFECTS = {"probability": 0.3, "log-odds": 3.0, "score": 1.0}
FAINT = 0.05  # Of full colour. A fainter word's value would only crowd the terminal.
MOST_CHARACTERS = 20_000  # Enough for a whole film review.


class Piece(NamedTuple):
    text: str
    score: float | None = None  # None between segments.
    strength: float = 0.0  # The score as a share of full colour's, from -1 to 1.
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
    by_word: bool = False


def scale_of(sample: TextSample, method: str, signed: bool) -> str:
    """Empty where it is arbitrary. Format 1 names none, and its signed methods use probability."""
    return sample.scales.get(method, "probability" if signed else "")


def full_scale(scores: Sequence[float], scale: str) -> float:
    """The score that gets full colour."""
    sizes = [abs(score) for score in scores if math.isfinite(score)]
    return max([LARGE_EFFECTS.get(scale, 0.0), *sizes]) or 1.0


def class_colours(classes: Counter[str]) -> dict[str, str]:
    """One for each of the commonest classes, by name: "negative" is orange and "positive" blue."""
    names = sorted(name for name, _ in classes.most_common(len(COLOURS)))
    return dict(zip(names, [COLOURS[1], COLOURS[0], *COLOURS[2:]], strict=False))


def top_segment(sample: TextSample, method: str) -> int | None:
    """The place of the probed segment with the highest score."""
    scores = sample.scores.get(method, [])
    probed = sorted(set(range(len(scores))) - set(sample.unprobed.get(method, [])))
    return max(probed, key=scores.__getitem__, default=None)


def panels(
    sample: TextSample, methods: Sequence[str], characters: int, signed: Sequence[str] = ()
) -> Iterator[Panel]:
    """A panel a method, and one for each zoom. Past `characters`, only the strongest segments."""
    text, spans = sample.text, sample.spans
    shown = _strongest(sample, methods, characters)
    for method in methods:
        if method in sample.failures:
            yield Panel(method, [], failure=sample.failures[method])
            continue
        scores, unprobed = sample.scores[method], set(sample.unprobed.get(method, []))
        scale = scale_of(sample, method, method in signed)
        pieces = _pieces(text, spans, scores, scale, shown, characters, sample.gold, unprobed)
        title = method if method in signed else f"{method} (has no sign)"
        title += f", in {scale}" if scale else ""
        yield Panel(title, list(pieces), max(scores, key=abs))
        if words := sample.words.get(method):
            stop = words["spans"][0][0] + characters
            first = [index for index, (start, _) in enumerate(words["spans"]) if start < stop]
            pieces = _pieces(text, words["spans"], words["scores"], scale, first, characters)
            largest = max(words["scores"], key=abs)
            yield Panel(f"{method}, by word", list(pieces), largest, by_word=True)


def _strengths(scores: Sequence[float], scale: str = "") -> list[float]:
    full = full_scale(scores, scale)
    return [score / full for score in scores]


def _strongest(sample: TextSample, methods: Sequence[str], characters: int) -> list[int]:
    spans = sample.spans
    weights = [2.0 * (index in sample.gold) for index in range(len(spans))]
    for method in sample.scores.keys() & set(methods):
        strengths = _strengths(sample.scores[method])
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
    scale: str,
    shown: Sequence[int],
    characters: int,
    gold: Collection[int] = (),
    unprobed: Collection[int] = (),
) -> Iterator[Piece]:
    strengths, previous = _strengths(scores, scale), -1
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
    manifest = run.manifest()
    coloured = console.color_system is not None and not console.no_color

    def safe(text: str) -> str:
        lines = "\n".join(map(printable, text.split("\n")))
        return lines.encode(console.encoding, "replace").decode(console.encoding)

    for sample in run.samples:
        if sample.skipped:
            continue
        if sample.question:
            other = "Second text" if sample.side == "first" else "Question"
            console.print(safe(f"\n{other}: {sample.question}"), end="")
        console.print(safe(f"\n{prediction_text(sample)}"), style="bold")
        legend = "A positive score raises it, and a negative one lowers it."
        console.print(f"{legend} {sample.note}".strip())
        shown = manifest.without_controls() or list(manifest.methods)
        for panel in panels(sample, shown, MOST_CHARACTERS, manifest.signed):
            console.print(f"\n{panel.title}", style="bold")
            line = Text(panel.failure and f"No explanation: {panel.failure}.")
            for piece in panel.pieces:
                shaded = coloured and piece.score is not None and not piece.unprobed
                line.append(safe(piece.text), f"black on {piece.colour}" if shaded else "")
                if not panel.by_word or abs(piece.strength) >= FAINT:
                    line.append(_score(piece), "dim")
            console.print(line)
        for method, note in sample.notes.items():
            console.print(safe(f"Note on {method}: {note}"))


def _score(piece: Piece) -> str:
    if piece.score is None:
        return ""
    return " [unprobed]" if piece.unprobed else f" [{signed_text(piece.score)}]"
