"""Scores that never look at the model. A method must beat them to have explained anything."""

import re

import numpy as np

from attriscope.xai import faithfulness
from attriscope.xai.case import NoExplanation
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT
from attriscope.xai.text.segments import split

TEXT.method("Seeded random scores", control=True)(faithfulness.random)


@TEXT.method("Each segment's length", control=True, unless="questions")
def longest(case: TextCase) -> Attribution:
    """A control that favours long segments.

    Returns each segment's length, as a share of the longest one's.
    """
    lengths = np.array([span.end - span.start for span in case.spans])
    return Attribution(lengths / lengths.max(), case.spans)


@TEXT.method("The words shared with the question", control=True, needs=("questions",))
def overlap(case: TextCase) -> Attribution:
    """A control that favours the question's words.

    Returns, for each segment, the share of the question's words that it has.
    """
    if not (asked := _vocabulary(case.question)):
        raise NoExplanation("there is no question")
    shared = [len(asked & _vocabulary(span.of(case.text))) for span in case.spans]
    return Attribution(np.array(shared) / len(asked), case.spans)


def _vocabulary(text: str) -> set[str]:
    return {
        bare for word in split(text, "word") for bare in re.findall(r"\w+", word.of(text).lower())
    }
