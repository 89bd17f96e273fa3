"""A black box's log-odds as a sum of effects, fitted to well-chosen halves of the text.

The fit is a Gaussian process on the masks, written as signs: a linear part whose weights are the
effects, and a nuisance of an intercept, interactions of pairs, and noise.
"""

from dataclasses import replace
from math import log2, sqrt

import numpy as np
import torch
from torch import Tensor

from attriscope.xai.case import NoExplanation
from attriscope.xai.gutek import fit_effects
from attriscope.xai.text import doubts
from attriscope.xai.text.case import Attribution, TextCase
from attriscope.xai.text.catalogue import TEXT

FEWEST_CALLS, MOST_CALLS = 32, 128  # By default. The cap keeps time linear in a text's length.
CANDIDATES = 128  # Pairs of a half and its complement, among which the masks are chosen.
FEW_PARTS = 64  # With more, random halves are as good as chosen ones.
MANY_CALLS = 512  # With more, or with every subset, least squares needs no prior.
INTERCEPT, PAIRS, NOISE = 10.0, 0.5, 0.2  # Variances, where that of the linear part is 1.
NUISANCES = (1e-8, 0.03, 0.3, 1.0, 3.0)  # Factors on the last two, of which the data choose one.
ROUNDS = 4


@TEXT.method("A fit of the log-odds to random halves of the text", signed=True, unless="gates")
def surrogate(case: TextCase, samples: int = 0) -> Attribution:
    """A local linear model, as in LIME (https://arxiv.org/abs/1602.04938), of the log-odds.

    The choice of halves and the fit are this project's own. Returns a signed score for each
    segment, in log-odds, from `samples` calls: by default 8√n for n segments, from 32 to 128.
    """
    parts = case.words if case.by_word else case.spans
    calls = samples or min(max(FEWEST_CALLS, round(8 * sqrt(len(parts)))), MOST_CALLS)
    masks = _candidates(len(parts), max(CANDIDATES, calls), case.seed)
    if parts == case.spans:
        held_out = {mask.tobytes() for mask in case.held_out}
        masks = masks[[mask.tobytes() not in held_out for mask in masks]]
    few = len(parts) <= FEW_PARTS and calls <= MOST_CALLS
    masks = masks[_most_informative(_signs(masks), calls)] if few else masks[:calls]

    outputs = case.model.log_odds(case.joined(masks, parts))
    answered = np.isfinite(outputs)  # A model may have no answer for the empty text.
    masks, outputs = masks[answered], outputs[answered]
    if len(outputs) < 2:
        raise NoExplanation("the model's output is not a finite number")
    if not np.ptp(outputs):
        effects = np.zeros(len(parts))
    elif len(masks) > MANY_CALLS or log2(len(masks)) == len(parts):
        effects = fit_effects(masks, outputs)
    else:
        effects = _effects(_signs(masks), torch.from_numpy(outputs)).numpy()
    note = doubts.joined(_crowded(effects, len(masks)), doubts.unexplained(masks, outputs, effects))
    found = Attribution(effects, parts, scale=case.additive_scale, note=note)
    if not case.by_word:
        return found
    return replace(found, scores=found.pooled(case.spans, "sum"), spans=case.spans, words=found)


def _candidates(n: int, pairs: int, seed: int) -> np.ndarray:
    """Distinct masks [m, n]: random halves and then their complements, or all if they are few."""
    coins = np.random.default_rng(seed)
    if n <= log2(2 * pairs):
        return (coins.permutation(2**n)[:, None] >> np.arange(n) & 1).astype(bool)
    halves = coins.integers(2, size=(pairs, n), dtype=bool)
    return np.array(list({mask.tobytes(): mask for mask in (*halves, *~halves)}.values()))


def _signs(masks: np.ndarray) -> Tensor:
    """In torch, whose products do not depend on the number of threads."""
    return 2 * torch.from_numpy(masks).double() - 1


def _nuisance(signs: Tensor) -> Tensor:
    """The covariance [m, m] of what a sum of effects cannot say."""
    similarity = signs @ signs.T / signs.shape[1]
    return PAIRS * similarity**2 + NOISE * torch.eye(len(signs), dtype=signs.dtype, device="cpu")


def _most_informative(signs: Tensor, count: int) -> list[int]:
    """One by one, the mask whose answer would most narrow the effects: an A-optimal design."""
    covariance = signs @ signs.T / signs.shape[1] + INTERCEPT + _nuisance(signs)
    with_effects = signs
    chosen: list[int] = []
    for _ in range(min(count, len(signs))):
        gains = with_effects.square().sum(1) / covariance.diagonal()
        gains[chosen] = -1
        chosen.append(best := int(gains.round(decimals=9).argmax()))
        explained = covariance[best] / covariance[best, best]
        with_effects = with_effects - explained.outer(with_effects[best])
        covariance = covariance - explained.outer(covariance[best])
    return chosen


def _effects(signs: Tensor, outputs: Tensor) -> Tensor:
    """The posterior mean [n]. Each round's sizes are the next one's prior, which favours few."""
    outputs, nuisance = outputs - outputs.mean(), _nuisance(signs)
    prior = signs.new_ones(signs.shape[1])
    for _ in range(ROUNDS):
        prior = prior / prior.sum()
        linear = (signs * prior) @ signs.T + INTERCEPT
        covariances = [linear + factor * nuisance for factor in NUISANCES]
        likeliest = min(
            covariances, key=lambda covariance: _negative_log_likelihood(covariance, outputs)
        )
        weights = prior * (signs.T @ torch.linalg.solve(likeliest, outputs))
        prior = weights.abs() + 0.1 * weights.abs().mean() + 1e-300
    return 2 * weights  # From absent to present, a sign moves by 2.


def _negative_log_likelihood(covariance: Tensor, outputs: Tensor) -> float:
    """Twice the negative log-likelihood, at the likeliest scale and but for a constant."""
    fit = outputs @ torch.linalg.solve(covariance, outputs)
    return float(len(outputs) * fit.log() + covariance.logdet())


def _crowded(effects: np.ndarray, calls: int) -> str:
    """With fewer calls than parts, each sizeable effect takes about log2(n) of them."""
    if calls > len(effects) or not effects.any():
        return ""
    sizeable = (np.abs(effects) >= np.abs(effects).max() / 4).sum()
    return doubts.inseparable("parts") if 2 * sizeable * log2(len(effects)) > calls else ""
