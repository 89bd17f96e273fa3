"""The recurring words, phrases and sentences that carry attribution, by class."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from attriscope.xai.audit.text.outputs import Direction, Outputs
from attriscope.xai.audit.text.suite import Cue
from attriscope.xai.audit.text.words import Run, TokenisedText, tokenised
from attriscope.xai.samples import TextSample

AGREEMENT = 0.8  # A phrase grows by a word that is beside it in this share of its uses.
TOGETHER = 0.5  # Two cues are also tried as one where they carry weight in the same texts.
EVERYWHERE = 0.85  # Of the texts.
TWO_WORDS = 0.75  # So a neighbour joins a seed only where it adds a third to its weight.
LONGEST = 40  # Words.
MOST_PAIRS = 3


class Attributed(NamedTuple):
    wording: TokenisedText
    scores: np.ndarray  # For each of its words.
    towards: Direction  # What a positive score means.
    against: Direction | None  # And a negative one, where that names one thing.


class _Use(NamedTuple):
    text: int
    place: Run
    weight: float  # The share of the text's squared attribution, negative if it pulls away.


def attributed(sample: TextSample, method: str, outputs: Outputs) -> Attributed:
    pieces = sample.words.get(method) or {"spans": sample.spans, "scores": sample.scores[method]}
    words, output = tokenised(sample.text), outputs.labels.index(sample.label)
    against: Direction | None = Direction(output, -1)
    if outputs.kind == "classes":
        against = Direction(1 - output) if len(outputs.labels) == 2 else None
    scores = words.shared_out(pieces["spans"], pieces["scores"])
    return Attributed(words, scores, Direction(output), against)


def nominate(texts: Sequence[Attributed], most: int) -> list[Cue]:
    """The strongest first. A word that always stands in one phrase is nominated as that phrase."""
    covered: set[tuple[int, int]] = set()
    chosen: dict[Cue, dict[int, float]] = {}
    for pull, seed in _seeds(texts):
        if len(chosen) == most:
            break
        uses = _grown(texts, [use for use in seed if use.weight > 0])
        shared = [one for one in uses if not covered.isdisjoint(_words(one))]
        if _weight(shared) > _weight(uses) / 2:
            continue
        forms = Counter(texts[use.text].wording.phrase_at(use.place) for use in uses)
        cue = Cue((forms.most_common(1)[0][0],), pull)
        if not _is_everywhere(texts, cue):
            covered.update(word for use in uses for word in _words(use))
            chosen.setdefault(cue, {use.text: use.weight for use in uses})
    return [*chosen, *_pairs(chosen)]


def _seeds(texts: Sequence[Attributed]) -> list[tuple[Direction, list[_Use]]]:
    """Words and pairs of neighbours that pull one way in two texts or more, by their weight."""
    uses: dict[tuple[Direction, tuple[str, ...]], list[_Use]] = defaultdict(list)
    for number, text in enumerate(texts):
        for place, weight in _weights(text):
            keys = tuple(text.wording.keys[slice(*place)])
            uses[text.towards, keys].append(_Use(number, place, weight))
            if text.against is not None:
                uses[text.against, keys].append(_Use(number, place, -weight))
    recurring = [
        (pull, found)
        for (pull, _), found in uses.items()
        if _weight(found) > 0 and len({use.text for use in found if use.weight > 0}) > 1
    ]
    return sorted(recurring, key=lambda seed: -_weight(seed[1]))


def _weights(text: Attributed) -> Iterator[tuple[Run, float]]:
    """Squares let a word that stands out in a few texts beat a faint one that is in all."""
    if not (norm := float(np.linalg.norm(text.scores))):
        return
    squares = (np.abs(text.scores) * text.scores / norm**2).tolist()
    for index, square in enumerate(squares):
        yield (index, index + 1), square
        if text.wording.continues(index, index + 1):
            yield (index, index + 2), TWO_WORDS * (square + squares[index + 1])


def _grown(texts: Sequence[Attributed], uses: list[_Use]) -> list[_Use]:
    for step in (1, -1):
        while uses[0].place[1] - uses[0].place[0] < LONGEST:
            by_neighbour: dict[str, list[_Use]] = defaultdict(list)
            for use in uses:
                wording, (first, stop) = texts[use.text].wording, use.place
                edge = stop - 1 if step > 0 else first
                if wording.continues(edge, edge + step):
                    longer = (first, stop + 1) if step > 0 else (first - 1, stop)
                    by_neighbour[wording.keys[edge + step]].append(use._replace(place=longer))
            best = max(by_neighbour.values(), key=_weight, default=[])
            agreed = _weight(best) >= AGREEMENT * _weight(uses) and len(best) > len(uses) / 2
            if not agreed or len({use.text for use in best}) < 2:
                break
            uses = best
    return uses


def _is_everywhere(texts: Sequence[Attributed], cue: Cue) -> bool:
    """Such as "the". Whatever its weight, it does not tell one answer's texts from another's."""
    others = [text for text in texts if text.towards != cue.direction] or texts
    return all(
        np.mean([bool(text.wording.find(cue.phrases[0].keys)) for text in group]) > EVERYWHERE
        for group in (texts, others)
    )


def _pairs(chosen: dict[Cue, dict[int, float]]) -> list[Cue]:
    def accompanied(one: Cue, other: Cue) -> float:
        shared = (weight for text, weight in chosen[one].items() if text in chosen[other])
        return sum(shared) / sum(chosen[one].values())

    return [
        Cue(one.phrases + other.phrases, one.direction)
        for one, other in combinations(chosen, 2)
        if one.direction == other.direction
        and min(accompanied(one, other), accompanied(other, one)) >= TOGETHER
    ][:MOST_PAIRS]


def _words(use: _Use) -> list[tuple[int, int]]:
    return [(use.text, index) for index in range(*use.place)]


def _weight(uses: Sequence[_Use]) -> float:
    return sum(use.weight for use in uses)
