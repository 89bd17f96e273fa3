"""Each region's top-k regions, by halving a threshold until k scores lie above it."""

import numpy as np
import torch
from numba import prange
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor

from attriscope.lightning_modules.video.kernels.common import applies_to, as_array, kernel, part
from attriscope.lightning_modules.video.kernels.vectors import (
    LANES,
    count_bits,
    first_lane,
    lanes_above,
    larger,
    largest_lane,
    load,
    splat,
)


def top_places(scores: Tensor, count: int) -> Tensor:
    """Where the largest of the last axis are, in no order."""
    if not applies_to(scores) or scores.shape[-1] % LANES or not scores.sum().isfinite():
        return scores.topk(count, sorted=False).indices
    places = scores.new_zeros(*scores.shape[:-1], count, dtype=torch.int64)
    _top_places(as_array(scores.flatten(0, -2)), places.flatten(0, -2).numpy())
    return places


@kernel
def _top_places(scores: np.ndarray, places: np.ndarray) -> None:
    for row in prange(len(scores)):
        _choose(scores[row], places[row])


@part
def _choose(scores: np.ndarray, places: np.ndarray) -> None:
    """All scores above the upper bound are taken, and then the first that tie for the rest."""
    low, high = _bounds(scores, len(places))
    taken = 0
    for ties in range(1 + (low < high)):
        for at in range(0, len(scores), LANES):
            lanes = lanes_above(load(scores, at), splat(high))
            if ties:
                lanes ^= lanes_above(load(scores, at), splat(low))
            while lanes and taken < len(places):
                places[taken] = at + trailing_zeros(lanes)
                lanes, taken = lanes & (lanes - 1), taken + 1


@part
def _bounds(scores: np.ndarray, wanted: int) -> tuple[np.float32, np.float32]:
    """At least `wanted` scores lie above the first, and at most so many above the second."""
    top = bottom = splat(-np.inf)
    for at in range(0, len(scores), LANES):
        top = larger(top, load(scores, at))
        bottom = larger(bottom, splat(0.0) - load(scores, at))
    high = first_lane(largest_lane(top))
    low = np.nextafter(-first_lane(largest_lane(bottom)), np.float32(-np.inf))
    while True:
        middle, above = np.float32(low / 2 + high / 2), 0
        if not low < middle < high:
            return low, high
        for at in range(0, len(scores), LANES):
            above += count_bits(lanes_above(load(scores, at), splat(middle)))
        if above >= wanted:
            low = middle
        if above <= wanted:
            high = middle
