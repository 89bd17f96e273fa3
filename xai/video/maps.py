"""Explanations as maps over a grid of cells."""

from dataclasses import dataclass
from math import isqrt

import numpy as np
import torch
from torch import Tensor

from attriscope.xai.case import Explanation
from attriscope.xai.score import Score

TIES = 1e-6  # Of a map's range.
FLAT = Score(None, "the map is flat")


@dataclass
class Map(Explanation):
    """Its scores `[rows, columns]` sum to 1, unless they are all zero."""

    in_time: Tensor | None = None  # [bins, rows, columns], likewise.
    levels: Tensor | None = None  # [levels, rows, columns], where the map is their mean.

    @property
    def map(self) -> Tensor:
        return torch.from_numpy(self.scores)

    @classmethod
    def of(cls, salience: Tensor, note: str = "") -> "Map":
        """From non-negative salience `[bins, rows, columns]`; one bin says nothing of time."""
        salience = salience.detach().float().cpu()
        shares = salience / salience.sum().clamp_min(torch.finfo().tiny)
        return cls(shares.sum(0).numpy(), shares if len(shares) > 1 else None, note=note)

    @classmethod
    def of_columns(cls, matrix: Tensor, bins: int, note: str = "") -> "Map":
        """What each key receives from all of the queries."""
        side = isqrt(matrix.shape[1] // bins)
        return cls.of(matrix.sum(0).view(bins, side, side), note)


def is_flat(values: Tensor) -> bool:
    """Also true where rounding is all that varies, or where a value is not a number."""
    return not bool(values.max() - values.min() > TIES * values.abs().max())


def ranked_cells(salience: Tensor) -> np.ndarray:
    """Cell indices, the most salient first. Near-equal values go by index."""
    values = salience.flatten().double().numpy()
    order = np.argsort(-values, kind="stable")
    tie_groups = np.cumsum(-np.diff(values[order], prepend=np.inf) > TIES * np.ptp(values))
    return order[np.lexsort((order, tie_groups))]
