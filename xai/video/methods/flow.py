"""Attention flow (Abnar and Zuidema 2020)."""

import numpy as np
import torch
from torch import Tensor

from attriscope.xai.attention import with_residual
from attriscope.xai.max_flow import all_pairs_max_flow
from attriscope.xai.video.case import Case, Stage
from attriscope.xai.video.maps import Explanation


def capacities(matrices: list[Tensor]) -> np.ndarray:
    """`[layer, key, query]`: information flows from a key to the queries that attend to it."""
    return torch.stack([with_residual(matrix).T for matrix in matrices]).cpu().numpy()


def max_flows(matrices: list[Tensor]) -> Tensor:
    """The maximum flow from each input cell to each output cell."""
    flows = all_pairs_max_flow(capacities(matrices), torch.get_num_threads())
    return torch.from_numpy(flows).float()


def pair_flows(case: Case, stage: Stage) -> Tensor:
    return case.work.once(("flows", stage), lambda: max_flows(case.matrices(stage, 1)))


def flow(case: Case, stage: Stage) -> Explanation:
    pairs = pair_flows(case, stage)
    explanation = Explanation.of_columns(pairs.T, bins=1)
    explanation.arrays[f"flow_{stage}_pairs"] = pairs
    return explanation
