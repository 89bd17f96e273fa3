"""A black box's log-odds as a sum of effects, fitted to random halves of the text."""

from dataclasses import replace

import numpy as np

from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT


@TEXT.method(
    "A fit of the log-odds to random halves of the text", signed=True, unless="gates", grows=True
)
def surrogate(case: TextCase, samples: int = 0) -> Attribution:
    parts = case.words if case.by_word else case.spans
    n, rng = len(parts), np.random.default_rng(case.seed)
    halves = rng.random(((samples or int(np.clip(8 * np.log2(n), 32, 96))) // 2, n)) < 0.5
    masks = np.concatenate([halves, ~halves])
    x, y = masks - 0.5, case.model.log_odds(case.joined(masks, parts))
    y, prior = y - y.mean(), np.ones(n)
    for _ in range(8):
        gram = (x * prior) @ x.T
        effects = prior * (
            x.T @ np.linalg.solve(gram + 0.02 * np.trace(gram) / len(x) * np.eye(len(x)), y)
        )
        prior = np.abs(effects) + 1e-12
    found = Attribution(effects, parts, scale=case.additive_scale)
    if not case.by_word:
        return found
    return replace(found, scores=found.pooled(case.spans, "sum"), spans=case.spans, words=found)
