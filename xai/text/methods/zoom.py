"""From the key segment into its words."""

from dataclasses import replace

import numpy as np

from attriscope.xai.gutek import fit_effects
from attriscope.xai.text.case import Attribution, Case
from attriscope.xai.text.segments import Span, split

CUTS = (2, 4, 8, 16, 32)


def zoom(case: Case, segment: Span) -> Attribution:
    """Word effects in the segment alone, from removing its halves, quarters and so on.

    Runs of words show what single words would not: a model often guesses one missing word.
    """
    words = [
        Span(segment.start + word.start, segment.start + word.end)
        for word in split(segment.of(case.text), "word")
    ]
    indices = np.arange(len(words))
    runs = {tuple(run) for count in CUTS for run in np.array_split(indices, count)} | {()}
    masks = np.array([~np.isin(indices, run) for run in sorted(runs)])
    return Attribution(words, fit_effects(masks, replace(case, spans=words).keeping(masks)))
