"""When an explanation should say that it is not to be trusted.

The notes hold no figures, so that a run can count the texts that share one.
"""

import numpy as np

from attriscope.xai.gutek import probed

SATURATED = "the model is saturated, so every effect on its probability is tiny; try `auto`"
POOR_FIT = "a sum of effects fits the model poorly here, so sizes and signs may be wrong"
INCOMPLETE = "the scores do not add up to the model's change; raise the method's budget"
NOTHING_TO_ZOOM = "no top segment moves the model on its own, so none was zoomed into"
TINY_EFFECT = 0.01  # In probability.
LEAST_EXPLAINED = 0.5  # Of the variance of the outputs that were fitted.
LARGEST_GAP = 0.25  # Of the change that the scores should add up to, or of the largest score.


def inseparable(parts: str) -> str:
    return f"the budget cannot separate the {parts}; raise it in the method's name"


def joined(*notes: str) -> str:
    return ". ".join(dict.fromkeys(note for note in notes if note))


def saturated(probability: float, scores: np.ndarray) -> str:
    tiny = max(min(probability, 1 - probability), np.abs(scores).max()) < TINY_EFFECT
    return SATURATED if tiny else ""


def poor_fit(masks: np.ndarray, outputs: np.ndarray, effects: np.ndarray) -> str:
    """Also where removing a segment alone contradicts its sizeable effect.

    The first mask keeps everything.
    """
    alone = (~masks).sum(axis=1) == 1
    fitted, missed = ~masks[alone] @ effects, outputs[0] - outputs[alone]
    if np.any((fitted * missed < 0) & (np.abs(fitted) > np.abs(effects).max() / 4)):
        return POOR_FIT
    return unexplained(masks, outputs, effects)


def unexplained(masks: np.ndarray, outputs: np.ndarray, effects: np.ndarray) -> str:
    """By adjusted R², where there are more calls than effects."""
    spare = len(masks) - 1 - np.unique(masks[:, probed(masks)], axis=1).shape[1]
    if spare < 1 or np.allclose(outputs, outputs[0], rtol=1e-9, atol=0):
        return ""
    left = np.var(outputs - masks @ effects) / spare * (len(masks) - 1)
    return POOR_FIT if left > (1 - LEAST_EXPLAINED) * np.var(outputs) else ""


def incomplete(scores: np.ndarray, change: float) -> str:
    allowed = LARGEST_GAP * max(abs(change), np.abs(scores).max())
    return INCOMPLETE if abs(scores.sum() - change) > allowed else ""
