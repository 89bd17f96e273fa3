"""GUTEK's linear fit on a neighbourhood that is searched for, from coarse to fine.

Scoring a run of segments alone costs only that run's tokens, and a few runs cover any text.
"""

import numpy as np

from attriscope.xai.gutek import fit_effects
from attriscope.xai.text.case import Attribution, Case

Run = tuple[int, ...]  # Indices of neighbouring segments.
BRANCHES = 3
FINALISTS = 2


def adaptive(case: Case, samples: int) -> Attribution:
    alone, leaves = _search(case, samples)
    masks = _masks(case, list(alone))
    effects = fit_effects(masks, np.array(list(alone.values())))
    if len(leaves) >= FINALISTS and samples - len(alone) >= FINALISTS:
        _compare_in_context(case, effects, *leaves[:FINALISTS])
    return Attribution(case.spans, effects)


def _search(case: Case, samples: int) -> tuple[dict[Run, float], list[Run]]:
    """The probability of each run that was scored alone, and the uncut runs, best first."""
    alone: dict[Run, float] = {}

    def score(runs: list[Run]) -> None:
        alone.update(zip(runs, case.keeping(_masks(case, runs)), strict=True))

    whole = tuple(range(len(case.spans)))
    score([whole] if len(whole) > 1 else [whole, ()])
    leaves = [whole]
    while run := next((leaf for leaf in leaves if len(leaf) > 1), None):
        left = samples - len(alone)
        # The finalists' calls are kept back only once the search has reached one segment.
        spare = left - FINALISTS if len(leaves[0]) == 1 else left
        count = len(run) if len(run) <= left - FINALISTS else min(BRANCHES, len(run), spare)
        if count < 2:
            break
        parts = [tuple(part.tolist()) for part in np.array_split(run, count)]
        score(parts)
        leaves.remove(run)
        leaves = sorted(leaves + parts, key=lambda leaf: -alone[leaf])
    return alone, leaves


def _compare_in_context(case: Case, effects: np.ndarray, first: Run, second: Run) -> None:
    """Remove each of two runs from the whole text, and average that gap with the fitted one.

    Several runs may be enough alone; the one that the model relies on is also missed.
    """
    kept = _masks(case, [first, second])
    without_first, without_second = case.keeping(~kept)
    first_effect, second_effect = kept @ effects
    correction = ((without_second - without_first) - (first_effect - second_effect)) / 4
    effects[kept[0]] += correction / len(first)
    effects[kept[1]] -= correction / len(second)


def _masks(case: Case, runs: list[Run]) -> np.ndarray:
    return np.array([np.isin(np.arange(len(case.spans)), run) for run in runs])
