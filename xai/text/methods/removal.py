"""Linear fits to removals of segments: GUTEK, and a neighbourhood that is searched for."""

import numpy as np

from attriscope.xai.gutek import fit_effects, neighbourhood, probed
from attriscope.xai.text import doubts
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT

Run = tuple[int, ...]  # Indices of neighbouring segments.
BRANCHES = 3
FINALISTS = 2


@TEXT.method("A linear fit to the fewest removals of segments", samples=10, signed=True)
def gutek(case: TextCase, samples: int) -> Attribution:
    """GUTEK, as published (Rychener et al. 2020, https://arxiv.org/abs/2012.13189).

    Returns a signed score for each segment, in probability, from `samples` calls. A segment that
    no call removes is `unprobed`, and scores 0. Where the model is sure, its probability is far
    from a sum of effects, and signs can be wrong.
    """
    masks = neighbourhood(len(case.spans), samples, case.seed)
    outputs = case.keeping(masks)
    effects = fit_effects(masks, outputs)
    unprobed = tuple(np.flatnonzero(~probed(masks)).tolist())
    note = doubts.joined(
        doubts.inseparable("segments") if unprobed else "", doubts.poor_fit(masks, outputs, effects)
    )
    return Attribution(effects, case.spans, unprobed, scale=case.box.scale, note=note)


@TEXT.method("A linear fit to a coarse-to-fine search", samples=10, signed=True, zooms=True)
def adaptive(case: TextCase, samples: int) -> Attribution:
    """GUTEK's fit (https://arxiv.org/abs/2012.13189) on this project's coarse-to-fine search.

    Returns a signed score for each segment, in probability, from `samples` calls. Scoring a run of
    segments alone costs only its tokens, and a few runs cover any text.
    """
    alone, leaves = _search(case, samples)
    masks = _masks(case, list(alone))
    outputs = np.array(list(alone.values()))
    effects = fit_effects(masks, outputs)
    note = doubts.joined(
        doubts.inseparable("top segments") if len(leaves[0]) > 1 else "",
        doubts.poor_fit(masks, outputs, effects),
    )
    if len(leaves) >= FINALISTS and samples - len(alone) >= FINALISTS:
        _compare_in_context(case, effects, *leaves[:FINALISTS])
    return Attribution(effects, case.spans, scale=case.box.scale, note=note)


def _search(case: TextCase, samples: int) -> tuple[dict[Run, float], list[Run]]:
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


def _compare_in_context(case: TextCase, effects: np.ndarray, first: Run, second: Run) -> None:
    """Remove each of two runs from the whole text, and average that gap with the fitted one.

    Several runs may be enough alone; the one that the model relies on is also missed.
    """
    kept = _masks(case, [first, second])
    without_first, without_second = case.keeping(~kept)
    first_effect, second_effect = kept @ effects
    correction = ((without_second - without_first) - (first_effect - second_effect)) / 4
    effects[kept[0]] += correction / len(first)
    effects[kept[1]] -= correction / len(second)


def _masks(case: TextCase, runs: list[Run]) -> np.ndarray:
    return np.array([np.isin(np.arange(len(case.spans)), run) for run in runs])
