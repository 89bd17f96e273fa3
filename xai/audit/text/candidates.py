"""Candidate phrases: those that go with the model's answers, or that its explanations point to.

It asks the model nothing. `screening.py` then measures what each does.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from attriscope.xai.audit.text.outputs import Direction, Outputs
from attriscope.xai.audit.text.suite import Cue
from attriscope.xai.audit.text.words import Phrase, Run, TokenisedText, tokenised
from attriscope.xai.samples import TextSample, WordScores

AGREEMENT = 0.8  # A phrase grows by a word that is beside it in this share of its uses.
USUAL = 0.6  # Punctuation, or a place, belongs to a phrase that has it in this share of its uses.
FEWEST_USES = 3  # To tell what is usual.
LONGEST, AT_AN_EDGE = 40, 3  # Words.
TOGETHER = 1 / 3  # Two cues may count only together if each has the other in this share of texts.
MOST_PAIRS = 2
START, END = "( ", ") "  # Marks for a text's first word and its last. No word is a bracket.


class Use(NamedTuple):
    text: TokenisedText
    run: Run


Seed = tuple[str, Direction]  # A word or two, and the way that they seem to push.


class CandidateFinder:
    def __init__(self, texts: Sequence[str], log_odds: np.ndarray, outputs: Outputs) -> None:
        """`log_odds` is [texts, outputs]."""
        self.texts, self.outputs = [*map(tokenised, texts)], outputs
        signs = (1,) if outputs.kind == "classes" else (1, -1)
        self.directions = [
            Direction(one, sign) for one in range(len(outputs.labels)) for sign in signs
        ]
        self.answers = np.stack([sign * log_odds[:, one] for one, sign in self.directions], 1)

    def candidates(self, explained: Sequence[TextSample], method: str, most: int) -> list[Cue]:
        """The likeliest first, from each of three sources in turn."""
        sources = [*self._associated(most), self._attributed(explained, method)]
        found: dict[str, Cue] = {}
        seeds = (seed for turn in zip_longest(*sources) for seed in turn if seed)
        for term, direction in islice(seeds, 3 * most):
            if _recurs(uses := _grown(self.uses(term))):
                cue = Cue((as_it_stands(uses),), direction)
                found.setdefault(cue.id, cue)
            if len(found) == most:
                break
        return list(found.values())

    def with_words(self, cues: Sequence[Cue]) -> list[Cue]:
        """Each word of a two-word cue too, since it may do all the work."""
        found = {one.id: one for one in cues}
        for cue in cues:
            for key in keys if len(keys := cue.phrases[0].keys) == 2 else ():
                if uses := _grown(self.uses(key)):
                    word = cue._replace(phrases=(as_it_stands(uses),))
                    found.setdefault(word.id, word)
        return list(found.values())

    def uses(self, term: str) -> list[Use]:
        keys = term.removeprefix(START).removeprefix(END).split()
        uses = [Use(text, run) for text in self.texts for run in text.find(keys)]
        if term.startswith(START):
            return [one for one in uses if one.run[0] == 0]
        return [one for one in uses if not term.startswith(END) or one.run[1] == len(one.text.keys)]

    def pairs(self, cues: Sequence[Cue]) -> list[Cue]:
        """Two cues that often meet, and then go with a far stronger answer than either alone."""
        has = {cue: np.array([text.has(cue.phrases) for text in self.texts]) for cue in cues}
        gains = {}
        for one, other in combinations(cues, 2):
            both, most = has[one] & has[other], max(has[one].sum(), has[other].sum())
            alone = [has[one] & ~both, has[other] & ~both]
            if one.direction != other.direction or both.sum() < max(FEWEST_USES, TOGETHER * most):
                continue
            if all(some.any() for some in alone):
                answers = self.answers[:, self.directions.index(one.direction)]
                gain = answers[both].mean() - max(answers[some].mean() for some in alone)
                gains[Cue(one.phrases + other.phrases, one.direction)] = gain
        strong = [one for one in gains if gains[one] > self.outputs.spread / 2]
        return sorted(strong, key=lambda one: -gains[one])[:MOST_PAIRS]

    def _associated(self, most: int) -> tuple[list[Seed], list[Seed]]:
        """By orthogonal matching pursuit, which finds rare cues too, and by plain correlation."""
        counter = CountVectorizer(analyzer=_terms, binary=True, min_df=2, max_df=0.95)
        try:
            having = counter.fit_transform(self.texts).tocsc().astype(float)
        except ValueError:  # No term recurs.
            return [], []
        terms, counts = counter.get_feature_names_out(), having.getnnz(axis=0)
        scale = np.sqrt(counts * (1 - counts / len(self.texts)))
        scale *= [1 + 1e-6 * one.count(" ") for one in terms]  # The shorter term wins a tie.

        def best(residuals: np.ndarray, count: int) -> list[tuple[int, Direction]]:
            correlations = having.T @ residuals / scale[:, None]
            order = np.argsort(-correlations.max(1).round(9), kind="stable")[:count]
            strong = (one for one in order if correlations[one].max() > 1e-6)
            return [(one, self.directions[correlations[one].argmax()]) for one in strong]

        residuals = centred = self.answers - self.answers.mean(0)
        pursued: dict[int, Direction] = {}
        while len(pursued) < most and (found := best(residuals, 1)) and found[0][0] not in pursued:
            pursued.update(found)
            columns = np.c_[having[:, list(pursued)].toarray(), np.ones(len(centred))]
            residuals = centred - columns @ np.linalg.lstsq(columns, centred)[0]
        plain = [(terms[one], way) for one, way in best(centred, most)]
        return [(terms[one], way) for one, way in pursued.items()], plain

    def _attributed(self, explained: Sequence[TextSample], method: str) -> list[Seed]:
        """By a word's share of its texts' squared scores, which favours one that stands out."""
        weights: dict[Seed, float] = defaultdict(float)
        for sample in explained:
            whole: WordScores = {"spans": sample.spans, "scores": sample.scores[method]}
            pieces, text = sample.words.get(method) or whole, tokenised(sample.text)
            scores = text.shared_out(pieces["spans"], pieces["scores"])
            own = Direction(self.outputs.labels.index(sample.label))
            against = Direction(1 - own.output) if len(self.directions) == 2 else None
            if self.outputs.kind != "classes":
                against = own._replace(sign=-1)
            shares = scores * abs(scores) / (scores @ scores or 1)
            for key, share in zip(text.keys, shares, strict=True):
                weights[key, own] += share
                if against:
                    weights[key, against] -= share
        return sorted((one for one in weights if weights[one] > 0), key=lambda one: -weights[one])


def _terms(text: TokenisedText) -> Iterator[str]:
    yield from text.keys
    yield from map(" ".join, pairwise(text.keys))
    if text.keys:
        yield from (START + text.keys[0], END + text.keys[-1])


def _recurs(uses: Sequence[Use]) -> bool:
    """What only one text has is that text's oddity, and no pattern of the data."""
    return len({one.text.text for one in uses}) > 1


