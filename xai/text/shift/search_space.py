"""The size of a text's neighbourhood, by words and by sentences (section 2.2)."""

from collections.abc import Iterable
from statistics import fmean

from attriscope.xai.text.segments import split
from attriscope.xai.text.shift.alterations import word_tokens

BUDGET = 20  # Samples, as in the paper's example.


def search_space(texts: Iterable[str]) -> dict[str, float]:
    counts = [(len(word_tokens(text)), len(split(text))) for text in texts]
    words, sentences = zip(*counts, strict=True)
    return {
        "texts": len(counts),
        "words": fmean(words),
        "sentences": fmean(sentences),
        "explored": fmean(map(explored, sentences)),
    }


def explored(segments: float) -> float:
    """The share of all 2^n removals that the budget covers."""
    return min(1.0, BUDGET * 2.0**-segments)
