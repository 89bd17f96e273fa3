"""The altered copies of a text whose embeddings are compared (section 2.1)."""

import random
from collections.abc import Iterable
from statistics import fmean

import numpy as np
from nltk.tokenize import NLTKWordTokenizer

from attriscope.xai.score import MetricInfo, Record
from attriscope.xai.text.segments import Span, split

BUDGET = 20  # Samples, as in the paper's example.
ORIGINAL = "original"
ALTERATIONS = {
    "sentence": "One random sentence is removed.",
    "matched_words": "As many random words are removed as that sentence has.",
    "few_words": "Five random words are removed.",
    "published_sentence": "The same sentence is removed as the paper's code does it, which leaves "
    "the spaces on both sides.",
    "published_words": "Five random words are removed as the paper's code does it, which splits "
    "the text into tokens and joins them again for each word.",
    "rejoined": "Nothing is removed: the text is only split and joined again, five times.",
}
FEW = 5  # Words, as in the paper.
DISTANCE = MetricInfo(
    "Distance moved",
    "The Euclidean distance from a text's embedding to its altered copy's, in the first encoder.",
    None,
    "mean",
)


def can_alter(text: str) -> bool:
    """Whether something is left after every removal."""
    return len(split(text, splitter="punkt")) > 1 and len(split(text, "word")) > FEW


def alter(text: str, seed: int) -> dict[str, str]:
    """The text and its altered copies. One sentence removal serves both experiments."""
    chance = random.Random(seed)
    sentence, words = chance.choice(split(text, splitter="punkt")), split(text, "word")
    as_many = min(len(split(sentence.of(text), "word")), len(words) - 1)
    return {
        ORIGINAL: text,
        "sentence": cut_out(text, [sentence]),
        "matched_words": cut_out(text, chance.sample(words, as_many)),
        "few_words": cut_out(text, chance.sample(words, FEW)),
        "published_sentence": text.replace(sentence.of(text), ""),
        "published_words": rejoin(text, FEW, chance),
        "rejoined": rejoin(text, FEW),
    }


def cut_out(text: str, spans: Iterable[Span]) -> str:
    """The text without the spans and the white space beside them. All else stays as it is."""
    for start, end in sorted(spans, reverse=True):
        before, after = text[:start], text[end:]
        text = before + after.lstrip() if after.strip() else before.rstrip() + after
    return text


def rejoin(text: str, times: int, remover: random.Random | None = None) -> str:
    """The published word removal: split, drop a word and join. Without `remover`, none is dropped.

    Only a token of letters and digits gets its space back, so each round glues one more word to
    any other token: "it is a well-known tale" becomes "it is awell-known tale", then
    "it isawell-known tale".
    """
    for _ in range(times):
        tokens = word_tokens(text)
        words = [place for place, token in enumerate(tokens) if token.isalnum()]
        if remover and words:
            del tokens[remover.choice(words)]
        text = "".join(f" {token}" if token.isalnum() else token for token in tokens).lstrip()
    return text


def word_tokens(text: str) -> list[str]:
    """Words as the paper counts them: NLTK's tokens, punctuation among them."""
    tokenizer = NLTKWordTokenizer()
    return [
        token
        for sentence in split(text, splitter="punkt")
        for token in tokenizer.tokenize(sentence.of(text))
    ]


def search_space(texts: Iterable[str]) -> dict[str, float]:
    counts = [(len(word_tokens(text)), len(split(text, splitter="punkt"))) for text in texts]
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


def distances_moved(embeddings: dict[str, np.ndarray]) -> list[Record]:
    return [
        Record(name, "distance", float(np.linalg.norm(vector - embeddings[ORIGINAL])))
        for name, vector in embeddings.items()
        if name != ORIGINAL
    ]
