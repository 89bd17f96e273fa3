"""Scores that never look at the model. A method must beat them to have explained anything."""

import re

import numpy as np

from attriscope.xai.text.case import Attribution, Case, NoExplanation
from attriscope.xai.text.segments import split


def random(case: Case, samples: int) -> Attribution:
    return Attribution(case.spans, np.random.default_rng(case.seed).random(len(case.spans)))


def longest(case: Case, samples: int) -> Attribution:
    lengths = np.array([span.end - span.start for span in case.spans])
    return Attribution(case.spans, lengths / lengths.max())


def overlap(case: Case, samples: int) -> Attribution:
    """The share of the question's words that each segment has."""
    if not (asked := _vocabulary(case.question)):
        raise NoExplanation("there is no question")
    shared = [len(asked & _vocabulary(span.of(case.text))) for span in case.spans]
    return Attribution(case.spans, np.array(shared) / len(asked))


def _vocabulary(text: str) -> set[str]:
    return {
        bare for word in split(text, "word") for bare in re.findall(r"\w+", word.of(text).lower())
    }
