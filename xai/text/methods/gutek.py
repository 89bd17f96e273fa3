"""GUTEK over a text's segments."""

import numpy as np

from attriscope.xai.gutek import fit_effects, neighbourhood, probed
from attriscope.xai.text.case import Attribution, Case


def gutek(case: Case, samples: int) -> Attribution:
    masks = neighbourhood(len(case.spans), samples, case.seed)
    effects = fit_effects(masks, case.keeping(masks))
    return Attribution(case.spans, effects, tuple(np.flatnonzero(~probed(masks)).tolist()))