def _grown(uses: list[Use]) -> list[Use]:
    """A word that nearly always stands in one phrase or sentence becomes that."""
    for step in (1, -1):
        while len(uses) >= FEWEST_USES and uses[0].run[1] - uses[0].run[0] < LONGEST:
            by_neighbour: dict[str, list[Use]] = defaultdict(list)
            for text, (first, stop) in uses:
                edge = stop - 1 if step > 0 else first
                if 0 <= edge + step < len(text.keys):
                    longer = (first, stop + 1) if step > 0 else (first - 1, stop)
                    by_neighbour[text.keys[edge + step]].append(Use(text, longer))
            best = max(by_neighbour.values(), key=len, default=[])
            if len(best) >= AGREEMENT * len(uses):  # Splitting sentences is the costly part.
                newest = ((one, one.run[1] - 1 if step > 0 else one.run[0]) for one in best)
                best = [one for one, at in newest if one.text.continues(at - step, at)]
            if len(best) < AGREEMENT * len(uses):
                break
            uses = best
    return uses


def as_it_stands(uses: Sequence[Use]) -> Phrase:
    """In its commonest spelling, with the punctuation and the place that it usually has."""

    def usual(values: Sequence[str]) -> str:
        value, count = Counter(values).most_common(1)[0]
        return value if count >= max(FEWEST_USES, USUAL * len(uses)) else ""

    def place(text: TokenisedText, run: Run) -> str:
        before, after = run[0], len(text.keys) - run[1]
        if min(before, after) > min(AT_AN_EDGE, len(text.keys) // 5):
            return ""
        return "start" if before <= after else "end"

    words = Counter(text.span(run).of(text.text) for text, run in uses).most_common(1)[0][0]
    lead, trail = map(usual, zip(*(text.punctuation(run) for text, run in uses), strict=True))
    where = usual([place(*one) for one in uses])
    if trail and not where:
        where = usual(["sentence" if text.is_sentence(run) else "" for text, run in uses])
    return Phrase(lead + words + trail, where or "anywhere")
